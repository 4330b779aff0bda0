from pathlib import Path

import pytest

from camerawork import Shot, UserError, load_shot
from camerawork.camera.keyframes import Key
from camerawork.camera.shot_file import read_shot_file, shot_text

FORMAT_1 = Path(__file__).parents[1] / "fixtures/shot-format-1.toml"


def test_format_1_opens_whole():
    shot, jobs = read_shot_file(FORMAT_1)
    assert shot.given() == {
        "pan_x": 0.5,
        "zoom": (Key(0.25, 0.3), Key(0.75, 0.3), Key(1, 0, "out")),
        "f_number": 2.8,
        "focus_at": ((0.4, 0.6),),
        "kelvin": (3200, 6500),
        "ease": "in-out",
    }
    assert jobs == {"render": {"seed": 3}}


@pytest.mark.parametrize("shot", [load_shot(FORMAT_1), Shot(focus="2:inf", blades=6), Shot()])
def test_a_saved_shot_reads_back(shot, tmp_path):
    (tmp_path / "s.toml").write_text(shot_text(shot))
    assert load_shot(tmp_path / "s.toml") == shot


def test_files_as_people_save_them(tmp_path):
    (tmp_path / "s.toml").write_bytes(b'\xef\xbb\xbfPan-X = "50%"\r\n\r\n"--zoom" = 0.2  \r\n')
    assert load_shot(tmp_path / "s.toml") == Shot(pan_x=0.5, zoom=0.2)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"panx = 1", "Did you mean pan_x"),
        (b"shutter = 1/250", "quotes"),
        (b"version = 2", "Upgrade"),
        (b"pan_x = 1\npan-x = 2", "twice"),
        ("zoom = 1".encode("utf-16"), "UTF-8"),
        (b"#" * 4_000_001, "4 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_name_their_cause(content, cause, tmp_path):
    (tmp_path / "s.toml").write_bytes(content)
    with pytest.raises(UserError, match=cause):
        load_shot(tmp_path / "s.toml")


def test_text_pasted_from_a_page_reads_and_an_empty_file_is_refused(tmp_path):
    (file := tmp_path / "shot.toml").write_text('version = "1"\npan_x =\u00a00.5\n', "utf-8")
    assert load_shot(file) == Shot(pan_x=0.5)
    file.write_text("")
    with pytest.raises(UserError, match="empty"):
        load_shot(file)

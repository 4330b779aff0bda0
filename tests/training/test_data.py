import json

import cv2
import numpy as np
import pytest
import torch
from PIL import Image
from skimage import data

import camerawork as cw
from camerawork.training.encoder.bases import Base, Preparer
from camerawork.training.encoder.differential import DifferentialData, simulate
from camerawork.training.encoder.listing import Entry, list_entries

CAPTIONS = {"a 1.png": "a café, at noon", "b.png": 'the "sea"; a boat'}
CSV = 'file_name,text\na 1.png,"a café, at noon"\nb.png,"the ""sea""; a boat"\n'
JSONL = "".join(json.dumps({"file_name": k, "text": v}) + "\n" for k, v in CAPTIONS.items())


def depth_m(side=192):
    depth = np.full((side, side), 20, np.float32)
    depth[side // 3 :, side // 3 : -side // 3] = 2
    return depth


@pytest.mark.parametrize(
    "files",
    [
        {"metadata.csv": CSV},
        {"Metadata.CSV": '\ufeffFile_Name; Caption\r\na 1.png;a café, at noon\r\n;\r\n\r\n'
                         'b.png;"the ""sea""; a boat"'},
        {"metadata.csv": "sep=,\n" + CSV.replace("file_", "File ").replace("a b", "a\u00a0b")},
        {"metadata.jsonl": JSONL},
        {"metadata.jsonl": "\ufeff" + JSONL.replace("\n", "\r\n\r\n")},
        {"a 1.TXT": "\ufeffa café, at noon\r\n", "b.caption": CAPTIONS["b.png"]},
    ],
)  # fmt: skip
def test_captions_as_people_save_them(tmp_path, files):
    for name, text in (dict.fromkeys(CAPTIONS, "") | files).items():
        (tmp_path / name).write_bytes(text.encode())
    assert list_entries(tmp_path) == [Entry(tmp_path / k, v) for k, v in CAPTIONS.items()]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("file_name,text\na.png,red, round\n", "row 2"), ("name,words\na.png,red\n", "no file_name")],
)
def test_an_ambiguous_table_is_refused(tmp_path, text, cause):
    (tmp_path / "metadata.csv").write_text(text)
    with pytest.raises(cw.UserError, match=cause):
        list_entries(tmp_path)


def test_the_authors_layout(tmp_path):
    home = tmp_path / "camera_bokehK"
    (home / "annotations").mkdir(parents=True)
    row = {"base_image_path": "images/1.jpg", "caption": "a cat", "depth_map_path": "depth/1.png"}
    (home / "annotations/train.json").write_text(json.dumps([row]))
    expected = Entry(home / "images/1.jpg", "a cat", home / "depth/1.png", "inverse", ("bokeh",))
    assert list_entries(tmp_path) == list_entries(home) == [expected]


def test_the_check_names_each_fault(cli, tmp_path):
    photo = data.rocket()[:, 100:527] // 2 + data.gravel()[:427, :427, None] // 3
    for name, picture, depth in (
        ("good", photo, depth_m()),
        ("soft", cv2.GaussianBlur(photo, (0, 0), 12), depth_m()),
        ("wall", photo, 2 + depth_m() / 100),
        ("small", photo[::4, ::4], depth_m()),
        ("burnt", np.where(np.arange(427)[:, None, None] < 150, 255, photo), depth_m()),
        ("cut", photo, depth_m()),
        ("mute", photo, depth_m()),
    ):
        Image.fromarray(picture).save(f"{name}.png")
        np.save(f"{name}.depth.npy", depth)
        (tmp_path / f"{name}.txt").write_text("a picture")
    (tmp_path / "cut.png").write_bytes((tmp_path / "cut.png").read_bytes()[:999])
    (tmp_path / "mute.txt").unlink()
    report = json.loads(cli("train", "check", ".", "--size", "64x64", "--json"))
    assert report["broken_rules"] == {
        "soft.png": ["blurred"],
        "wall.png": ["flat depth"],
        "small.png": ["too small to crop"],
        "burnt.png": ["clipped"],
    }
    assert report["usable"] == 5
    assert ["cut.png" in report["skipped"][0], "mute.png" in report["skipped"][1]] == [True] * 2


@pytest.fixture
def base(tmp_path):
    Image.fromarray(data.astronaut()).resize((192, 192)).save(tmp_path / "a.png")
    np.save(tmp_path / "a_m.npy", depth_m())
    entry, cpu = Entry(tmp_path / "a.png", "her", tmp_path / "a_m.npy"), torch.device("cpu")
    return entry, Preparer(tmp_path / "cache", (192, 192), entry.settings, None, "", cpu).prepared(
        entry
    )


@pytest.mark.parametrize(
    "values",
    [{"bokeh": (2, 12)}, {"focal_length": (30, 70)}, {"shutter": (0.1, 1), "kelvin": (9000, 2500)}],
)
def test_training_frames_are_renders(base, values):
    entry, path = base
    frames = simulate(Base.read(path), values, (192, 192), torch.Generator())
    rendered = np.array(cw.render(entry.image, cw.Shot(**values), entry.depth, device="cpu"), float)
    assert np.abs(frames - rendered).mean() < 0.15 * np.abs(rendered[0] - rendered[1]).mean()


def test_values_are_continuous_unsorted_and_sometimes_together(base):
    examples = [DifferentialData([base], ("shutter", "kelvin"), (8, 8))[i, 4] for i in range(60)]
    kelvins = np.array([e.values["kelvin"] for e in examples if "kelvin" in e.values])
    assert 2000 <= kelvins.min() < 2200 < 9000 < kelvins.max() <= 10_000
    assert len(np.unique(kelvins)) > kelvins.size / 2
    assert set(np.sign(np.diff(kelvins)).flat) == {-1, 0, 1}
    assert {len(e.values) for e in examples} == {1, 2}

import weakref
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence
from scenes import psnr, texture

import camerawork as cw
from camerawork.media.output import Output
from camerawork.media.picture import Picture

FRAMES = [Image.fromarray(texture(33, 47, seed, grain=4)) for seed in range(3)]


def test_mp4_is_what_browsers_play_at_odd_sizes_too(tmp_path):
    cw.save(FRAMES, tmp_path / "a.mp4", fps=12)
    content = (tmp_path / "a.mp4").read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")
    with av.open(tmp_path / "a.mp4") as container:
        stream = container.streams.video[0]
        codec = stream.codec_context
        assert (codec.name, codec.pix_fmt, codec.width, codec.height, stream.average_rate) == (
            "h264",
            "yuv420p",
            48,
            34,
            12,
        )
        assert (codec.colorspace, codec.color_primaries, codec.color_range) == (1, 1, 1)
        assert sum(1 for _ in container.decode(stream)) == 3


def test_mp4_colours_use_the_matrix_that_they_are_tagged_with(tmp_path):
    cw.save([Image.new("RGB", (32, 32), "red")] * 2, tmp_path / "a.mp4")
    with av.open(tmp_path / "a.mp4") as container:
        assert next(container.decode(video=0)).to_ndarray()[0, 0] == pytest.approx(63, abs=1)
    assert cw.render(tmp_path / "a.mp4")[0].getpixel((9, 9)) == pytest.approx((255, 0, 0), abs=2)


@pytest.mark.parametrize("name", ["a.gif", "a.webp"])
def test_animations_loop_with_every_frame(name, tmp_path):
    cw.save(FRAMES, tmp_path / name, fps=10)
    with Image.open(tmp_path / name) as image:
        frames = [frame.convert("RGB") for frame in ImageSequence.Iterator(image)]
        assert (image.info["loop"], image.info["duration"]) == (0, 100)
    assert min(psnr(a, b) for a, b in zip(frames, FRAMES, strict=True)) > 33


def test_a_rendered_clip_keeps_its_rate_and_sound(cli):
    with av.open("in.mp4", "w") as container:
        video, audio = (
            container.add_stream("libx264", 30),
            container.add_stream("aac", 44100, layout="mono"),
        )
        video.width = video.height = 32
        for seed in range(30):
            container.mux(video.encode(av.VideoFrame.from_ndarray(texture(32, 32, seed))))
        tone = av.AudioFrame.from_ndarray(
            np.sin(np.arange(44100, dtype=np.float32) / 9)[None] / 2, "fltp", "mono"
        )
        tone.sample_rate, tone.pts = 44100, 0
        container.mux([*video.encode(), *audio.encode(tone), *audio.encode()])
    cli("render", "in.mp4", "--kelvin", "4000", "-o", "out.mp4")
    with av.open("out.mp4") as container:
        assert (container.streams.video[0].frames, container.streams.video[0].average_rate) == (
            30,
            30,
        )
        samples = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    assert len(samples) / 48000 == pytest.approx(1, abs=0.06)
    assert samples.std() == pytest.approx(0.35, abs=0.03)


@pytest.mark.parametrize("name", ["a.mp4", "a.gif", "a.webp", "a/"])
def test_frames_are_not_held(name, tmp_path):
    alive, most = weakref.WeakSet(), []

    def pictures():
        for seed in range(20):
            alive.add(picture := Picture(texture(16, 16, seed)))
            most.append(len(alive))
            yield picture

    Output.at(f"{tmp_path}/{name}").write(pictures(), 8)
    assert max(most) <= 4


@pytest.mark.parametrize("name", ["a.mp4", "a/"])
def test_a_failure_midway_leaves_the_earlier_result(name, tmp_path):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    def interrupted():
        yield from [Picture(texture())] * 3
        raise KeyboardInterrupt

    cw.save(FRAMES, f"{tmp_path}/{name}")
    before = contents()
    with pytest.raises(cw.UserError, match="--force"):
        cw.save(FRAMES, f"{tmp_path}/{name}")
    with pytest.raises(KeyboardInterrupt):
        Output.at(f"{tmp_path}/{name}", force=True).write(interrupted(), 8)
    assert contents() == before


def test_force_replaces_only_our_own_frames(tmp_path):
    cw.save(FRAMES, tmp_path)
    (tmp_path / "holiday.png").write_text("mine")
    cw.save(FRAMES[:2], tmp_path, force=True)
    assert sorted(p.name for p in tmp_path.iterdir()) == [
        "frame_0001.png",
        "frame_0002.png",
        "holiday.png",
    ]


def test_an_input_is_never_replaced(cli):
    FRAMES[0].save("a.png")
    assert "replace the input" in cli(
        "render", "a.png", "--zoom", "1", "-o", "./a.png", "--force", status=2
    )
    assert np.array_equal(Image.open("a.png"), FRAMES[0])


def test_a_folder_is_read_in_numeric_order(tmp_path):
    for frame, name in zip(FRAMES, ["f2.png", "f9.PNG", "f10.png"], strict=True):
        frame.save(tmp_path / name)
    Path(tmp_path, "._f2.png").write_text("resource fork")
    assert np.array_equal(cw.render(tmp_path), FRAMES)

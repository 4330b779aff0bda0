"""Times each job through the command and the API: python benchmarks/speed.py"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from skimage import data

import camerawork as cw
from camerawork.camera.shot import flag

PROMPT = "a red balloon over snowy hills"


def seconds(job, *arguments, **options):
    start = time.perf_counter()
    job(*arguments, **options)
    return time.perf_counter() - start


def command(*arguments):
    """Seconds, and peak memory in GiB."""
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([sys.executable, "-m", "camerawork", *map(str, arguments)], **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"camerawork {arguments} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 2**20


def options_of(values):
    return [part for name, value in values.items() for part in (flag(name), value)]


def photo_and_depth(folder, size):
    photo, _, disparity_px = data.stereo_motorcycle()
    Image.fromarray(photo).resize(size, Image.Resampling.LANCZOS).save(
        folder / "photo.jpg", quality=92
    )
    depth_m = 192.03 / (disparity_px + 31.086)
    np.save(
        folder / "depth.npy",
        cv2.resize(depth_m, (741, round(741 * size[1] / size[0])), interpolation=cv2.INTER_NEAREST),
    )
    return folder / "photo.jpg", folder / "depth.npy"


def main(folder):
    rows, api_jobs = {"--help": command("--help")}, {}
    # Commands run first: a child's peak memory starts from its parent's.
    for label, method, shot in [
        ("no move", "guided", {}),
        ("guided", "guided", {"pan_x": 0.5}),
        ("lightmotion", "lightmotion", {"pan_x": 0.5}),
    ]:
        name, clip = f"generate, tiny, {label}", folder / f"{label}.mp4"
        rows[name] = command(
            "generate", PROMPT, "--model", "tiny", "--method", method, *options_of(shot), "-o", clip
        )
        api_jobs[name] = lambda m=method, s=shot: cw.generate(
            PROMPT, cw.Shot(**s), tiny, method=m, progress=False
        )
    for size, frames, shot in [
        ((512, 384), 1, {"f_number": 1.4}),
        ((4000, 3000), 1, {"kelvin": 4000}),
        ((4000, 3000), 1, {"shutter": 0.1}),
        ((4000, 3000), 1, {"f_number": 1.4}),
        ((1920, 1080), 24, {"zoom": 0.3}),
        ((1920, 1080), 24, {"truck": 0.2}),
    ]:
        name = f"render {size[0]}x{size[1]} {' '.join(map(str, options_of(shot)))}, {frames} frames"
        (home := folder / str(len(rows))).mkdir()
        photo, depth = photo_and_depth(home, size)
        shot, output = (
            shot | {"source_focal_length": 85},
            home / ("out.mp4" if frames > 1 else "out.jpg"),
        )
        rows[name] = command(
            "render", photo, "--depth", depth, *options_of(shot), "--frames", frames, "-o", output
        )
        api_jobs[name] = lambda p=photo, s=shot, d=depth, f=frames, o=output: cw.save(
            cw.render_stream(p, cw.Shot(**s), d, frames=f), o, force=True
        )
    rows["measure the last clip"], api_jobs["measure the last clip"] = (
        command("measure", output),
        lambda: cw.measure(output),
    )

    tiny = cw.load_pipeline("tiny")
    print("| Job | Command, s | API, s | Peak memory, GiB |\n|---|---|---|---|")
    for name, (whole_s, peak_gib) in rows.items():
        api = f"{seconds(api_jobs[name]):.2f}" if name in api_jobs else ""
        print(f"| {name} | {whole_s:.2f} | {api} | {peak_gib:.2f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

"""Times each job beside its baseline: python benchmarks/speed.py [JOB...]

The jobs are listed at the end; the default is all. `clip` and `sweep` take many minutes on a CPU.
`parallax` has a baseline if DEPTHFLOW names the Python of an environment that has it.
"""

import os
import shutil
import sys
import tempfile
import threading
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage
from skimage import data
from speed_networks import clip, sweep
from speed_training import examples, trainer
from timing import (
    PROMPT,
    best_of,
    command,
    one_thread,
    options_of,
    photo_and_depth,
    process,
    ratio,
    seconds,
)

import camerawork as cw


def commands(folder):
    """Run first: a child's peak memory starts from its parent's."""
    rows, api_jobs = {"--help": command("--help")}, {}
    rows["refusing --zoom -1"] = command("generate", "a", "--zoom", -1, "-o", "a.mp4", status=2)
    rows["import torch"] = process("-c", "import torch")
    preview = "--move", "orbit", "--preview", folder / "preview.mp4"
    rows["shot --preview"] = command("shot", *preview)
    for label, options, shot in [
        ("no move", {}, {}),
        ("a pan", {}, {"pan_x": 0.5}),
        ("a pan, draft", {"quality": "draft"}, {"pan_x": 0.5}),
        ("a pan, best", {"quality": "best"}, {"pan_x": 0.5}),
        ("a pan, lightmotion", {"method": "lightmotion"}, {"pan_x": 0.5}),
        ("learned kelvin", {}, {"kelvin": "3000:9000"}),
    ]:
        name, typed = f"generate, tiny, {label}", options_of(shot | options)
        rows[name] = command(
            "generate", PROMPT, "--model", "tiny", *typed, "-o", folder / f"{label}.mp4"
        )
        api_jobs[name] = lambda o=options, s=shot: cw.generate(
            PROMPT, cw.Shot(**s), tiny, progress=False, **o
        )
    for size, frames, shot in [
        ((512, 384), 1, {"f_number": 1.4}),
        ((4000, 3000), 1, {"kelvin": 4000}),
        ((4000, 3000), 1, {"f_number": 16}),
        ((4000, 3000), 1, {"f_number": 1.4}),
        ((1920, 1080), 24, {"f_number": 1.4, "focus": "2:5"}),
        ((1920, 1080), 72, {"zoom": 0.3}),
        ((1920, 1080), 72, {"truck": 0.05}),
    ]:
        name = f"render {size[0]}x{size[1]} {' '.join(map(str, options_of(shot)))}, {frames} frames"
        (home := folder / str(len(rows))).mkdir()
        photo, depth = photo_and_depth(home, size)
        shot, output = (
            shot | {"source_focal_length": 85},
            home / ("out.mp4" if frames > 1 else "out.jpg"),
        )
        typed = "render", photo, "--depth", depth, *options_of(shot), "--frames", frames, "--force"
        runs = [command(*typed, "-o", output) for _ in range(5 if frames == 1 else 1)]
        rows[name] = np.median(runs, 0)
        api_jobs[name] = lambda p=photo, s=shot, d=depth, f=frames, o=output: cw.save(
            cw.render_stream(p, cw.Shot(**s), d, frames=f), o, force=True
        )
    rows["measure the last clip"] = command("measure", output)
    api_jobs["measure the last clip"] = lambda: cw.measure(output)

    tiny = cw.load_pipeline("tiny")
    print("| Job | Command, s | API, s | Peak memory, GiB |\n|---|---|---|---|")
    for name, (whole_s, peak_gib) in rows.items():
        api = f"{seconds(api_jobs[name]):.2f}" if name in api_jobs else ""
        print(f"| {name} | {whole_s:.2f} | {api} | {peak_gib:.2f} |", flush=True)


def parallax(folder):
    """Whole commands, at our default length and at DepthFlow's."""
    photo, depth = photo_and_depth(folder, (1920, 1080))
    shot = "--depth", depth, "--source-focal-length", 85, "--truck", 0.05
    for frames in (72, 300):
        ours_s, _ = command(
            "render", photo, *shot, "--frames", frames, "-o", folder / f"{frames}.mp4"
        )
        theirs_s, script = np.nan, Path(__file__).with_name("depthflow_clip.py")
        if python := os.environ.get("DEPTHFLOW"):
            theirs_s, _ = process(
                script, photo, depth, frames, folder / "theirs.mp4", python=python
            )
        ratio(f"1080p parallax, {frames} frames; DepthFlow", theirs_s, ours_s)


def blur(_):
    from scatter import scatter

    from camerawork.optics import aperture

    photo, _, disparity = data.stereo_motorcycle()
    photo = cv2.resize(photo, (512, 384), interpolation=cv2.INTER_AREA)
    whole = ndimage.distance_transform_edt(np.isinf(disparity), return_indices=True)[1]
    disparity = cv2.resize(disparity[*whole], (512, 384), interpolation=cv2.INTER_NEAREST)
    share = (disparity - disparity.min()) / np.ptp(disparity)
    depth_m, shot = 1 / (0.02 + 0.98 * share), cw.Shot(bokeh=25, focus=1)

    def ours():
        # Another photo would have other radii.
        aperture.aperture.cache_clear()
        aperture._spectrum.cache_clear()
        cw.render(photo, shot, depth_m, depth_kind="metres", device="cpu")

    with one_thread():
        ratio(
            "Depth of field, 512x384, radii up to 25 px; scatter in numba",
            best_of(3, lambda: scatter((photo / 255) ** 2.2, 25 * (1 - share)) ** (1 / 2.2)),
            best_of(3, ours),
        )


def studio(_):
    """From a dial's move to the new picture on the page, in Chromium."""
    from playwright.sync_api import sync_playwright

    from camerawork.studio.server import studio

    turn = """([dial, stop]) => new Promise((done) => {
        const input = document.getElementById(dial), start = performance.now();
        document.getElementById("picture").addEventListener(
            "load", () => done(performance.now() - start), { once: true });
        input.value = stop;
        input.dispatchEvent(new Event("input"));
    })"""
    with studio(0) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for dial in ("f_number", "focal_length", "shutter", "kelvin", "dolly", "orbit"):
            page.goto(f"http://127.0.0.1:{server.server_port}/")
            page.wait_for_selector("#picture[data-quality=exact]")
            times_ms = [page.evaluate(turn, [dial, stop]) for stop in range(2, 12)]
            median_ms, worst_ms = np.percentile(times_ms, (50, 100))
            print(f"| Studio, {dial} | median {median_ms:.0f} ms | worst {worst_ms:.0f} ms |")
        server.shutdown()


if __name__ == "__main__":
    jobs = {
        job.__name__: job
        for job in (commands, parallax, blur, examples, trainer, studio, clip, sweep)
    }
    for chosen in sys.argv[1:] or jobs:
        with tempfile.TemporaryDirectory() as scratch:
            jobs[chosen](Path(scratch))

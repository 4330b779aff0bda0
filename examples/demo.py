"""Writes a few clips, with no download: python examples/demo.py FOLDER"""

import sys
from pathlib import Path

from skimage import data

import camerawork as cw

folder = Path(sys.argv[1])
tiny = cw.load_pipeline("tiny")

for name, prompt, shot in [
    ("balloon", "a red balloon over snowy hills", cw.Shot(pan_x=0.5, zoom=0.24)),
    ("kite", "a yellow kite over green hills at noon", cw.Shot(zoom=-0.4, ease="in-out")),
    ("airship", "a blue airship over desert dunes at sunset", cw.Shot(pan_x=-0.3, roll=15)),
]:
    frames = cw.generate(prompt, shot, tiny)
    for suffix in (".mp4", ".gif"):
        cw.save(frames, folder / f"{name}{suffix}", force=True)
    error = cw.measure(frames, shot)["move_error"]
    print(f"{folder / name}.mp4: {shot}" + ("" if error is None else f", off by {error:.1%}"))

# Middlebury 2014 (Scharstein et al.), with its true disparity and its camera's calibration.
photo, _, disparity_px = data.stereo_motorcycle()
focal_px, baseline_m, offset_px = 994.978, 0.193001, 31.086
depth_m = baseline_m * focal_px / (disparity_px + offset_px)
shot = cw.Shot(
    source_focal_length=focal_px * 36 / photo.shape[1],
    f_number=0.5,
    focus_at="0.52,0.42:0.78,0.12",  # from the tank to the shelves
    dolly=0.35,
    ease="in-out",
)
cw.save(
    cw.render_stream(photo, shot, depth_m, frames=32, fps=16), folder / "motorcycle.mp4", force=True
)
print(f"{folder / 'motorcycle'}.mp4: a rack focus with a dolly")

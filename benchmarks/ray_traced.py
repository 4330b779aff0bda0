"""Score `render` against ray-traced scenes: python benchmarks/ray_traced.py FOLDER...

Each folder holds scene.json, sharp.png, depth.npy and the true views.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

import camerawork as cw

BORDER_PX = 32


def psnr_db(made, true) -> float:
    """On 8-bit sRGB, without the border."""
    error = np.asarray(made, float) - np.asarray(true)
    return 10 * np.log10(255**2 / np.mean(error[BORDER_PX:-BORDER_PX, BORDER_PX:-BORDER_PX] ** 2))


def scores(folder: Path, source: str = "sharp.png") -> dict[str, float]:
    """Mean PSNR in dB for each kind of view."""
    scene, found = json.loads((folder / "scene.json").read_text()), defaultdict(list)
    for view in scene["views"]:
        if source != "sharp.png" and view["kind"] != "dof":
            continue
        shot = cw.Shot(
            source_focal_length=scene["source"]["focal_length_mm"],
            focal_length=view["focal_length_mm"],
            f_number=view["f_number"],
            focus=view["focus_distance_m"],
            yaw=view["yaw_deg"],
            truck=view["truck_m"],
            dolly=view["dolly_m"],
        )
        (frame,) = cw.render(folder / source, shot, folder / "depth.npy", frames=1)
        found[view["kind"]].append(psnr_db(frame, Image.open(folder / view["file"]).convert("RGB")))
    return {kind: float(np.mean(values)) for kind, values in found.items()}


if __name__ == "__main__":
    for folder in map(Path, sys.argv[1:]):
        for source in sorted(folder.glob("sharp*")):
            row = ", ".join(f"{kind} {db:.1f}" for kind, db in scores(folder, source.name).items())
            print(f"{folder.name}/{source.name}: {row}")

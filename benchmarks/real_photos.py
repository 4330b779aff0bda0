"""Score `render` against real photographs: python benchmarks/real_photos.py BRACKET_FOLDER

The folder holds one scene at several shutter times, as JPEGs with their EXIF.
"""

import sys
from itertools import permutations
from pathlib import Path

import numpy as np
from PIL import Image
from ray_traced import psnr_db
from skimage import data

import camerawork as cw
from camerawork.media.stills import read_picture


def stereo_db():
    """Middlebury's motorcycle: the left view trucked to the right one."""
    left, right, disparity_px = data.stereo_motorcycle()
    depth_m = 0.193001 * 994.978 / (disparity_px + 31.086)
    shot = cw.Shot(truck=0.193001, pan_x=-31.086 / 741, source_focal_length=994.978 * 36 / 741)
    return psnr_db(cw.render(left, shot, depth_m, frames=1)[0], right)


if __name__ == "__main__":
    print(f"stereo pair: {stereo_db():.1f} dB")
    times_s = {
        path: read_picture(path).capture.shutter_s for path in Path(sys.argv[1]).glob("*.jpg")
    }
    for source, target in permutations(sorted(times_s, key=times_s.get), 2):
        (made,), real = cw.render(source, cw.Shot(shutter=times_s[target])), Image.open(target)
        print(
            f"{times_s[source]:g} s to {times_s[target]:g} s: mean level off by "
            f"{np.mean(made) / np.mean(real) - 1:+.1%}, {psnr_db(made, real):.1f} dB"
        )

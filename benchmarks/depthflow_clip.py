"""DepthFlow's sideways parallax, as a baseline: python depthflow_clip.py PHOTO DEPTH FRAMES OUTPUT

It needs an environment of its own, with depthflow 1.0.1, FFmpeg and EGL.
"""

import sys

import numpy as np
from depthflow.examples.presets import Horizontal

photo, depth, frames, output = sys.argv[1:]
nearness = np.nan_to_num(1 / np.load(depth), posinf=0).astype(np.float32)
scene = Horizontal(backend="headless")
scene.input(photo, nearness / nearness.max())
scene.main(width=1920, height=1080, fps=24, time=int(frames) / 24, output=output)

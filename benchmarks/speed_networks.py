"""Generation beside the stock pipeline, on full-size networks with seeded weights."""

import os
import resource
import sys
import time
from functools import partial

import numpy as np
from timing import PROMPT, ratio, seconds

import camerawork as cw


def in_full(job, unet, steps):
    """The time of `job`, which is cut short, had it taken `steps` steps; and one step's."""
    marks = []

    def mark(*_):
        if unet.device.type == "cuda":
            sys.modules["torch"].cuda.synchronize()
        marks.append(time.perf_counter())

    with unet.register_forward_pre_hook(mark), unet.register_forward_hook(mark):
        whole_s = seconds(job)
    steps_s = np.diff(marks)[::2]
    return whole_s + (steps - len(steps_s)) * steps_s.min(), steps_s.min()


def networks(middle_motion):
    from full_size import full_size_pipeline

    from camerawork.hardware import choose_device, choose_dtype

    device = choose_device()
    print(f"{device}, {(dtype := choose_dtype(None, device))}")
    return full_size_pipeline(dtype, middle_motion).to(device)


def print_peak():
    print(
        f"Peak memory so far: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GiB"
    )


def clip(_):
    pipe, shot = networks(middle_motion=True), cw.Shot(pan_x=0.5)
    side = int(os.environ.get("SIDE", 256 if pipe.device.type == "cpu" else 512))
    ours = partial(cw.generate, PROMPT, shot, pipe, size=(side, side), progress=False)
    stock = partial(pipe, PROMPT, width=side, height=side, num_inference_steps=2)
    (stock_s, _), ours_s = in_full(stock, pipe.unet, 25), seconds(ours)
    ratio(f"A moving clip, 16 frames of {side}x{side}; stock, no camera", stock_s, ours_s)
    slow_s, _ = in_full(partial(ours, method="lightmotion", steps=1), pipe.unet, 66)
    ratio("The same; lightmotion", slow_s, ours_s)
    print_peak()


def sweep(folder):
    """With an untrained encoder that has the authors' blocks."""
    import torch

    from camerawork.encoder.own import Design, OwnAdapter
    from camerawork.models.streamlining import streamlined

    pipe = networks(middle_motion=False)
    stock = partial(pipe, PROMPT, num_frames=5, width=384, height=256, num_inference_steps=2)
    stock_s, step_s = in_full(stock, pipe.unet, 25)
    with streamlined(pipe):
        ratio(
            "One guided step, 5 frames of 384x256; stock", step_s, in_full(stock, pipe.unet, 25)[1]
        )
    OwnAdapter(pipe.unet, Design(blocks_per_level=2, links=False)).save(file := folder / "encoder")
    shot = cw.Shot(shutter=(0.1, 0.3, 0.5, 0.7, 0.9))
    ours_s = seconds(cw.generate, PROMPT, shot, pipe, encoder=file, size=(384, 256), progress=False)
    ratio("A five-value sweep; stock with no encoder, same precision", stock_s, ours_s)
    if pipe.unet.dtype != torch.float32:
        pipe.to(dtype=torch.float32)
        ratio("The same; stock in float32", in_full(stock, pipe.unet, 25)[0], ours_s)
    print_peak()

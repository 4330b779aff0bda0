"""What the speed benchmarks share."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager

import cv2
import numpy as np
from PIL import Image
from skimage import data

from camerawork.camera.shot import flag

PROMPT = "a red balloon over snowy hills"


def seconds(job, *arguments, **options):
    start = time.perf_counter()
    job(*arguments, **options)
    return time.perf_counter() - start


def command(*arguments, status=0):
    return process("-m", "camerawork", *arguments, status=status)


def process(*arguments, status=0, python=sys.executable):
    """Seconds, and peak memory in GiB."""
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    child = subprocess.Popen([python, *map(str, arguments)], **quiet)
    _, ending, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(ending) != status:
        raise RuntimeError(f"{arguments} failed")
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


def ratio(name, baseline_s, ours_s):
    print(
        f"| {name} | {baseline_s:.3g} s | {ours_s:.3g} s | {baseline_s / ours_s:.2f}x |", flush=True
    )


def best_of(count, job):
    return min(seconds(job) for _ in range(count))


@contextmanager
def one_thread():
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    yield
    torch.set_num_threads(threads)
    cv2.setNumThreads(threads)

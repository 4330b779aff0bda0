"""Training examples beside Generative Photography's simulators, and the trainer's wait for them."""

import time
from unittest.mock import patch

import numpy as np
from PIL import Image
from timing import command, one_thread, photo_and_depth, ratio, seconds

from camerawork.encoder.settings import SETTINGS
from camerawork.optics.colour import paper_rgb

SIZE = 384, 256


def papers_example(path, depth, setting, rng):
    """The authors' method, written again in NumPy and Pillow: simulate at full size, then shrink.

    Their bokeh is shrunk first, or it would take minutes.
    """
    import torch
    from scatter import scatter

    image, frames = Image.open(path), []
    codes = np.asarray(image)
    for value in rng.uniform(SETTINGS[setting].low, SETTINGS[setting].high, 5).tolist():
        if setting == "shutter":
            gain = np.float32(255 * (0.6 * value + 0.1) / codes.mean())
            frame = (codes * gain).clip(0, 255).round().astype(np.uint8)
        elif setting == "kelvin":
            frame = (codes * np.float32(paper_rgb(value).clip(0, 255) / 255)).astype(np.uint8)
        elif setting == "focal_length":
            width, height = (round(side * (1 - 24 / value) / 2) for side in image.size)
            middle = image.crop((width, height, image.width - width, image.height - height))
            frame = np.array(middle.resize(SIZE, Image.Resampling.LANCZOS))
        else:
            nearness = np.asarray(Image.fromarray(1 / np.load(depth).clip(2, 5)).resize(SIZE, 0))
            nearness = (nearness - nearness.min()) / np.ptp(nearness)
            radii_px = np.abs(value * (nearness - 0.96)) * SIZE[0] / image.width
            linear = scatter((np.asarray(image.resize(SIZE)) / 255) ** 2.2, radii_px)
            frame = (255 * linear ** (1 / 2.2)).astype(np.uint8)
        pixels = torch.from_numpy(frame).permute(2, 0, 1)[None].float()
        frames.append(torch.nn.functional.interpolate(pixels, SIZE[::-1], mode="bilinear"))
    return frames


def examples(folder):
    import torch

    from camerawork.training.encoder.bases import Preparer
    from camerawork.training.encoder.differential import DifferentialData
    from camerawork.training.encoder.listing import Entry

    path, depth = photo_and_depth(folder, (1536, 1024))
    entry, rng = Entry(path, "a motorcycle", depth), np.random.default_rng(0)
    base = Preparer(folder, SIZE, tuple(SETTINGS), None, "", torch.device("cpu")).prepared(entry)
    with one_thread():
        for setting in SETTINGS:
            ours = DifferentialData([(entry, base)], (setting,), SIZE)
            ratio(
                f"A five-frame training example, {setting}; the paper's method",
                np.median([seconds(papers_example, path, depth, setting, rng) for _ in range(7)]),
                np.mean([seconds(ours.__getitem__, (number, 5)) for number in range(20)]),
            )


def trainer(folder):
    """On `tiny`, whose steps are the shortest, and so wait the most."""
    from camerawork.cli import main
    from camerawork.training.encoder.differential import DifferentialData
    from camerawork.training.loop import Trainer

    spent_s = {}

    def timed(owner, name):
        work = getattr(owner, name)

        def noting(*arguments):
            start = time.perf_counter()
            result = work(*arguments)
            spent_s[name] = spent_s.get(name, 0) + time.perf_counter() - start
            return result

        return patch.object(owner, name, noting)

    command("train", "world", "--count", 40, "-o", folder / "world")
    job = "train", "encoder", folder / "world", "--model", "tiny", "--steps", 30, "-o"
    whole_s, peak_gib = command(*job, folder / "first")
    with (
        timed(DifferentialData, "__getitem__"),
        timed(Trainer, "_gradients"),
        timed(Trainer, "_descend"),
    ):
        loaded_s = seconds(main, [*map(str, job), str(folder / "second")])
    print(f"| train encoder, tiny, 30 steps | {whole_s:.1f} | {loaded_s:.1f} | {peak_gib:.2f} |")
    share = spent_s["__getitem__"] / (spent_s["_gradients"] + spent_s["_descend"])
    print(f"The trainer waits on data for {share:.1%} of its steps' time")

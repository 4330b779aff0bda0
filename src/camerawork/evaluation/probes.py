"""What a generation costs, and what its network sees."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor

from camerawork.media.opening import extra


@contextmanager
def probed(pipe: Any) -> Iterator[dict[str, Any]]:
    """The figures are complete once the block ends.

    "noise" is the size of the noise that the network finds at each step. It is about 1 for a
    latent whose signal-to-noise ratio is what the network expects.
    """
    figures: dict[str, Any] = {"noise": [], "peak_gib": 0}
    process, done = extra("psutil", "evaluate").Process(), threading.Event()
    on_gpu = pipe.device.type == "cuda"

    def watch_memory() -> None:
        while not done.is_set():
            figures["peak_gib"] = max(figures["peak_gib"], process.memory_info().rss / 2**30)
            done.wait(0.05)

    def watch_noise(_: Any, inputs: tuple[Tensor, ...], output: Any) -> None:
        found = output[0][-1].float()
        if pipe.scheduler.config.get("prediction_type") == "v_prediction":
            variance = pipe.scheduler.alphas_cumprod[int(inputs[1])].item()
            found = variance**0.5 * found + (1 - variance) ** 0.5 * inputs[0][-1]
        figures["noise"].append(round(found.square().mean().sqrt().item(), 4))

    with ExitStack() as undo:
        if hasattr(pipe, "unet"):
            undo.enter_context(pipe.unet.register_forward_hook(watch_noise))
        if on_gpu:
            torch.cuda.reset_peak_memory_stats(pipe.device)
        else:
            threading.Thread(target=watch_memory, daemon=True).start()
            undo.callback(done.set)
        start = time.perf_counter()
        yield figures
        figures |= {
            "seconds": time.perf_counter() - start,
            "evaluations": len(figures["noise"]) or None,
        }
    if on_gpu:
        figures["peak_gib"] = torch.cuda.max_memory_allocated(pipe.device) / 2**30

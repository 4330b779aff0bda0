"""Several training processes, as `accelerate launch` starts them. One process is a team of one."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState
from torch import Tensor, distributed

from camerawork.errors import UserError
from camerawork.hardware import choose_device, is_fast_in_bfloat16


@contextmanager
def joined(device_name: str | None, precision: str | None, **options: Any) -> Iterator[Accelerator]:
    device = choose_device(device_name)
    if device.type == "cuda" and device.index:
        torch.cuda.set_device(device)
    suitable = "fp16" if device.type == "cuda" else "no"
    suitable = "bf16" if is_fast_in_bfloat16(device) else suitable
    precision = precision or os.environ.get("ACCELERATE_MIXED_PRECISION", suitable)
    if precision == "fp16" and device.type == "cpu":
        raise UserError("--mixed-precision fp16 needs a GPU. Use bf16 or no.")
    accelerator = Accelerator(cpu=device.type == "cpu", mixed_precision=precision, **options)
    try:
        yield accelerator
        accelerator.end_training()
    finally:
        # Accelerate keeps its choices for the process's life, with no public way to undo them.
        AcceleratorState._reset_state(reset_partial_state=True)


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def size() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def wait_for_all() -> None:
    if size() > 1:
        distributed.barrier()


def average(tensors: Sequence[Tensor]) -> None:
    """Replace each tensor by its mean over the team, in one exchange."""
    if size() == 1:
        return
    flat = torch.cat([tensor.flatten() for tensor in tensors])
    distributed.all_reduce(flat)
    for tensor, total in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):
        torch.div(total.view(tensor.shape), size(), out=tensor)

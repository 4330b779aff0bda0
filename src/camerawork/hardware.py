"""Choosing a device and a precision, and what a CPU does best its own way."""

from collections.abc import Sequence

import numpy as np
import torch

from camerawork.errors import UserError

_DTYPES = {
    "float32": torch.float32, "fp32": torch.float32,
    "float16": torch.float16, "fp16": torch.float16,
    "bfloat16": torch.bfloat16, "bf16": torch.bfloat16,
}  # fmt: skip


def choose_device(name: str | None = None) -> torch.device:
    best = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    if name is None or name == "auto":
        return best
    try:
        device = torch.device(name.lower())
    except RuntimeError:
        raise UserError(f"--device {name} is not a device. Use cpu, cuda, cuda:1 or mps.") from None
    present = device.type == best.type and (device.index or 0) < torch.accelerator.device_count()
    if device.type != "cpu" and not present:
        raise UserError(f"--device {name} is not available here. Use --device {best.type}.")
    return device


def optics_device(device: torch.device) -> torch.device:
    """Where to warp and blur. Accelerators other than CUDA lack some of the operations."""
    return device if device.type == "cuda" else torch.device("cpu")


def zeros(shape: Sequence[int], device: torch.device) -> torch.Tensor:
    """For a whole picture. NumPy asks for huge pages, which are several times as fast to touch."""
    if device.type == "cpu":
        return torch.from_numpy(np.zeros(shape, np.float32))
    return torch.zeros(shape, dtype=torch.float32, device=device)


def positive(values: torch.Tensor) -> torch.Tensor:
    """The flat indices of what is above zero, which NumPy finds faster on a CPU."""
    if values.is_cpu:
        return torch.from_numpy(np.flatnonzero(values.numpy() > 0))
    return (values.flatten() > 0).nonzero()[:, 0]


def is_fast_in_bfloat16(device: torch.device) -> bool:
    """Without hardware support bfloat16 is emulated, and slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    features = torch.cpu.get_capabilities()
    return device.type == "cpu" and bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def choose_dtype(name: str | None, device: torch.device) -> torch.dtype:
    if name is None or name == "auto":
        if device.type != "cpu":
            return torch.float16
        return torch.bfloat16 if is_fast_in_bfloat16(device) else torch.float32
    if name.lower() not in _DTYPES:
        raise UserError(f"--dtype {name} is not a precision. Use float32, float16 or bfloat16.")
    return _DTYPES[name.lower()]

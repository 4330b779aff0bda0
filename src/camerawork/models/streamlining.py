"""The same mathematics in less time, for a UNet pipeline. Results differ only by rounding."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from itertools import pairwise, product
from typing import Any

import torch
from diffusers.models.activations import GEGLU
from diffusers.models.attention import FeedForward
from diffusers.models.attention_processor import AttnProcessor2_0
from diffusers.models.transformers.transformer_2d import Transformer2DModel
from diffusers.models.unets.unet_motion_model import AnimateDiffTransformer3D
from diffusers.models.upsampling import Upsample2D
from torch import Tensor, nn
from torch.nn import functional as F

from camerawork.models import winograd
from camerawork.patching import swapped

_MOTION_CALL = inspect.signature(AnimateDiffTransformer3D.forward)
_BEFORE_THE_PROMPT = (
    "down_blocks.0.resnets.0",
    "down_blocks.0.attentions.0.transformer_blocks.0.attn1",
)
_CACHED_NUMBERS = 2**21
"""A feed-forward layer's widest activations are made this many at a time, to stay in the cache."""


@contextmanager
def streamlined(pipe: Any) -> Iterator[None]:
    """Networks that are compiled or offloaded are left as they are."""
    with ExitStack() as undo:
        for network in (pipe.unet, pipe.vae):
            if any(_is_managed(module) for module in network.modules()):
                continue
            on_cpu, dtype = network.device.type == "cpu", network.dtype
            for name, module in network.named_modules():
                if forward := _faster(module) or (on_cpu and _faster_on_cpu(name, module, dtype)):
                    undo.enter_context(swapped(module, "forward", forward))
                if type(module) is nn.Conv2d and module.weight.is_contiguous():
                    module.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
                    undo.callback(_restore_layout, module.weight)
            if on_cpu and hasattr(network, "use_slicing"):
                undo.enter_context(swapped(network, "use_slicing", True))
        yield


def _is_managed(module: nn.Module) -> bool:
    return any(vars(module).get(name) for name in ("forward", "_compiled_call_impl")) or hasattr(
        module, "_orig_mod"
    )


def _restore_layout(weight: Tensor) -> None:
    weight.data = weight.data.clone(memory_format=torch.contiguous_format)


def _faster(module: Any) -> Callable[..., Any] | None:
    kind = type(module)
    if kind is AnimateDiffTransformer3D:
        return partial(_across_frames, module)
    if kind is Transformer2DModel and module.is_input_continuous:
        return partial(_across_cells, module)
    if kind is Upsample2D and type(conv := getattr(module, "conv", None)) is nn.Conv2d:
        return _Upsampler(module) if conv.padding_mode == "zeros" else None
    return None


def _faster_on_cpu(name: str, module: Any, dtype: torch.dtype) -> Callable[..., Any] | None:
    forward = module.forward
    if type(module) is FeedForward and type(module.net[0]) is GEGLU:
        return partial(_feed_forward, module)
    if type(module) is nn.Conv2d and winograd.suits(module):
        return partial(winograd.convolve, module)
    # On another device, finding the repeats would make the host wait for it.
    if ".attentions." in name and name.endswith(("attn2.to_k", "attn2.to_v")):
        return partial(_once_for_each_text, forward)
    # A processor of the user's own may treat the branches differently.
    if name in _BEFORE_THE_PROMPT and (
        not hasattr(module, "processor") or type(module.processor) is AttnProcessor2_0
    ):
        return partial(_once_for_both_branches, forward)
    # Attention over a few frames is thousands of tiny products, which are fastest in float32.
    if ".motion_modules." in name and dtype != torch.float32:
        if name.endswith((".to_q", ".to_k", ".to_v")):
            return lambda tokens: forward(tokens).float()
        if name.endswith(".to_out.0"):
            return lambda tokens: forward(tokens.to(dtype))
    return None


# The stock blocks turn channels-first to tokens and back, which is two slow transposes each.
# With channels last throughout, the tokens are only another view of the picture.


def _across_frames(module: Any, *args: Any, **kwargs: Any) -> Tensor:
    options = _MOTION_CALL.bind(module, *args, **kwargs).arguments
    _, hidden_states, num_frames = (options.pop(n) for n in ("self", "hidden_states", "num_frames"))
    clips = hidden_states.unflatten(0, (-1, num_frames))
    cells = module.norm(clips.transpose(1, 2)).permute(0, 3, 4, 2, 1)
    tokens = module.proj_in(cells.reshape(-1, *cells.shape[3:]))
    for block in module.transformer_blocks:
        tokens = block(hidden_states=tokens, **options)
    return (clips + module.proj_out(tokens).view(cells.shape).permute(0, 3, 4, 1, 2)).flatten(0, 1)


def _across_cells(
    module: Any, hidden_states: Tensor, return_dict: bool = True, **options: Any
) -> Any:
    if return_dict or any(value is not None for name, value in options.items() if "mask" in name):
        return type(module).forward(module, hidden_states, return_dict=return_dict, **options)
    tokens, _ = module._operate_on_continuous_inputs(hidden_states)
    for block in module.transformer_blocks:
        tokens = block(tokens, **options)
    cells = tokens.unflatten(1, hidden_states.shape[2:])
    if module.use_linear_projection:
        return (hidden_states + module.proj_out(cells).movedim(-1, 1),)
    return (hidden_states + module.proj_out(cells.movedim(-1, 1)),)


def _feed_forward(module: Any, hidden_states: Tensor) -> Tensor:
    gated, _, narrow = module.net
    tokens = hidden_states.flatten(0, -2)
    # Each pass reads all the weights, so it takes no fewer tokens than they have columns.
    rows = max(_CACHED_NUMBERS // gated.proj.out_features, tokens.shape[1])
    parts = []
    for some in tokens.split(rows):
        values, gates = gated.proj(some).chunk(2, -1)
        parts.append(narrow(F.gelu(gates.contiguous()).mul_(values)))
    return torch.cat(parts).view(*hidden_states.shape[:-1], -1)


def _once_for_each_text(project: Callable[[Tensor], Tensor], text: Tensor) -> Tensor:
    """The pipeline repeats a prompt's tokens for each frame."""
    is_new = torch.tensor([True, *(not torch.equal(a, b) for a, b in pairwise(text))])
    return project(text[is_new])[is_new.cumsum(0) - 1]


def _once_for_both_branches(forward: Callable[..., Tensor], *args: Any, **kwargs: Any) -> Tensor:
    """Until the prompt is first read, the two halves of a guided batch are the same."""
    tensors = [value for value in (*args, *kwargs.values()) if isinstance(value, Tensor)]
    if any(
        len(x) != len(tensors[0]) or len(x) % 2 or not torch.equal(*x.chunk(2)) for x in tensors
    ):
        return forward(*args, **kwargs)

    def half(value: Any) -> Any:
        return value.chunk(2)[0] if isinstance(value, Tensor) else value

    return torch.cat([forward(*map(half, args), **{k: half(v) for k, v in kwargs.items()})] * 2)


class _Upsampler:
    """Doubling and then a 3x3 convolution is four 2x2 ones, with under half the products."""

    def __init__(self, module: Any) -> None:
        self.module = module

    @cached_property
    def kernels(self) -> dict[tuple[int, int], Tensor]:
        """For the even and the odd rows and columns of the result."""
        padded = F.pad(self.module.conv.weight, (1, 1, 1, 1))
        rows = padded[:, :, 1:] + padded[:, :, :-1]
        merged = rows[..., 1:] + rows[..., :-1]
        return {
            (y, x): merged[:, :, y::2, x::2].contiguous(memory_format=torch.channels_last)
            for y, x in product((0, 1), repeat=2)
        }

    def __call__(self, hidden_states: Tensor, output_size: Any = None) -> Tensor:
        conv, (batch, _, height, width) = self.module.conv, hidden_states.shape
        if output_size is not None and tuple(output_size) != (2 * height, 2 * width):
            return Upsample2D.forward(self.module, hidden_states, output_size)
        result = hidden_states.new_empty(batch, height, 2, width, 2, conv.out_channels)
        for (y, x), kernel in self.kernels.items():
            phase = F.conv2d(hidden_states, kernel, conv.bias, padding=1)
            result[:, :, y, :, x] = phase[:, :, y : y + height, x : x + width].movedim(1, -1)
        return result.view(batch, 2 * height, 2 * width, -1).movedim(-1, 1)

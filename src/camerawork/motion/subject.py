"""Where the subject is in each frame, read from the UNet's cross-attention."""

import functools
import math
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from camerawork.camera.camera import Size
from camerawork.errors import UserError
from camerawork.motion.subject_words import subject_tokens

_BEST_CELLS = 16 * 16
"""Maps of about this size are the ones that outline objects in Stable Diffusion."""
_STEPS_AVERAGED = 3
_THRESHOLD = 0.35
_LARGEST_SUBJECT = 0.6
"""A word that covers more of the clip than this names the scenery."""


class SubjectWatcher:
    """Keeps the latest steps' attention from `start` until `masks` is called."""

    def __init__(self, pipe: Any, subject: str | None) -> None:
        self.pipe, self.subject = pipe, subject
        self.candidates: list[list[list[int]]] = []
        self.steps: deque[list[Tensor]] = deque(maxlen=_STEPS_AVERAGED)
        self.watching = False

    @contextmanager
    def attached(self) -> Iterator[None]:
        with ExitStack() as undo:
            undo.callback(self.pipe.unet.register_forward_pre_hook(self._begin_step).remove)
            for name, module in self.pipe.unet.named_modules():
                # A motion module's attn2 attends to other frames, not to the text.
                if name.endswith("attn2") and "motion_modules" not in name:
                    undo.callback(
                        module.register_forward_pre_hook(self._read, with_kwargs=True).remove
                    )
            encode_prompt = self.pipe.encode_prompt

            @functools.wraps(encode_prompt)
            def noting_prompt(prompt: Any, *args: Any, **kwargs: Any) -> Any:
                self._note(prompt)
                return encode_prompt(prompt, *args, **kwargs)

            if "encode_prompt" in vars(self.pipe):
                undo.callback(setattr, self.pipe, "encode_prompt", encode_prompt)
            else:
                undo.callback(delattr, self.pipe, "encode_prompt")
            self.pipe.encode_prompt = noting_prompt
            yield

    def start(self) -> None:
        self.steps.clear()
        self.watching = True

    def masks(self, batch: int, frames: int, cells: Size) -> Tensor:
        """(batch, frames, h, w), true on the subject; all false for a clip that has none."""
        self.watching = False
        masks = torch.zeros(batch, frames, cells[1], cells[0], dtype=torch.bool)
        layers = [layer for step in self.steps for layer in step]
        if not layers or not self.candidates:
            return masks
        count = min({m.shape[1] for m in layers}, key=lambda n: abs(math.log(n / _BEST_CELLS)))
        # Under guidance, the prompt's half of the batch comes second.
        attention = torch.stack([m[-batch * frames :] for m in layers if m.shape[1] == count]).mean(
            0
        )
        width, height = cells
        while width * height > count:
            width, height = -(-width // 2), -(-height // 2)
        for item, clip in enumerate(attention.cpu().view(batch, frames, height, width, -1)):
            words = [
                clip[..., tokens].sum(-1) for tokens in self.candidates[item % len(self.candidates)]
            ]
            if words:
                masks[item] = outline(max(words, key=lambda word: word.std().item()), cells)
        return masks

    def _note(self, prompt: str | list[str] | None) -> None:
        if prompt is None and self.subject:
            raise UserError("subject= needs the prompt as text. Pass prompt=, not prompt_embeds=.")
        prompts = [prompt] if isinstance(prompt, str) else prompt or []
        self.candidates = [subject_tokens(p, self.pipe.tokenizer, self.subject) for p in prompts]

    def _begin_step(self, *_: Any) -> None:
        if self.watching:
            self.steps.append([])

    def _read(self, attention: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        cells, text = args[0], kwargs["encoder_hidden_states"]
        if not self.watching:
            return
        # Finer layers are dear and noisy, but a large frame may have no others.
        if cells.shape[1] > 4 * _BEST_CELLS and any(
            m.shape[1] < cells.shape[1] for m in self.steps[0]
        ):
            return
        text = text[0] if isinstance(text, tuple) else text  # an IP-Adapter adds image tokens
        q, k = (
            x.unflatten(-1, (attention.heads, -1)).transpose(1, 2).float()
            for x in (attention.to_q(cells), attention.to_k(text))
        )
        maps = [(a @ b.mT * attention.scale).softmax(-1).mean(0) for a, b in zip(q, k, strict=True)]
        self.steps[-1].append(torch.stack(maps))


def outline(attention: Tensor, cells: Size) -> Tensor:
    """A word's attention, (frames, h', w'), thresholded and cleaned into masks of `cells`."""
    maps = F.interpolate(attention[:, None], cells[::-1], mode="bilinear")[:, 0]
    # One scale for the whole clip, so that a frame which the subject has left gets no mask.
    floor = maps.median()
    above = (maps > floor + _THRESHOLD * (maps.max() - floor)).numpy().astype(np.uint8)
    square = np.ones((3, 3), np.uint8)
    for mask in above:
        _, labels, stats, _ = cv2.connectedComponentsWithStats(mask)
        areas = stats[:, cv2.CC_STAT_AREA] * (np.arange(len(stats)) > 0)
        kept = (areas > 0.2 * areas.max())[labels].astype(np.uint8)
        mask[:] = cv2.dilate(cv2.morphologyEx(kept, cv2.MORPH_CLOSE, square), square)
    return torch.from_numpy(above > 0) & bool(above.mean() < _LARGEST_SUBJECT)

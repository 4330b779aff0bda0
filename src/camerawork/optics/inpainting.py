"""Inventing ground that a photo doesn't show, from patches of the ground that it does."""

import cv2
import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor

from camerawork.optics.planes import Plane, at_most, paste, resized, size_of_plane
from camerawork.optics.spread import continued

_MATCHING_SIDE_PX = 400
_PATCH_PX = 16
_STEP_PX = _PATCH_PX // 2
_GUESS_WEIGHT = 0.03
"""How much a patch should resemble the smooth guess, beside the real pixels that it overlaps."""


class Inpainter:
    """Fills one hole.

    Later pictures reuse the first one's patches, so a clip's fill can't flicker.
    """

    def __init__(self, hole: Plane, known: Plane, candidates: int = 10_000) -> None:
        self.hole, self.known, self.candidates = hole, known, candidates
        self.moves: Plane | None = None

    def fill(self, image: Plane) -> Plane:
        """`image`, (H, W, channels), with the hole filled from the known pixels alone.

        Patches are chosen on a small copy, from the rim inwards, then pasted at full size.
        """
        size = size_of_plane(image)
        small_size = at_most(size, _MATCHING_SIDE_PX)

        def share_of(mask: Plane) -> Plane:
            return resized(mask.astype(np.float32), small_size)

        share = share_of(self.known)
        result = np.zeros(image.shape, np.float32)
        paste(result, image, self.known)
        small = resized(result, small_size) / np.maximum(share, 1e-6)[..., None]
        guess = continued(small, share > 0.5 * share.max())
        if self.moves is None:
            self.moves = _choose_patches(
                np.sqrt(guess.clip(0, 2)), share_of(self.hole) > 0, share > 0.999, self.candidates
            )
        # Where patches overlap real pixels, the difference shows how to tint them to join up.
        tint = np.ones_like(guess)
        sums, totals = _paste(guess, self.moves, np.ones(2))
        if (seam := (totals > 0) & (share > 0.999)).any():
            pasted = sums.clip(0) / np.maximum(totals, 1e-12)[..., None]
            tint = np.exp(continued(np.log((guess.clip(0) + 0.02) / (pasted + 0.02)), seam))
        sums, totals = _paste(image, self.moves, np.divide(size, small_size)[::-1])
        sums *= resized(tint, size)
        sums /= cv2.merge([np.maximum(totals, 1e-12)] * image.shape[2]).reshape(image.shape)
        np.copyto(result, image)
        paste(result, sums, self.hole)
        if (bare := self.hole & (totals == 0)).any():
            paste(result, resized(guess, size), bare)
        return result


def _choose_patches(guess: Plane, hole: Plane, known: Plane, most: int) -> Plane:
    """Rows of (top, left, source's top, source's left). A target may overhang the picture."""
    side = pad = _PATCH_PX
    square = np.ones((side, side), np.uint8)
    sources = np.argwhere(cv2.erode(known.view(np.uint8), square, anchor=(0, 0), borderValue=0))
    if not len(sources) or not hole.any():
        return np.zeros((0, 4), int)
    sources = np.random.default_rng(0).permutation(sources)[:most] + pad
    canvas = np.pad(guess, ((pad, pad), (pad, pad), (0, 0)), "edge")
    weights = np.pad(np.where(known, 1, _GUESS_WEIGHT * hole).astype(np.float32), pad)
    waiting = np.pad(hole, pad).astype(np.float32)

    def patches(plane: Plane, corners: Plane) -> Tensor:
        """(N, channels, cells), at half the resolution, which is enough to compare them."""
        pooled = cv2.blur(plane, (2, 2), anchor=(0, 0)).reshape(*plane.shape[:2], -1)
        windows = sliding_window_view(pooled, (side, side), (0, 1))[..., ::2, ::2]
        return torch.from_numpy(windows[corners[:, 0], corners[:, 1]]).flatten(2)

    candidates, places = patches(canvas, sources), torch.from_numpy(sources).float()
    # With these, one product gives every weighted sum of squared differences.
    features = torch.cat([candidates.square().sum(1), -2 * candidates.flatten(1)], 1)
    rarity = _rarity(candidates.flatten(1), places, slice(most // 25)) / candidates.shape[2]
    grid = np.mgrid[
        _STEP_PX : hole.shape[0] + pad : _STEP_PX, _STEP_PX : hole.shape[1] + pad : _STEP_PX
    ]
    targets = grid.reshape(2, -1).T
    targets = targets[patches(waiting, targets).sum((1, 2)).numpy() > 0]
    depth_px = np.pad(cv2.distanceTransform((~known).view(np.uint8), cv2.DIST_L2, 3), pad, "edge")
    # A wave's patches are equally deep in the hole and don't overlap, so they are chosen together.
    rings = patches(depth_px, targets).mean((1, 2)).numpy() // (_STEP_PX / 2)
    waves = 4 * rings + targets // _STEP_PX % 2 @ [2, 1]
    # Scenes change faster from top to bottom than from side to side.
    stretch = torch.tensor([9, 3]) / max(hole.shape)
    uses, moves = np.ones(waiting.shape, np.float32), []
    for wave in np.unique(waves):
        corners = targets[waves == wave]
        weight, wanted = patches(weights, corners), patches(canvas, corners)
        weight /= weight.sum(2, keepdim=True)
        cost = torch.cat([weight.flatten(1), (wanted * weight).flatten(1)], 1) @ features.T
        cost += (wanted.square() * weight).sum((1, 2))[:, None] + 2e-4
        bias = _squared_distances(torch.from_numpy(corners) * stretch, places * stretch)
        bias += torch.from_numpy(uses[sources[:, 0], sources[:, 1]])
        chosen = sources[cost.add_(rarity).mul_(bias).numpy().argmin(1)]
        for (top, left), (y, x) in zip(corners, chosen, strict=True):
            window = np.s_[top : top + side, left : left + side]
            fresh = waiting[window] > 0
            canvas[window][fresh] = canvas[y : y + side, x : x + side][fresh]
            weights[window][fresh], waiting[window] = 0.5, 0
            # A place that has been used costs more, or one patch would tile the whole hole.
            uses[y - _STEP_PX : y + _STEP_PX, x - _STEP_PX : x + _STEP_PX] += 0.1
        moves.append(np.hstack([corners, chosen]) - pad)
    return np.concatenate(moves)


def _squared_distances(first: Tensor, second: Tensor) -> Tensor:
    products = torch.addmm(second.square().sum(1), first, second.T, alpha=-2)
    return products.add_(first.square().sum(1, keepdim=True))


def _rarity(patches: Tensor, places: Tensor, few: slice) -> Tensor:
    """How unlike a `few` others each patch is. Brick may be repeated; an eye may not."""
    unlike = _squared_distances(patches[few], patches)
    unlike_most = unlike.amax()
    overlap = _squared_distances(places[few], places).neg_().add_((2 * _PATCH_PX) ** 2).relu_()
    return unlike.add_(overlap.sign_(), alpha=1e6).clamp_(max=unlike_most).amin(0).clamp_(min=0)


def _paste(image: Plane, moves: Plane, scale: Plane) -> tuple[Plane, Plane]:
    """The sum of the patches, each faded towards its rim, and the sum of the fades."""
    height, width = (_PATCH_PX * scale).astype(int)
    fades = [
        np.sin(np.pi * (np.arange(n, dtype=np.float32) + 0.5) / n) ** 2 for n in (height, width)
    ]
    fade = np.outer(*fades).astype(np.float32) + 1e-6
    # With the fade repeated for each channel, NumPy's inner loops run along whole rows.
    repeated = fade[..., None].repeat(image.shape[2], 2)
    sums, totals = np.zeros(image.shape, np.float32), np.zeros(image.shape[:2], np.float32)
    for top, left, source_top, source_left in (moves * np.tile(scale, 2)).astype(int).tolist():
        part = np.s_[
            max(-top, 0) : min(height, image.shape[0] - top),
            max(-left, 0) : min(width, image.shape[1] - left),
        ]
        window = np.s_[max(top, 0) : top + height, max(left, 0) : left + width]
        sums[window] += image[source_top:, source_left:][part] * repeated[part]
        totals[window] += fade[part]
    return sums, totals

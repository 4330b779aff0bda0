"""Inventing ground that a photo doesn't show, from patches of the ground that it does."""

import cv2
import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view

from camerawork.optics.planes import Plane, at_most, continued, resized, size_of_plane

_MATCHING_SIDE_PX = 400
_PATCH_PX = 16
_STEP_PX = _PATCH_PX // 2
_MOST_CANDIDATES = 12_000
_GUESS_WEIGHT = 0.03
"""How much a patch should resemble the smooth guess, beside the real pixels that it overlaps."""


class Inpainter:
    """Fills one hole. Later pictures reuse the first one's patches, so a clip's fill can't flicker."""

    def __init__(self, hole: Plane, known: Plane) -> None:
        self.hole, self.known = hole, known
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
        small = (
            resized(image * self.known[..., None], small_size) / np.maximum(share, 1e-6)[..., None]
        )
        guess = continued(small, share > 0.5 * share.max())
        if self.moves is None:
            self.moves = _choose_patches(
                np.sqrt(guess.clip(0, 2)), share_of(self.hole) > 0, share > 0.999
            )
        filled = resized(guess, size)
        pasted, covered = _paste(image, self.moves, np.divide(size, small_size)[::-1])
        # Where patches overlap real pixels, the difference shows how to tint them to join up.
        if (seam := share_of(covered & self.known) > 0.999).any():
            tint = np.log((guess.clip(0) + 0.02) / (resized(pasted, small_size).clip(0) + 0.02))
            pasted *= resized(np.exp(continued(tint, seam)), size)
        return np.where(self.hole[..., None], np.where(covered[..., None], pasted, filled), image)


def _choose_patches(guess: Plane, hole: Plane, known: Plane) -> Plane:
    """Rows of (top, left, source's top, source's left). The first two may lie outside the picture."""
    side, pad = _PATCH_PX, _PATCH_PX
    whole = cv2.erode(
        known.view(np.uint8), np.ones((side, side), np.uint8), anchor=(0, 0), borderValue=0
    )
    sources = np.argwhere(whole)
    if not len(sources):
        return np.zeros((0, 4), int)
    sources = np.random.default_rng(0).permutation(sources)[:_MOST_CANDIDATES]
    canvas = np.pad(guess.transpose(2, 0, 1), ((0, 0), (pad, pad), (pad, pad)), "edge")
    weights = np.pad(np.where(known, 1, _GUESS_WEIGHT * hole).astype(np.float32), pad)
    waiting = np.pad(hole, pad)

    def patches(planes: Plane, corners: Plane) -> Plane:
        windows = sliding_window_view(planes, (side, side), (-2, -1))
        return windows[..., corners[:, 0] + pad, corners[:, 1] + pad, :, :]

    candidates = torch.from_numpy(patches(canvas, sources).swapaxes(0, 1).copy()).flatten(2)
    energies = candidates.square().sum(1)
    rarity = _rarity(candidates.flatten(1), torch.from_numpy(sources).float()) / side**2
    grid = np.mgrid[-_STEP_PX : hole.shape[0] : _STEP_PX, -_STEP_PX : hole.shape[1] : _STEP_PX]
    targets = grid.reshape(2, -1).T
    targets = targets[patches(waiting, targets).any((1, 2))]
    depth_px = np.pad(cv2.distanceTransform((~known).view(np.uint8), cv2.DIST_L2, 3), pad, "edge")
    # Patches of one wave are equally deep in the hole and don't overlap, so they can be chosen together.
    waves = 4 * (
        patches(depth_px, targets).mean((1, 2)) // (_STEP_PX / 2)
    ) + targets // _STEP_PX % 2 @ [2, 1]
    uses = torch.zeros(len(sources))
    moves = []
    for wave in np.unique(waves):
        corners = targets[waves == wave]
        weight = torch.from_numpy(patches(weights, corners)).flatten(1)
        weight = weight / weight.sum(1, keepdim=True)
        wanted = torch.from_numpy(patches(canvas, corners).swapaxes(0, 1)).flatten(2)
        cost = (
            weight @ energies.T
            - 2 * (wanted * weight[:, None]).flatten(1) @ candidates.flatten(1).T
        )
        cost += (wanted.square().sum(1) * weight).sum(1, keepdim=True) + rarity + 2e-4
        # Scenes change faster from top to bottom than from side to side.
        scaled = [
            torch.from_numpy(points * [3, 1] / max(hole.shape)).float()
            for points in (corners, sources)
        ]
        best = (cost * (1 + (3 * torch.cdist(*scaled)) ** 2 + uses)).argmin(1).numpy()
        for (top, left), index in zip(corners + pad, best, strict=True):
            window = np.s_[..., top : top + side, left : left + side]
            np.copyto(
                canvas[window],
                candidates[index].view(-1, side, side).numpy(),
                where=waiting[window],
            )
            weights[window][waiting[window]] = 0.5
            waiting[window] = False
        # A place that has been used costs more, or one patch would tile the whole hole.
        uses += 0.1 * (
            torch.cdist(torch.from_numpy(sources[best]).float(), torch.from_numpy(sources).float())
            < _STEP_PX
        ).sum(0)
        moves.append(np.hstack([corners, sources[best]]))
    return np.concatenate(moves) if moves else np.zeros((0, 4), int)


def _rarity(patches: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
    """How unlike the rest of the picture each patch is. Brick may be repeated; an eye may not."""
    few = slice(0, 600)
    unlike = torch.cdist(patches, patches[few]).square_()
    return unlike.masked_fill_(torch.cdist(places, places[few]) < 2 * _PATCH_PX, unlike.max()).amin(
        1
    )


def _paste(image: Plane, moves: Plane, scale: Plane) -> tuple[Plane, Plane]:
    """The patches, cross-faded, and where they reach."""
    height, width = (_PATCH_PX * scale).astype(int)
    fades = [
        np.sin(np.pi * (np.arange(n, dtype=np.float32) + 0.5) / n) ** 2 for n in (height, width)
    ]
    fade = np.outer(*fades)[..., None].astype(np.float32) + 1e-6
    sums, totals = np.zeros_like(image), np.zeros((*image.shape[:2], 1), np.float32)
    for top, left, source_top, source_left in (moves * np.tile(scale, 2)).astype(int):
        rows = np.s_[max(-top, 0) : min(height, image.shape[0] - top)]
        columns = np.s_[max(-left, 0) : min(width, image.shape[1] - left)]
        window = np.s_[max(top, 0) : top + height, max(left, 0) : left + width]
        sums[window] += image[source_top:, source_left:][rows, columns] * fade[rows, columns]
        totals[window] += fade[rows, columns]
    return sums / np.maximum(totals, 1e-12), totals[..., 0] > 0

"""Moves in the user's units, and how far one is from another."""

import numpy as np

from camerawork.camera.camera import Array, Size, project


def describe_move(last_from_first: Array, size: Size) -> dict[str, float]:
    """Pan, zoom and roll at the centre of the last frame, as `Shot` means them."""
    probes = np.array(size) / 2 + np.array([[0, 0], [0.01, 0], [0, 0.01]])
    centre, right, down = project(np.linalg.inv(last_from_first), probes)
    (a, c), (b, d) = (right - centre) * 100, (down - centre) * 100
    pan_x, pan_y = centre / size - 0.5
    return {
        "pan_x": float(pan_x),
        "pan_y": float(pan_y),
        "zoom": float(abs(a * d - b * c) ** -0.5 - 1),
        "roll": float(np.degrees(np.arctan2(c - b, a + d))),
    }


def describe_path(views_from_first: Array, size: Size) -> list[dict[str, float]]:
    """Each frame's move so far. Roll keeps counting past half a turn."""
    moves = [describe_move(view, size) for view in views_from_first]
    rolls = np.unwrap([move["roll"] for move in moves], period=360)
    return [move | {"roll": float(roll)} for move, roll in zip(moves, rolls, strict=True)]


def move_error(achieved: Array, commanded: Array, size: Size) -> float | None:
    """The distance between two moves over the size of the commanded one; None if it is still.

    Both are (frames, 3, 3), from the first frame. They are compared at the last frame, or at
    the farthest one for a move that comes back.
    """
    still = np.broadcast_to(np.eye(3), commanded.shape)
    reach, miss = (pixel_errors(views, commanded, size) for views in (still, achieved))
    frame = -1 if reach[-1] > 0.5 * reach.max() else reach.argmax()
    return float(miss[frame] / reach[frame]) if reach[frame] > 1e-6 * size[0] else None


def pixel_errors(achieved: Array, commanded: Array, size: Size) -> Array:
    """For each frame, the mean miss of a grid of points that the commanded move keeps in view."""
    wanted = project(commanded, _grid(size))
    kept = np.asarray(((wanted >= 0) & (wanted <= size)).all(-1))
    kept[~kept.any(1)] = True
    misses = np.linalg.norm(project(achieved, _grid(size)) - wanted, axis=-1)
    return (misses * kept).sum(1) / kept.sum(1)


def jitter_px(achieved: Array, commanded: Array | None, size: Size) -> float:
    """The root mean square of the change in speed from frame to frame, beyond what was asked."""

    def speeds(views: Array) -> Array:
        return project(views[1:] @ np.linalg.inv(views[:-1]), _grid(size)) - _grid(size)

    unasked = speeds(achieved) - (0 if commanded is None else speeds(commanded))
    return float(np.sqrt(np.square(np.diff(unasked, axis=0)).sum(-1).mean()))


def _grid(size: Size) -> Array:
    shares = (np.arange(16) + 0.5) / 16
    return np.stack(np.meshgrid(shares, shares), -1).reshape(-1, 2) * size

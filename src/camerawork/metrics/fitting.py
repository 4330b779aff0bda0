"""Robust fits of a camera's motion to matched points."""

import numpy as np

from camerawork.camera.camera import Array, project


def misfit(before: Array, after: Array, motion: Array) -> float:
    """The median distance, in pixels, by which `motion` misses."""
    return float(np.median(np.linalg.norm(project(motion, before) - after, axis=1)))


def fit_motion(before: Array, after: Array, start: Array, perspective: bool) -> Array:
    """Refine `start` into a similarity or a homography, by reweighted least squares."""
    centre, reach = before.mean(0), before.std() + 1e-9
    to_unit = np.array([[1, 0, -centre[0]], [0, 1, -centre[1]], [0, 0, reach]]) / reach
    (x, y), (u, v) = project(to_unit, before).T, project(to_unit, after).T
    one, zero = np.ones_like(x), np.zeros_like(x)
    if perspective:
        rows = [
            [x, y, one, zero, zero, zero, -u * x, -u * y],
            [zero, zero, zero, x, y, one, -v * x, -v * y],
        ]
    else:
        rows = [[x, -y, one, zero], [y, x, zero, one]]
    design, target = np.concatenate([np.stack(row, 1) for row in rows]), np.concatenate([u, v])
    motion = start
    for _ in range(6):
        misses = np.linalg.norm(project(motion, before) - after, axis=1)
        # Geman-McClure weights: points on a moving subject count for almost nothing.
        weights = np.tile(1 / (1 + (misses / (2 * np.quantile(misses, 0.2) + 0.05)) ** 2), 2)
        p = np.linalg.lstsq(design * weights[:, None], target * weights)[0]
        entries = [*p, 1] if perspective else [p[0], -p[1], p[2], p[1], p[0], p[3], 0, 0, 1]
        motion = np.linalg.inv(to_unit) @ np.reshape(entries, (3, 3)) @ to_unit
    return motion

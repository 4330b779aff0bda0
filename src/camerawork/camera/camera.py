"""One frame's camera, and projection.

Axes are OpenCV's: x right, y down, z forward. The world is the frame of the *source* camera:
the one that took the photo, or the model's own view. Pixel coordinates put the image's corner
at (0, 0), so the centre of pixel [row, column] is (column + 0.5, row + 0.5).
"""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]
Size = tuple[int, int]
"""Width, then height, in pixels."""

SENSOR_WIDTH_MM = 36.0


@dataclass(frozen=True, eq=False)
class Camera:
    """Where a camera is and how it is set. A setting of None is left as the source has it."""

    focal_length_mm: float
    principal_shift: tuple[float, float] = (0.0, 0.0)
    """Offset of the principal point from the centre, as shares of this frame's sides."""
    world_from_camera: Array = field(default_factory=lambda: np.eye(3))
    position_m: Array = field(default_factory=lambda: np.zeros(3))
    f_number: float | None = None
    bokeh: float | None = None
    focus_m: float | None = None
    shutter_s: float | None = None
    iso: float | None = None
    kelvin: float | None = None
    white_balance_k: float | None = None

    def focal_length_px(self, size: Size) -> float:
        """The sensor's 36 mm lie along the longer side: a camera on its side has the same lens."""
        return max(size) * self.focal_length_mm / SENSOR_WIDTH_MM

    def intrinsics(self, size: Size) -> Array:
        focal_px = self.focal_length_px(size)
        centre_px = (0.5 + np.array(self.principal_shift)) * size
        return np.array([[focal_px, 0, centre_px[0]], [0, focal_px, centre_px[1]], [0, 0, 1]])

    def view_from_source(
        self, source: "Camera", size: Size, plane_depth_m: float = math.inf
    ) -> Array:
        """The homography from `source`'s pixels to ours, for a plane facing it at that depth.

        Without translation it is K'·R·K⁻¹, and holds at every depth.
        """
        parallax = np.outer(self.position_m, [0, 0, 1 / plane_depth_m])
        camera_from_ray = self.world_from_camera.T @ (np.eye(3) - parallax)
        return self.intrinsics(size) @ camera_from_ray @ np.linalg.inv(source.intrinsics(size))


def rotation(yaw_deg: float = 0, pitch_deg: float = 0, roll_deg: float = 0) -> Array:
    """World-from-camera for a head that turns right, then up, then clockwise."""
    angles = np.radians([yaw_deg, pitch_deg, roll_deg])
    (cy, cp, cr), (sy, sp, sr) = np.cos(angles), np.sin(angles)
    yaw = np.array([[cy, 0, sy], [0, 1, 0], [-sy, 0, cy]])
    pitch = np.array([[1, 0, 0], [0, cp, -sp], [0, sp, cp]])
    roll = np.array([[cr, -sr, 0], [sr, cr, 0], [0, 0, 1]])
    return yaw @ pitch @ roll


def project(homography: Array, points: Array) -> Array:
    """Carry points (N, 2) through homographies (..., 3, 3), giving (..., N, 2)."""
    moved = points @ homography[..., :2].swapaxes(-1, -2) + homography[..., None, :, 2]
    return moved[..., :2] / moved[..., 2:]


def rescaled(homography: Array, size: Size, new_size: Size) -> Array:
    """The same mapping, for the same picture at another resolution."""
    scale = np.array([new_size[0] / size[0], new_size[1] / size[1], 1])
    return homography * scale[:, None] / scale


def for_opencv(homography: Array) -> Array:
    """The same mapping in OpenCV's pixel coordinates, where a pixel's centre is a whole number."""
    corner_from_centre = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
    return np.linalg.inv(corner_from_centre) @ homography @ corner_from_centre

"""Preparing a picture for a plan: scaled, extended past its borders, and split into layers."""

import math

import numpy as np
import torch

from camerawork.errors import UserError
from camerawork.limits import MAX_PIXELS
from camerawork.media.picture import Picture
from camerawork.optics.defocus import blur_px_per_disparity
from camerawork.optics.disparity import aligned, step_of
from camerawork.optics.highlights import recover_highlights, with_whole_lights
from camerawork.optics.inpainting import Inpainter
from camerawork.optics.layers import layer_of, split_into_layers
from camerawork.optics.planes import Plane, local_max, resized, size_of_plane
from camerawork.optics.reproject import Relief
from camerawork.stage.plan import Plan
from camerawork.stage.request import has_lens_blur

_LARGEST_CANVAS = 30
"""In areas of the photo."""


class Backdrop:
    """Channels are R, G and B; alpha if the picture has it; then, if asked, what is invented."""

    def __init__(
        self, plan: Plan, is_clip: bool, mark_invented: bool, device: torch.device
    ) -> None:
        self.plan, self.is_clip, self.mark_invented, self.device = (
            plan,
            is_clip,
            mark_invented,
            device,
        )
        # No more pixels are kept than the closest view can show.
        sharpest_px = max(camera.focal_length_px(plan.size) for camera in plan.cameras)
        headroom = 1.3 if plan.shot.moving() else 1
        scale = min(headroom * sharpest_px / plan.source.focal_length_px(plan.photo_size), 1)
        self.size = (
            max(round(plan.photo_size[0] * scale), 1),
            max(round(plan.photo_size[1] * scale), 1),
        )
        self.intrinsics = plan.source.intrinsics(self.size)

        reach_px = np.abs(plan.extent) * self.intrinsics[0, 0] - np.tile(self.size, 2) / 2
        reach_px[np.sign(plan.extent) != (-1, -1, 1, 1)] = 0
        area = np.prod(self.size + reach_px[:2].clip(0) + reach_px[2:].clip(0))
        if area > min(_LARGEST_CANVAS * math.prod(self.size) + 10_000, 1.5 * MAX_PIXELS):
            raise UserError(
                "The shot looks too far beyond the picture for the rest to be invented. "
                "Use a smaller move or a longer lens, or crop with --fit."
            )
        # Less than a pixel is covered by repeating the edge.
        left, top, right, bottom = np.where(reach_px > 0.75, np.ceil(reach_px) + 2, 0).astype(int)
        self.padding = (top, bottom), (left, right)
        self.intrinsics[:2, 2] += left, top
        self.border = np.pad(np.zeros(self.size[::-1], bool), self.padding, constant_values=True)
        self.inpainter = Inpainter(self.border, ~self.border)

    def relief(self, picture: Picture, disparity: Plane | None) -> Relief:
        shot, image = self.plan.shot, picture.linear()
        if not picture.scene_linear and (has_lens_blur(shot) or (shot.shutter and shot.moving())):
            image = recover_highlights(image)
        if picture.alpha is not None:
            image = np.dstack([image * picture.alpha[..., None], picture.alpha])
        image = resized(image, self.size)
        edge_px, travels, has_lights = 1, bool(shot.moving("travel")), bool(image.max() > 1.5)
        if disparity is not None:
            disparity, edge_px = aligned(disparity, image)
            disparity = with_whole_lights(disparity, image)
            if travels and edge_px > 1:
                # An unsure outline errs outwards. A rim of background that travels with the
                # subject goes unseen, but a rim of subject left behind is a ghost.
                grown = local_max(disparity, edge_px + 1)
                disparity = np.where(grown - disparity > 2 * step_of(disparity), grown, disparity)
        if self.border.any():
            image, disparity = self._extended(image, disparity)
        if self.mark_invented:
            image = np.dstack([image, self.border.astype(np.float32)])
        if disparity is None:
            flat = layer_of(image, 1, np.zeros(self.border.shape, np.float32)).to(self.device)
            return Relief([flat], self.intrinsics, 1, self.mark_invented, has_lights)

        reach_px = self._reach_px(disparity)
        # An edge that the shot can open by less than a pixel is better left whole.
        step = max(step_of(disparity), 0.8 / (reach_px + 1e-6))
        # In a clip, patches chosen afresh for each frame would flicker; a smooth fill doesn't.
        layers = split_into_layers(
            image, disparity, step, edge_px, reach_px, travels and not self.is_clip
        )
        for layer in layers[1:] if self.mark_invented else ():
            layer.values[-2].clamp_(min=layer.values[-1] * layers[0].values[-1])
        return Relief(
            [layer.to(self.device) for layer in layers],
            self.intrinsics,
            step,
            self.mark_invented,
            has_lights,
        )

    def _extended(self, image: Plane, disparity: Plane | None) -> tuple[Plane, Plane | None]:
        image = self.inpainter.fill(np.pad(image, (*self.padding, (0, 0))))
        return image, None if disparity is None else np.pad(disparity, self.padding, "edge")

    def _reach_px(self, disparity: Plane) -> float:
        """How far behind an edge the shot can see, for each 1/m across that edge."""
        plan, focal_px = self.plan, self.intrinsics[0, 0]
        corner_px = math.hypot(*size_of_plane(disparity)) / 2
        reaches, nearest, span = [], float(disparity.max()), float(np.ptp(disparity)) + 1e-6
        for camera in plan.cameras:
            x, y, z = camera.position_m.tolist()
            parallax_px = (focal_px * math.hypot(x, y) + corner_px * abs(z)) / max(
                1 - z * nearest, 0.2
            )
            blur_px = (
                blur_px_per_disparity(plan.lens_of(camera), self.size)
                * plan.source.focal_length_mm
                / plan.lens_of(camera).focal_length_mm
            )
            blur_px += (camera.bokeh or 0) / span
            reaches.append(parallax_px + 1.5 * blur_px)
        return max(reaches)

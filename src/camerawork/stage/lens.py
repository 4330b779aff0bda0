"""The light that reaches the sensor: a relief through a moving lens."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from camerawork.camera.camera import Array, Camera, Size, project
from camerawork.optics.defocus import blur_px_per_disparity, defocus, sparing_subject
from camerawork.optics.layers import solid, stacked
from camerawork.optics.reproject import Relief
from camerawork.optics.texture import Texture
from camerawork.optics.warp import carry, pixel_centres
from camerawork.stage.plan import Plan
from camerawork.stage.request import has_lens_blur

_MOST_EXPOSURES = 24


class Lens:
    def __init__(self, plan: Plan, relief: Relief) -> None:
        self.plan, self.relief = plan, relief
        disparity = relief.layers[0].disparity
        self.disparity_range = disparity.amin().item(), disparity.amax().item()

    def light(self, camera: Camera, time: float) -> Tensor:
        """(channels, H, W), averaged over the open shutter."""
        share, size = self.plan.open_share(camera), self.plan.size
        if not share:
            return self._instant(camera, time)
        start, end = self.plan.cameras_at(time + share * np.array([-0.5, 0.5]))
        corners = np.array([[0, 0], [size[0], 0], [0, size[1]], size], float)
        far, near = (project(self._between(start, end, d), corners) for d in self.disparity_range)
        travel_px, parallax_px = (
            np.abs([far - corners, near - corners]).max(),
            np.abs(near - far).max(),
        )
        # A few exposures catch parallax and curves. Each is then smeared over its own instant.
        count = int(
            np.clip(np.ceil(max(parallax_px / 2, 40 * travel_px / max(size))), 1, _MOST_EXPOSURES)
        )
        middle = sum(self.disparity_range) / 2
        total = torch.zeros(())
        for index in range(count):
            at = time + share * ((index + 0.5) / count - 0.5)
            (moment,) = self.plan.cameras_at(np.array([at]))
            light, reach = self._instant(moment, float(np.clip(at, 0, 1))), share / count / 4
            # Two copies at half the distance each time add up to an even streak.
            for _ in range(int(np.clip(np.ceil(np.log2(travel_px / count + 1e-9)), 0, 10))):
                centres, texture = pixel_centres(size, light.device).flatten(0, 1), Texture(light)
                others = self.plan.cameras_at(np.array([at - reach, at + reach]))
                before, after = (
                    texture.at(
                        *carry(centres, self._between(moment, o, middle)).sub_(0.5).unbind(1),
                        mode="bicubic",
                    )
                    for o in others
                )
                light, reach = ((before + after) / 2).T.reshape(light.shape), reach / 2
            total = total + light
        return (total / count).clamp_(min=0)

    def _between(self, start: Camera, end: Camera, disparity: float) -> Array:
        source, size = self.plan.source, self.plan.size
        first, second = (
            c.view_from_source(source, size, 1 / max(disparity, 1e-9)) for c in (start, end)
        )
        return second @ np.linalg.pinv(first)

    def _instant(self, camera: Camera, time: float) -> Tensor:
        # A view that shrinks the source is drawn larger and averaged down, or it would alias.
        shrink = self.relief.intrinsics[0, 0] / camera.focal_length_px(self.plan.size)
        factor = min(math.ceil(shrink / 1.4), 6)
        size = self.plan.size[0] * factor, self.plan.size[1] * factor
        relief, is_unmoved = self.relief, self._is_unmoved(camera, size)
        if has_lens_blur(self.plan.shot):
            sheets = [
                (layer.values, self._blur_px(layer.disparity, camera, time, size))
                for layer in (relief.layers if is_unmoved else relief.view(camera, size))
            ]
            light = defocus(sheets, self.plan.shot.given().get("blades"), relief.has_lights)
        else:
            light = solid(stacked(relief.layers)) if is_unmoved else relief.picture(camera, size)
        return F.avg_pool2d(light, factor) if factor > 1 else light

    def _is_unmoved(self, camera: Camera, size: Size) -> bool:
        return (
            np.array_equal(camera.world_from_camera, np.eye(3))
            and not camera.position_m.any()
            and size == self.relief.size
            and np.allclose(camera.intrinsics(size), self.relief.intrinsics)
        )

    def _blur_px(self, disparity: Tensor, camera: Camera, time: float, size: Size) -> Tensor:
        focus, thickness = self.plan.focus(camera, time)
        gap = sparing_subject(disparity - focus, thickness)
        if camera.bokeh is None:
            return gap.mul_(
                blur_px_per_disparity(self.plan.lens_of(camera), size) * self.plan.crop.scale
            )
        # The paper's K is in the photo's pixels, for disparity that runs from 0 to 1.
        magnification = camera.focal_length_px(size) / self.plan.source.focal_length_px(
            self.plan.photo_size
        )
        far, near = self.disparity_range
        return gap.mul_(camera.bokeh * magnification / (near - far) if near > far else 0)

"""From the light on the sensor to a finished picture: colour, exposure and noise."""

from dataclasses import replace

import cv2
import numpy as np
import torch
from torch import Tensor

from camerawork.camera.camera import Camera
from camerawork.camera.shot import DEFAULT_SHUTTER_S, Shot
from camerawork.media.colour_space import Pixels
from camerawork.media.picture import Picture
from camerawork.optics.colour import relighting
from camerawork.optics.sensor import Sensor, ToneCurve


def develop(
    light: Tensor, camera: Camera, shot: Shot, original: Picture, generator: torch.Generator
) -> Picture:
    """`light` is (3, H, W), or (4, H, W) multiplied by its alpha, in the original's primaries."""
    rgb, alpha = light[:3], None
    if original.alpha is not None:
        alpha = light[3].clamp(0, 1).cpu().numpy()
        rgb = rgb / light[3].clamp(min=1e-4)
    if camera.kelvin or camera.white_balance_k:
        to_srgb = original.space.srgb_from_rgb
        matrix = (
            np.linalg.inv(to_srgb) @ relighting(camera.kelvin, camera.white_balance_k) @ to_srgb
        )
        rgb = (rgb.new_tensor(matrix) @ rgb.flatten(1)).view(rgb.shape)
    if camera.shutter_s or camera.iso:
        sensor, curve, given = Sensor(), ToneCurve(), shot.given()
        shutter_s = given.get("source_shutter") or original.capture.shutter_s or DEFAULT_SHUTTER_S
        iso = given.get("source_iso") or original.capture.iso or sensor.base_iso
        rate = sensor.photon_rate(rgb if original.scene_linear else curve.undo(rgb), shutter_s, iso)
        rgb = sensor.expose(rate, camera.shutter_s or shutter_s, camera.iso or iso, generator)
        rgb = rgb if original.scene_linear else curve.apply(rgb)
    return replace(original, values=_interleaved(rgb), alpha=alpha, depth_m=None)


def _interleaved(planes: Tensor) -> Pixels:
    if planes.device.type == "cpu" and planes.is_contiguous():
        return cv2.merge(list(planes.numpy()))
    return planes.movedim(0, -1).contiguous().cpu().numpy()

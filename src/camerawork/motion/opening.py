"""The user's picture as a clip's opening frame. Imports no torch."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from camerawork.camera.camera import Size
from camerawork.camera.path import values_at
from camerawork.camera.shot import Shot, flag
from camerawork.errors import UserError
from camerawork.models.request import nearest_size
from camerawork.models.spec import ModelSpec
from camerawork.render import render_stream
from camerawork.stage.depth_options import DepthOptions
from camerawork.stage.request import SENSOR_SETTINGS, check_renderable

if TYPE_CHECKING:
    from PIL import Image

    from camerawork.media.picture import Picture


def open_picture(source: Any) -> "Picture":
    from camerawork.media.clips import open_clip

    clip = open_clip(source)
    if clip.count > 1:
        raise UserError(f"--image takes one picture, and {clip.name} has {clip.count}. Give one.")
    return next(iter(clip))


def check_from_picture(shot: Shot) -> None:
    check_renderable(shot)
    for name in shot.given().keys() & set(SENSOR_SETTINGS):
        raise UserError(f"With image=, control can't honour {flag(name)}. Use generate.")
    if shot.look_changes():
        raise UserError(
            "A model keeps a picture's blur, but can't be made to change it. With --image give one "
            "aperture and focus, or render the result."
        )


def size_for(picture: "Picture", spec: ModelSpec) -> Size:
    """The picture's shape at the model's area."""
    if spec.fixed_with_image and spec.image_pipeline:
        return spec.size
    scale = math.sqrt(math.prod(spec.size) / math.prod(picture.size))
    return nearest_size(spec, (round(picture.size[0] * scale), round(picture.size[1] * scale)))


def starts_at_source(shot: Shot) -> bool:
    return not any(values_at(shot, name, np.zeros(1))[0] for name in shot.moving())


def first_frame(
    picture: "Picture", shot: Shot, depths: DepthOptions, frames: int, size: Size
) -> "Image.Image":
    """Whatever `render` would refuse in the whole shot is refused here."""
    from PIL import Image

    options = {"frames": frames, "size": size, **depths.arguments()}
    stream = render_stream(picture, shot, **options)
    # A picture that was cut into layers is not quite the same when they are put back together.
    if shot.moving() and starts_at_source(shot):
        stream = render_stream(picture, shot.without_moves(), **options)
    return Image.fromarray(next(iter(stream)).picture.codes())

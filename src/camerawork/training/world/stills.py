"""The world as an ordinary data folder of base images, with captions and exact depth."""

import json
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import trange

from camerawork.camera.camera import Camera
from camerawork.errors import UserError
from camerawork.media.atomic import staged
from camerawork.training.world.captions import caption, draw_attributes
from camerawork.training.world.scene import Flight, Scene

_SIDE_PX = 384
"""Enough to crop from 24 to 70 mm."""


def write_stills(folder: Path, count: int) -> None:
    if folder.exists():
        raise UserError(f"{folder} exists. Choose another name.")
    with staged(folder) as scratch:
        scratch.mkdir()
        rows = [_write_still(scratch, number) for number in trange(count, desc="world", delay=1)]
        (scratch / "metadata.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))


def _write_still(folder: Path, number: int) -> dict[str, str]:
    rng = np.random.default_rng([3, number])
    attributes, camera, flight = draw_attributes(rng), Camera(24), Flight.draw(rng, 8)
    scene, place = Scene(attributes, rng), flight.places[rng.integers(8)]
    clip = scene.film([camera], camera, Flight(place[None], flight.scale), _SIDE_PX)
    image, depth = f"{number:05}.png", f"{number:05}_m.npy"
    Image.fromarray(clip.frames[0]).save(folder / image, compress_level=1)
    np.save(folder / depth, scene.depth_m(camera, camera, place, flight.scale).astype(np.float32))
    return {"file_name": image, "text": caption(attributes, rng), "depth_file_name": depth}

"""Masks parked on disk until their turn to be written."""

import tempfile
from collections.abc import Iterator

import numpy as np

from camerawork.media.picture import Picture


class MaskSpool:
    def __enter__(self) -> "MaskSpool":
        self.file, self.count = tempfile.TemporaryFile(), 0
        return self

    def __exit__(self, *_: object) -> None:
        self.file.close()

    def add(self, mask: Picture) -> None:
        self.width, self.count = mask.size[0], self.count + 1
        np.save(self.file, np.packbits(mask.values[..., 0] > 0, axis=1))

    def __iter__(self) -> Iterator[Picture]:
        self.file.seek(0)
        for _ in range(self.count):
            mask = np.unpackbits(np.load(self.file), axis=1, count=self.width) * np.uint8(255)
            yield Picture(mask[..., None].repeat(3, 2))

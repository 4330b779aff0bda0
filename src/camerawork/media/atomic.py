"""Writing that either finishes or leaves no trace."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """A scratch path of the same name, moved onto `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".camerawork-") as folder:
        scratch = Path(folder, path.name)
        yield scratch
        os.replace(scratch, path)

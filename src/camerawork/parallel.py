"""Independent pieces of work on all of a CPU's cores.

A tile or a frame is many small operations, which torch shares out badly and NumPy not at all.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

Item = TypeVar("Item")
Result = TypeVar("Result")
_MOST_WORKERS = 8
"""With more, they mostly wait for the interpreter."""
_MOST_PIXELS = 20_000_000
_STRIP_PIXELS = 500_000


def in_parallel(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    device: torch.device | None = None,
    most_at_once: int = _MOST_WORKERS,
) -> Iterator[Result]:
    """Like `map`, in order, and never far ahead of the reader."""
    threads = torch.get_num_threads()
    workers = min(threads, most_at_once, _MOST_WORKERS)
    if workers < 2 or (device and device.type != "cpu"):
        yield from map(work, items)
        return

    def take_a_share() -> None:
        # The first call fixes this thread's count from the process's, so it must come before ours.
        torch.get_num_threads()
        torch.set_num_threads(threads // workers)

    pool = ThreadPoolExecutor(workers, initializer=take_a_share)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
        # A worker's choice is also the default for threads that start later.
        torch.set_num_threads(threads)


def by_strips(
    work: Callable[[slice, slice], tuple[NDArray[Any], ...]], shape: tuple[int, ...], reach: int
) -> list[NDArray[Any]]:
    """The arrays that `work` makes for each strip of a picture, joined.

    It is given the rows to read, `reach` more on each side, and which of those are its own.
    A large photo then needs no whole-picture temporaries, which are slow to touch.
    """
    count = max(_STRIP_PIXELS // shape[1], 8 * reach, 1)

    def strip(top: int) -> tuple[NDArray[Any], ...]:
        above = min(top, reach)
        return work(slice(top - above, top + count + reach), slice(above, above + count))

    parts = in_parallel(strip, range(0, shape[0], count))
    return [np.concatenate(arrays) for arrays in zip(*parts, strict=True)]


def at_once(size: tuple[int, int]) -> int:
    """How many pictures of this size may be worked on together."""
    return _MOST_PIXELS // (size[0] * size[1])

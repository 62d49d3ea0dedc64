"""What the CPU's frame passes share: small planes resized row by row, inside one compiled loop on a few threads.

One fused loop reads and writes each pixel once. As separate OpenCV calls a pass takes eight times as long. Keep an
inner loop's arrays few and plainly indexed, or it is not vectorised and is five times slower.
"""

import functools
import threading
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import cv2
import numba
import numpy as np

from weather_i2i_ros.images.frame import Array

PIXELS_PER_THREAD, MAX_THREADS = 400_000, 4
MIN_ROOM = 0.4
"""Levels that a pixel at black or white still has to move in. It keeps a ratio finite, and is rounded away."""

# Parts of Numba signatures.
READ_ONLY_ROWS = "Array(uint8, 2, 'C', readonly=True)"
TAPS = "uint32[::1], float32[::1]"

_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}


def compiled(signature: str) -> Callable[[Any], Any]:
    """A decorator. The loop is compiled, or read from Numba's cache, at its first call."""

    def decorate(function: Any) -> Any:
        @functools.cache
        def loop() -> Any:
            try:
                return numba.njit(signature, cache=True, **_OPTIONS)(function)
            except (RuntimeError, OSError):  # A read-only system has nowhere to cache it.
                return numba.njit(signature, **_OPTIONS)(function)

        return lambda *arguments: loop()(*arguments)

    return decorate


def in_bands(work: Callable[[slice], None], height: int, width: int) -> None:
    """Calls `work` on bands of rows, side by side."""
    # Plain threads, not a pool: one would not survive the fork of a data loader.
    count = max(1, min(cv2.getNumThreads(), MAX_THREADS, height * width // PIXELS_PER_THREAD))
    first, *others = (slice(*bounds) for bounds in pairwise(height * index // count for index in range(count + 1)))
    threads = [threading.Thread(target=work, args=(part,)) for part in others]
    for thread in threads:
        thread.start()
    work(first)
    for thread in threads:
        thread.join()


@functools.lru_cache(64)
def taps(source: int, target: int) -> tuple[Array, Array]:
    """For bilinear resizing: each target pixel's first source pixel, and the weight of the next."""
    position = ((np.arange(target) + 0.5) * (source / target) - 0.5).clip(0, source - 1)
    first = position.astype(np.uint32)
    return first, (position - first).astype(np.float32)


@numba.njit(inline="always", **_OPTIONS)  # type: ignore[untyped-decorator]
def widen(
    planes: Array, row: int, row_weight: np.float32, columns: Array, column_weights: Array, wide: Array, held: Array
) -> np.float32:
    """Brings `row` of the planes and the next into `wide`, at the frame's width. Returns the weight of `wide[1]`.

    Row r is kept in `wide[r % 2]`, and `held` says which rows are there already.
    """
    last_row, last_column = planes.shape[1] - 1, np.uint32(planes.shape[2] - 1)
    for wanted in (np.int64(row), np.int64(row) + 1):
        if held[wanted % 2] != wanted:
            held[wanted % 2] = wanted
            for plane in range(len(planes)):
                line, target = planes[plane, min(wanted, last_row)], wide[wanted % 2, plane]
                for x in range(len(columns)):
                    left, right = line[columns[x]], line[min(columns[x] + np.uint32(1), last_column)]
                    target[x] = left + column_weights[x] * (right - left)
    return np.float32(1) - row_weight if row % 2 else row_weight

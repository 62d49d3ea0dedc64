"""The two passes over a full frame, on the CPU. `fields_torch` is their twin in PyTorch."""

import threading
from itertools import pairwise
from typing import Any

import cv2
import numba
import numpy as np

from weather_i2i_ros.images.frame import Array

PIXELS_PER_THREAD = 400_000

_F = np.float32


def reduce(pixels: Array, shape: tuple[int, int]) -> Array:
    """`pixels` at the network's size.

    Bilinear to twice that size and then a 2×2 mean: this reads 16 pixels for each result at a cost
    that does not grow with the frame, and TensorRT, which cannot antialias, can do the same.
    """
    height, width = shape
    double = cv2.resize(pixels, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(double, (width, height), interpolation=cv2.INTER_AREA)


def apply_fields(
    pixels: Array, gain: Array, bias: Array, reach: float = 1.0, strength: float = 1.0, weights: Array | None = None
) -> Array:
    """New H×W×3 uint8 pixels, moved towards `gain·pixels + bias`.

    The fields are (3, h, w) of any size, and a bias of 1 is full scale. A pixel stops, in all
    channels at once, when one has gone `reach` of its way to black or white. So nothing clips, a
    lamp keeps its hue, and `1 − reach` of a grey edge's contrast is left at the very ends of the range.
    `weights`, H×W uint8, scale each pixel's move: they give an occluder its sharp outline.
    """
    height, width = pixels.shape[:2]
    fields = np.ascontiguousarray(np.concatenate([gain - 1, 255 * bias]), _F)
    source, result = np.ascontiguousarray(pixels).reshape(height, -1), np.empty((height, 3 * width), np.uint8)
    rows, columns = _taps(fields.shape[1], height), _taps(fields.shape[2], width)

    shares = np.full((1, width), 255, np.uint8) if weights is None else weights

    def band(top: int, bottom: int) -> None:
        part = slice(top, bottom)
        own = shares if weights is None else shares[part]
        _apply(source[part], fields, rows[0][part], rows[1][part], *columns, reach, strength / 255, own, result[part])

    # Plain threads, not a pool: one would not survive the fork of a data loader.
    count = max(1, min(cv2.getNumThreads(), 4, height * width // PIXELS_PER_THREAD))
    first, *others = pairwise(height * index // count for index in range(count + 1))
    threads = [threading.Thread(target=band, args=bounds) for bounds in others]
    for thread in threads:
        thread.start()
    band(*first)
    for thread in threads:
        thread.join()
    return result.reshape(height, width, 3)


def _taps(source: int, target: int) -> tuple[Array, Array]:
    """For bilinear resizing: each target pixel's first source pixel, and the weight of the next."""
    position = ((np.arange(target) + 0.5) * (source / target) - 0.5).clip(0, source - 1)
    first = position.astype(np.uint32)
    return first, (position - first).astype(_F)


def _compiled(function: Any) -> Any:
    signature = (
        "void(Array(uint8, 2, 'C', readonly=True), float32[:, :, ::1], uint32[::1], float32[::1],"
        " uint32[::1], float32[::1], float32, float32, uint8[:, ::1], uint8[:, ::1])"
    )
    options: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}
    try:
        return numba.njit(signature, cache=True, **options)(function)
    except (RuntimeError, OSError):  # A read-only system has nowhere to cache it.
        return numba.njit(signature, **options)(function)


@_compiled
def _apply(
    source: Array,
    fields: Array,
    rows: Array,
    row_weights: Array,
    columns: Array,
    column_weights: Array,
    reach: np.float32,
    strength: np.float32,
    weights: Array,
    result: Array,
) -> None:
    # One fused loop reads and writes each pixel once. As separate OpenCV calls it takes eight times as long.
    # Keep the inner loop's arrays few and plainly indexed, or it is not vectorised and is five times slower.
    width, last_row, last_column = len(columns), fields.shape[1] - 1, np.uint32(fields.shape[2] - 1)
    wide = np.empty((2, 6, width), _F)  # Field rows at the frame's width; row r is kept in slot r % 2.
    held = np.full(2, -1)
    for y in range(len(rows)):
        for row in (np.int64(rows[y]), np.int64(rows[y]) + 1):
            if held[row % 2] != row:
                held[row % 2] = row
                for plane in range(6):
                    line, target = fields[plane, min(row, last_row)], wide[row % 2, plane]
                    for x in range(width):
                        left, right = line[columns[x]], line[min(columns[x] + np.uint32(1), last_column)]
                        target[x] = left + column_weights[x] * (right - left)
        odd = _F(1) - row_weights[y] if rows[y] % 2 else row_weights[y]
        even, pixels, shares, out = _F(1) - odd, source[y], weights[min(y, len(weights) - 1)], result[y]
        for x in range(width):
            a, b, c = _F(pixels[3 * x]), _F(pixels[3 * x + 1]), _F(pixels[3 * x + 2])
            move_a = even * (wide[0, 0, x] * a + wide[0, 3, x]) + odd * (wide[1, 0, x] * a + wide[1, 3, x])
            move_b = even * (wide[0, 1, x] * b + wide[0, 4, x]) + odd * (wide[1, 1, x] * b + wide[1, 4, x])
            move_c = even * (wide[0, 2, x] * c + wide[0, 5, x]) + odd * (wide[1, 2, x] * c + wide[1, 5, x])
            used = max(
                abs(move_a) / (_F(255.4) - a if move_a > 0 else a + _F(0.4)),
                abs(move_b) / (_F(255.4) - b if move_b > 0 else b + _F(0.4)),
                abs(move_c) / (_F(255.4) - c if move_c > 0 else c + _F(0.4)),
            )
            share = _F(shares[x]) * strength * reach / max(used, reach)
            out[3 * x] = np.uint8(np.int32(a + share * move_a + _F(0.5)))
            out[3 * x + 1] = np.uint8(np.int32(b + share * move_b + _F(0.5)))
            out[3 * x + 2] = np.uint8(np.int32(c + share * move_c + _F(0.5)))

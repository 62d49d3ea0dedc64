"""Drop-shaped blobs on the lens, for raindrops and dirt."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.inference.fused_loop import compiled
from weather_i2i_ros.occlusions.blur import REFERENCE_WIDTH

_WINDOW = 1.3  # In radii: as far as a bent outline reaches.
_PHASE = 40  # Makes a phase of any angle from another small noise value.


class Blobs(NamedTuple):
    """N blobs."""

    x: Array
    """In frame widths, as `y` is in frame heights."""
    y: Array
    radius: Array
    """In pixels of a frame 512 wide."""
    elongation: Array
    """0 is round; 1 is a tear twice as tall as it is wide."""
    noise: Array
    """(3, N) amounts by which the outline is bent."""


class Pixels(NamedTuple):
    """The pixels that blobs touch, as flat lists."""

    blob: Tensor
    flat_index: Tensor
    """Row times width, plus column."""
    x: Tensor
    """From −1 to 1 across the blob, as `y` is down it."""
    y: Tensor
    distance: Tensor
    """0 at the centre and 1 on the outline."""
    coverage: Tensor


def rasterise(blobs: Blobs, shape: tuple[int, int], like: Tensor) -> Pixels:
    """Work is done in a window around each blob, so the cost follows their area and not the frame's."""
    height, width = shape
    radii = np.maximum(blobs.radius * width / REFERENCE_WIDTH, 1e-3)
    table = np.stack([blobs.x * width, blobs.y * height, radii, blobs.elongation, *blobs.noise], 1)
    wide, tall = 2 * _WINDOW * radii + 4, 2 * _WINDOW * radii * (1 + blobs.elongation) + 4
    room = math.ceil(np.minimum(wide, width) @ np.minimum(tall, height))
    indices, values = np.empty((2, room), np.int64), np.empty((4, room), np.float32)
    count = _rasterise(table, height, width, indices, values)
    blob, flat_index = torch.from_numpy(indices[:, :count]).to(like.device)
    return Pixels(blob, flat_index, *torch.from_numpy(values[:, :count]).to(like))


@compiled("int64(float64[:, ::1], int64, int64, int64[:, ::1], float32[:, ::1])")
def _rasterise(table: Array, height: int, width: int, indices: Array, values: Array) -> int:
    """Fills in the fields of `Pixels`, and returns their length."""
    count = 0
    for blob in range(len(table)):
        x0, y0, radius, elongation, a, b, c = table[blob]
        wide, tall = _WINDOW * radius + 1, _WINDOW * radius * (1 + elongation) + 1
        sin_b, cos_b, sin_c, cos_c = np.sin(_PHASE * b), np.cos(_PHASE * b), np.sin(_PHASE * c), np.cos(_PHASE * c)
        furthest = ((1 + 0.5 / radius) / (1 - abs(a) - abs(b))) ** 2
        for row in range(max(0, int(y0 - tall)), min(height, int(y0 + tall) + 1)):
            y = (row + 0.5 - y0) / (radius * (1 + elongation))
            per_column = 1 / (radius * (1 + 0.4 * np.tanh(elongation * y)))  # Narrow above, full below.
            for column in range(max(0, int(x0 - wide)), min(width, int(x0 + wide) + 1)):
                x = (column + 0.5 - x0) * per_column
                if x * x + y * y > furthest:
                    continue
                length = np.sqrt(x * x + y * y) + 1e-9
                cos, sin = x / length, y / length
                # The outline is bent by sines of twice and three times the angle.
                twice = 2 * sin * cos * cos_b + (cos * cos - sin * sin) * sin_b
                thrice = sin * (3 - 4 * sin * sin) * cos_c + cos * (4 * cos * cos - 3) * sin_c
                distance = length * (1 + a * twice + b * thrice)
                coverage = min((1 - distance) * radius + 0.5, 1) * min(2 * radius, 1)
                if coverage > 0:
                    indices[0, count], indices[1, count] = blob, row * width + column
                    values[0, count], values[1, count], values[2, count], values[3, count] = x, y, distance, coverage
                    count += 1
    return count


def splat(indices: Tensor, values: Tensor, shape: tuple[int, int]) -> Tensor:
    """(C, P) values summed into (C, h, w) planes."""
    return values.new_zeros(len(values), shape[0] * shape[1]).index_add_(1, indices, values).view(-1, *shape)


def slots(count: float, shape: tuple[int, int], chance: float) -> Array:
    """Numbers for about `count` blobs on a 16:9 frame. More of them keeps the first ones where they are."""
    return np.arange(int(count * min(shape[0] / shape[1], 4) * 16 / 9 + chance))

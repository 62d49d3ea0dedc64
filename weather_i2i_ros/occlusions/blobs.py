"""Drop-shaped blobs on the lens, for raindrops and dirt."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.occlusions.cover import REFERENCE_WIDTH

_WINDOW = 1.3  # In radii: as far as a bent outline reaches.
_PHASE = 40  # Makes a phase of any angle from another small noise value.


class Blobs(NamedTuple):
    """N blobs of about one size."""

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
    wide = min(math.ceil(_WINDOW * radii.max(initial=0) + 1), 2 * width)
    tall = min(math.ceil(_WINDOW * (radii * (1 + blobs.elongation)).max(initial=0) + 1), 2 * height)
    table = np.stack([blobs.x * width, blobs.y * height, radii, blobs.elongation, *blobs.noise])
    x0, y0, radius, elongation, a, b, c = like.new_tensor(table)[..., None, None]
    columns = x0.floor() + torch.arange(-wide, wide + 1, device=like.device)
    rows = y0.floor() + torch.arange(-tall, tall + 1, device=like.device)[:, None]
    y = (rows + 0.5 - y0) / (radius * (1 + elongation))
    x = (columns + 0.5 - x0) / radius / (1 + 0.4 * torch.tanh(elongation * y))  # Narrow above, full below.
    angle = torch.atan2(y, x)
    distance = torch.hypot(x, y) * (1 + a * torch.sin(2 * angle + _PHASE * b) + b * torch.sin(3 * angle + _PHASE * c))
    coverage = ((1 - distance) * radius + 0.5).clamp(0, 1) * (2 * radius).clamp(max=1)
    coverage = coverage * ((columns >= 0) & (columns < width)) * ((rows >= 0) & (rows < height))
    chosen = coverage.flatten().nonzero()[:, 0]
    values = (part.expand_as(coverage).flatten()[chosen] for part in (x, y, distance, coverage))
    indices = (rows * width + columns).flatten()[chosen].long()
    return Pixels(chosen // ((2 * wide + 1) * (2 * tall + 1)), indices, *values)


def splat(indices: Tensor, values: Tensor, shape: tuple[int, int]) -> Tensor:
    """(C, P) values summed into (C, h, w) planes."""
    return values.new_zeros(len(values), shape[0] * shape[1]).index_add_(1, indices, values).view(-1, *shape)


def slots(count: float, shape: tuple[int, int], chance: float) -> Array:
    """Numbers for about `count` blobs on a 16:9 frame. More of them keeps the first ones where they are."""
    return np.arange(int(count * min(shape[0] / shape[1], 4) * 16 / 9 + chance))

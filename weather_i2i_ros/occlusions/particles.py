"""Drops and flakes in the air before the camera, drawn as the streaks that they leave during an exposure."""

import functools
from typing import NamedTuple

import numpy as np

from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.inference.fused_loop import compiled, in_bands

_F = np.float32
NEAREST_M = 0.3
_APERTURE_M = 0.0012  # Its radius. The lens is focused far away, so each particle is blurred by this much.
_MARGIN = 0.1  # In frame heights: how far outside the frame a streak's middle may be.
_HALF_VIEW = 0.6  # Particles fill a box that a lens of 60° just sees the far end of. A wider lens stretches it.


class Shower(NamedTuple):
    """Lengths are in metres and times in seconds."""

    number: float
    """Of particles in the box."""
    reach: float
    """The box's length. What falls beyond it is only a veil."""
    radii: tuple[float, float]
    fall: tuple[float, float]
    """The speeds of the smallest and the largest."""
    flutter: float
    wind: float
    """Towards the right."""
    speed: float
    """The camera's, forwards."""
    exposure: float
    opacity: float
    """A factor on each particle's, where one stands for several."""


def draw(shower: Shower, key: int, seconds: float, shape: tuple[int, int], horizon: float, focal: float) -> Array:
    """H×W uint8 opacity. `horizon` and `focal` are in frame heights. More particles keep the first where they are."""
    height, width = shape
    focal, reach = focal * height, shower.reach
    count = int(shower.number)
    across, down, ahead, size, drift, phase = _particles(key, 1 << count.bit_length())[:, :count]
    # Each leaves the box at one side and comes back at the other, so its place needs only the time.
    box_width = reach * max(2 * _HALF_VIEW, width / focal)
    box_height = reach * max(_HALF_VIEW, height / focal)
    sideways = shower.wind + 0.5 * (drift - 0.5)
    falling = shower.fall[0] + (shower.fall[1] - shower.fall[0]) * size
    nearing = shower.speed + 0.5 * (phase - 0.5)
    sway = shower.flutter * np.sin((2 * np.pi * _fraction(seconds * (0.4 + drift) + phase)).astype(_F))
    x = (_fraction(across + (seconds * sideways + sway) / box_width) - 0.5) * box_width
    y = (_fraction(down + seconds * falling / box_height) - 0.5) * box_height
    z = NEAREST_M + _fraction(ahead - seconds * nearing / reach) * (reach - NEAREST_M)

    scale = focal / z
    seen = np.flatnonzero((abs(x * scale) < width / 2 + _MARGIN * height) & (abs(y * scale) < (0.5 + _MARGIN) * height))
    table = np.stack([part[seen] for part in (x, y, z, scale, size, sideways, falling, nearing)], dtype=_F)
    x, y, z, scale, size, sideways, falling, nearing = table
    column, row = width / 2 + x * scale, height / 2 + y * scale
    approach = shower.exposure * nearing / z
    run = scale * shower.exposure * sideways + (column - width / 2) * approach
    drop = scale * shower.exposure * falling + (row - horizon * height) * approach
    radius = (shower.radii[0] + (shower.radii[1] - shower.radii[0]) * size**3) * scale  # Most are small.
    blurred = np.sqrt(radius**2 + (_APERTURE_M * scale) ** 2 + 1)
    # Blur and motion spread a particle's shadow, and far ones fade in.
    opacity = shower.opacity * radius**2 / (blurred * (blurred + 0.5 * np.sqrt(run**2 + drop**2)))
    opacity = np.minimum(opacity, 0.9) * np.minimum(1, 5 * (1 - z / reach))
    streaks = np.stack([column - run / 2, row - drop / 2, run, drop, blurred, opacity], 1, dtype=_F)
    plane = np.zeros(shape, np.uint8)
    in_bands(lambda part: _draw(streaks, part.start, part.stop, plane), height, width)
    return plane


@functools.lru_cache(8)
def _particles(key: int, count: int) -> Array:
    """(6, count) numbers from 0 to 1."""
    return np.random.default_rng(key).random((count, 6)).T.copy()


def _fraction(values: Array) -> Array:
    return np.asarray(values - np.floor(values))


@compiled("void(float32[:, ::1], int64, int64, uint8[:, ::1])")
def _draw(streaks: Array, top: int, bottom: int, plane: Array) -> None:
    """Soft lines with round ends, in the rows from `top` to `bottom`."""
    one = _F(1)
    for index in range(len(streaks)):
        x0, y0, run, drop, radius, opacity = streaks[index]
        per_length, per_radius = one / (run * run + drop * drop + _F(1e-6)), one / (radius * radius)
        left, right = x0 + min(run, _F(0)) - radius, x0 + max(run, _F(0)) + radius
        slope = run / drop if abs(drop) > 1e-2 else _F(0)
        half = radius * np.sqrt(one + slope * slope) if abs(drop) > 1e-2 else right - left
        first, last = y0 + min(drop, _F(0)) - radius, y0 + max(drop, _F(0)) + radius
        for row in range(max(top, int(first + _F(0.5))), min(bottom, int(last + _F(0.5)))):
            y = _F(row) + _F(0.5) - y0
            middle = x0 + slope * y
            start, stop = int(max(left, middle - half) + _F(0.5)), int(min(right, middle + half) + _F(0.5))
            column = max(0, start)
            while column < min(plane.shape[1], stop):  # Runs are too short to repay a vectorised loop.
                x = _F(column) + _F(0.5) - x0
                along = min(max((x * run + y * drop) * per_length, _F(0)), one)
                off_x, off_y = x - along * run, y - along * drop
                share = opacity * max(one - (off_x * off_x + off_y * off_y) * per_radius, _F(0))
                before = _F(plane[np.uint32(row), np.uint32(column)])
                plane[np.uint32(row), np.uint32(column)] = np.uint8(before + share * (_F(255) - before) + _F(0.5))
                column += 1

"""Glare: a low sun or oncoming headlights, scattered by the windscreen and the lens.

The veil falls with the square of the angle from its source, as in the Stiles–Holladay law.
"""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor

from weather_i2i_ros.occlusions.blur import resized
from weather_i2i_ros.occlusions.cover import Cover, Occluder, View, colour_of
from weather_i2i_ros.occlusions.light import glow, night
from weather_i2i_ros.settings import require, require_one_of, require_within

SOURCES = "auto", "sun", "headlights"
PASSING_S = 6.0  # From when a car's lights appear until it has gone by. Two are always on their way.
_TEN_DEGREES = 0.153  # In frame widths, through a lens of 60°.
_SUN, _HEADLIGHTS = [1.0, 0.93, 0.8], [0.93, 0.96, 1.0]
_HEADLIGHT_SHARE = 0.12  # Of the sun's veil, for each lamp at its brightest.
_BLOOM = 1.5  # How much of the frame's own lamps is scattered, for each unit of `veil`.
_WHITE = 1.25  # The veil's core is beyond white, so that it burns out in every channel.
_RAYS = 96
_WIDTH = 256  # A veil has little detail.


class _Source(NamedTuple):
    x: float
    """In frame widths, as `y` is in frame heights."""
    y: float
    power: float


@dataclass(frozen=True)
class Glare(Occluder):
    BY_SEVERITY: ClassVar = {"veil": (0, 0.04, 0.1, 0.22, 0.45, 0.9)}
    MOVES: ClassVar = True
    LINEAR: ClassVar = True

    veil: float = 0.22
    source: str = "auto"
    position: list[float] | None = None
    rays: float = 0.3
    colour: list[float] | None = None

    def __post_init__(self) -> None:
        require_within(self, veil=(0, 10), position=(-1, 2), rays=(0, 1), colour=(0, 1))
        require_one_of("source", self.source, SOURCES)
        require(self.position is None or len(self.position) == 2, "position needs two values, across and down")
        require(self.colour is None or len(self.colour) == 3, "colour needs red, green and blue")

    def amount(self) -> tuple[float, str]:
        return 100 * self.veil, "% veil at 10°"

    def cover(self, scene: Tensor, view: View) -> Cover:
        dark = scene.new_tensor(float(self.source == "headlights"))
        if self.source == "auto":  # One fades into the other at dusk.
            dark = (3 * night(scene) - 1).clamp(0, 1)
        light = scene.new_zeros(3, *view.within(_WIDTH))
        for share, colour, sources in ((1 - dark, _SUN, self._sun), (dark, _HEADLIGHTS, self._headlights)):
            if share:
                tint = colour_of(self.colour or colour, scene).square()
                light = light + share * tint * self._scattered(sources(view), view).to(scene)
        if view.lamps:
            light = light + resized(_BLOOM * glow(view.lamps.light), view.within(_WIDTH))
        # A sensor's response flattens towards white, so a strong veil hides the scene rather than adds to it.
        brightest = light.amax(0, keepdim=True) + 1e-9
        return Cover(1 - torch.exp((-self.veil / _WHITE * brightest).clamp(min=-30)), light * (_WHITE / brightest))

    def lit(self, cover: Cover, scene: Tensor, view: View) -> Cover:
        return cover

    def _sun(self, view: View) -> list[_Source]:
        """It wanders a little, as the road bends and rises."""
        across, up, phase = np.random.default_rng(view.key).random(3)
        if self.position:
            return [_Source(self.position[0], self.position[1], 1)]
        turn = 2 * math.pi * (view.seconds / 40 + phase)
        horizon = view.lens[0] if view.lens else 0.5
        return [
            _Source(
                0.25 + 0.5 * across + 0.08 * math.sin(turn), horizon - 0.15 - 0.2 * up + 0.01 * math.sin(3 * turn), 1
            )
        ]

    def _headlights(self, view: View) -> list[_Source]:
        """Cars in the lane to the left, which brighten as they come and fade as their beams pass the camera."""
        if self.position:
            x, y = self.position
            return [_Source(x + side, y, _HEADLIGHT_SHARE) for side in (-0.025, 0.025)]
        phase, sources = np.random.default_rng(view.key).random(), []
        horizon, focal = view.lens or (0.5, 0.866 * view.shape[1] / view.shape[0])
        for car in (0, 0.5):
            gone = (view.seconds / PASSING_S + phase + car) % 1
            scale = focal / (70 - 62 * gone)  # Frame heights for each metre.
            power = _HEADLIGHT_SHARE * math.sin(math.pi * gone**1.5) ** 2
            across = scale * view.shape[0] / view.shape[1]
            sources += [_Source(0.5 - metres * across, horizon + 0.7 * scale, power) for metres in (2.6, 4.0)]
        return sources

    def _scattered(self, sources: list[_Source], view: View) -> Tensor:
        """(h, w) light, which is 1 at ten degrees from a source of power 1."""
        height, width = view.within(_WIDTH)
        columns, rows = ((torch.arange(size) + 0.5) / size for size in (width, height))
        streaks = torch.from_numpy(np.random.default_rng(view.key).standard_normal(_RAYS).astype(np.float32)).tanh()
        # Scratches are fixed in the glass, so every source has the same rays, alike on opposite sides.
        pattern = 1 + self.rays * resized(torch.cat([streaks, streaks[:1]])[None, None], (1, 16 * _RAYS))[0, 0]
        total = torch.zeros(height, width)
        for source in sources:
            x, y = columns - source.x, (rows - source.y)[:, None] * (height / width)
            # Not quite the angle, but it rises with it and needs no arc tangent.
            slant = x * y.sign() / (x.abs() + (y.abs() + 1e-6))
            rays = pattern.index_select(0, ((slant + 1) * (8 * _RAYS - 0.5)).int().flatten()).view(height, width)
            total.addcdiv_(rays, x.square() + (y.square() + 2e-5), value=source.power * _TEN_DEGREES**2)
        return total

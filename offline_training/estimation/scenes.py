"""The clear frames as scenes to render on, made to look like the scenes behind the real occlusion.

An estimator takes any difference between the two sides for the occlusion's doing. In `train` they are two domains.
"""

import logging
import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator as Rng

from offline_training.engine.frames import Frames
from weather_i2i_ros.images.frame import Array, at_width

logger = logging.getLogger(__name__)

BRIGHT = 90  # This percentile of a frame's levels follows the light, and hardly the occlusion.
DARKER = 0.65  # Below this share of the clear frames' bright level, the scenes are relit.
GREY = 0.015  # The mean gap between channels, as a share of the level, that compression alone may leave.
LIGHT_GRID, LIGHT_SIGMA = (32, 18), 2.5  # Too coarse to hold a drop or a splash.
LAMP_LEVELS = 170, 240  # Between these levels, a pixel of a dark frame goes from a surface to a lamp.
_BLACK = 2.0
_SHUFFLE = 7919  # A prime step through the clear frames, so that successive ones are not neighbours.


class Scenes:
    def __init__(self, clear: Frames, occluded: Sequence[Array]) -> None:
        self._clear, self._occluded = clear, occluded
        sides = [np.stack([_thumbnail(rgb) for rgb in frames]) for frames in (clear.rgb, occluded)]
        clear_level, occluded_level = (np.median(np.percentile(side, BRIGHT, (1, 2, 3))) for side in sides)
        self.darker = bool(occluded_level < DARKER * clear_level)
        """Whether scenes are relit as the occluded frames are."""
        self.grey = any(np.ptp(side, axis=3).mean() < GREY * side.mean() for side in sides)
        """Whether a side has no colour, so that both must be read without it."""
        if self.darker:
            logger.warning(
                "the occluded frames are much darker than the clear ones, so the estimate will be rough; "
                "clear frames from the same time of day give a better one"
            )
        self.width = clear.rgb[0].shape[1]
        self.aspect = float(np.median([len(rgb) / rgb.shape[1] for rgb in clear.rgb]))

    def __len__(self) -> int:
        return len(self._clear.rgb)

    def whole(self, turn: int, rng: Rng, width: int | None = None) -> tuple[Array, Array | None]:
        """A clear frame and its depth. Successive turns go through them all."""
        number = turn * _SHUFFLE % len(self)
        rgb = self._clear.rgb[number]
        scene = self._relit(at_width(rgb, width, enlarge=True) if width else rgb, rng)
        return scene, self._clear.maps[number] if self._clear.maps else None

    def varied(self, rng: Rng, size: tuple[int, int]) -> tuple[Array, Array | None]:
        """Any clear frame and its depth, changed enough that a few dozen cannot be learnt by heart."""
        number, zoom = rng.integers(len(self)), rng.uniform(0.55, 1)
        rgb, step = self._clear.rgb[number], rng.choice([1, -1])
        tall, wide = (math.ceil(side * zoom) for side in rgb.shape[:2])
        top, left = rng.integers(len(rgb) - tall + 1), rng.integers(rgb.shape[1] - wide + 1)
        part = np.s_[top : top + tall, left : left + wide]
        scene = self._relit(cv2.resize(rgb[part], size, interpolation=cv2.INTER_LINEAR), rng)
        gamma, gains = np.exp(rng.normal(0, 0.15)), np.exp(rng.normal(0, 0.1) + rng.normal(0, 0.04, 3))
        levels = (255 * gains * np.linspace(0, 1, 256)[:, None, None] ** gamma).clip(0, 255).round().astype(np.uint8)
        scene = cv2.LUT(scene if step == 1 else cv2.flip(scene, 1), levels)
        return scene, self._clear.maps[number][part][:, ::step].copy() if self._clear.maps else None

    def _relit(self, scene: Array, rng: Rng) -> Array:
        """With the broad light and the lamps of one of the occluded frames."""
        if not self.darker:
            return scene
        size = scene.shape[1], len(scene)
        dark = cv2.resize(self._occluded[int(rng.integers(len(self._occluded)))], size)
        gain = cv2.resize(_light(dark) / _light(scene), size)
        relit = cv2.multiply(scene, gain, dtype=cv2.CV_8U).clip(max=LAMP_LEVELS[0])
        lamps = np.interp(np.arange(256), LAMP_LEVELS, (0, 255)).astype(np.uint8)
        share = cv2.cvtColor(cv2.LUT(cv2.cvtColor(dark, cv2.COLOR_RGB2GRAY), lamps), cv2.COLOR_GRAY2RGB)
        return cv2.max(relit, cv2.multiply(dark, share, scale=1 / 255))


def _thumbnail(rgb: Array) -> Array:
    sampled = cv2.resize(rgb, (4 * LIGHT_GRID[0], 4 * LIGHT_GRID[1]))
    return cv2.resize(sampled.astype(np.float32), LIGHT_GRID, interpolation=cv2.INTER_AREA)


def _light(rgb: Array) -> Array:
    """A geometric mean, which a lamp hardly raises."""
    return np.exp(cv2.GaussianBlur(np.log(_thumbnail(rgb) + _BLACK), (0, 0), LIGHT_SIGMA))

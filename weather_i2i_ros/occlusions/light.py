"""Linear light, and the light of lamps that the camera clipped.

Light is taken as the square of a level. That is close to BT.709's curve, and costs a frame pass almost nothing.
"""

import functools
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.inference.fields_torch import resize
from weather_i2i_ros.occlusions.blur import blurred, defocus, resized

SCENE_SHAPE = 72, 128  # All that any occluder needs to see of the frame.
DAYLIGHT_LEVEL = 0.42
CLIPPING = 0.8, 0.98  # Between these levels of its brightest channel, a pixel goes from a surface to a lamp.
LAMP_GAIN = 40.0  # How many times brighter than white a lamp is at night.
_NIGHT = 0.22, 0.36  # Between these mean levels of the frame, or of its sky, night turns to day.
_LAMP_SHARE = 0.02  # Where much more of the frame is clipped, it is sky or a tunnel's mouth.
_SAMPLED = 4  # Lamps are sought on a grid this much finer than the scene, or small ones would flicker as they move.
_SAMPLED_SHAPE = _SAMPLED * SCENE_SHAPE[0], _SAMPLED * SCENE_SHAPE[1]
_BLOOM_SIGMA = 6.0
_SURFACE_SIGMA, _SURFACE_SHARE = 12.0, 0.17  # A clipped patch this large may be a lit surface, and counts for half.
# The sigma and weight of each Gaussian in a halo. Together they fall about as an inverse square.
_HALO_CORE, _HALO_SKIRTS = (5.0, 0.15), ((13.0, 0.15), (34.0, 0.13), (100.0, 0.09))


class Lamps(NamedTuple):
    light: Tensor
    """(3, h, w) linear light that the frame lacks, at any size."""
    gain: Tensor
    """How many times brighter than it looks a fully clipped pixel is, less 1."""


def daylight(scene: Tensor) -> Tensor:
    """The frame's level as a share of a day's, up to 1."""
    return (scene.mean() / DAYLIGHT_LEVEL).clamp(max=1)


def night(scene: Tensor) -> Tensor:
    """From 0 by day to 1 at night."""
    level = torch.maximum(scene.mean(), scene[:, : scene.shape[1] // 3].mean())
    return ((_NIGHT[1] - level) / (_NIGHT[1] - _NIGHT[0])).clamp(0, 1)


def clipped(levels: Tensor) -> Tensor:
    """(1, H, W) from 0 to 1: how surely each pixel of (3, H, W) levels is brighter than it looks."""
    return ((levels.amax(0, keepdim=True) - CLIPPING[0]) / (CLIPPING[1] - CLIPPING[0])).clamp(0, 1).square()


def glow(light: Tensor) -> Tensor:
    """The halos that (3, h, w) light makes when it is scattered."""
    skirts = blurred(functional.avg_pool2d(light, 2, ceil_mode=True), _HALO_SKIRTS)
    return _HALO_CORE[1] * defocus(light, _HALO_CORE[0]) + resized(skirts, light.shape[1:])


def look_at(image: Tensor) -> tuple[Tensor, Lamps | None]:
    """The reduced scene of (3, H, W) levels from 0 to 1, and its lamps unless it is day."""
    sampled = resize(image[None], _SAMPLED_SHAPE)[0]
    scene = functional.avg_pool2d(sampled, _SAMPLED)
    return scene, _lamps(scene, functional.avg_pool2d(clipped(sampled), _SAMPLED)) if night(scene) else None


_CLIPPED_LEVELS = (255 * clipped(torch.arange(256)[None] / 255)[0]).round().byte().numpy()


def look_at_pixels(pixels: Array, bgr: bool, find_lamps: bool) -> tuple[Tensor, Lamps | None]:
    """`look_at` for H×W×3 uint8."""

    def pooled(image: Array) -> Array:  # OpenCV halves far more quickly than it quarters.
        return cv2.resize(cv2.resize(image, None, fx=0.5, fy=0.5).astype(np.float32), SCENE_SHAPE[::-1]) / 255

    sampled = cv2.resize(pixels, _SAMPLED_SHAPE[::-1])
    scene = torch.from_numpy(np.stack(cv2.split(pooled(sampled))[:: -1 if bgr else 1]))
    if not (find_lamps and night(scene)):
        return scene, None
    shares = cv2.LUT(functools.reduce(cv2.max, cv2.split(sampled)), _CLIPPED_LEVELS)
    return scene, _lamps(scene, torch.from_numpy(pooled(shares))[None])


def _lamps(scene: Tensor, shares: Tensor) -> Lamps:
    gain = LAMP_GAIN * night(scene) / (1 + (shares.mean() / _LAMP_SHARE).square())
    # A lamp's core is burnt to white. Its colour survives in the bloom around it.
    around = defocus(scene, _BLOOM_SIGMA) + 1e-2
    colour = (around / around.amax(0, keepdim=True)) ** 3
    return Lamps(gain * shares / (1 + defocus(shares, _SURFACE_SIGMA) / _SURFACE_SHARE) * colour, gain)

"""What lies between a scene and the sensor, by the renderers that `occlude` uses, with their settings drawn by lot."""

import math
from typing import Any

import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from offline_training.methods.simulation.scenes import Scene, clouds
from weather_i2i_ros.inference.fields_torch import resize
from weather_i2i_ros.occlusions.cover import Occluder, View
from weather_i2i_ros.occlusions.fog import Atmosphere, Fog
from weather_i2i_ros.occlusions.glare import Glare
from weather_i2i_ros.occlusions.light import CLIPPING, SCENE_SHAPE, Lamps, glow
from weather_i2i_ros.occlusions.precipitation import Rain, Snow
from weather_i2i_ros.occlusions.rendering import render

_HEADROOM = CLIPPING[0]  # Surfaces are rendered this much darker, so that only lamps are taken for lamps.


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def fog(_rng: Generator, airlight: float) -> Atmosphere:
    return Fog(airlight=[_HEADROOM * airlight])


def rain(rng: Generator, airlight: float) -> Atmosphere:
    shower = _shower(rng, scales=(0.7, 2), exposures=(0.003, 0.02))
    return Rain(airlight=[_HEADROOM * airlight], rate=log_uniform(rng, 2, 200), **shower)


def snow(rng: Generator, airlight: float) -> Atmosphere:
    shower = _shower(rng, scales=(0.6, 1.8), exposures=(0.001, 0.015))
    return Snow(airlight=[_HEADROOM * airlight], beta=log_uniform(rng, 0.0005, 0.025), **shower)


def _shower(rng: Generator, scales: tuple[float, float], exposures: tuple[float, float]) -> dict[str, Any]:
    return {
        "scale": rng.uniform(*scales),
        "exposure": log_uniform(rng, *exposures),
        "wind": rng.uniform(-3, 3),
        "speed": 8 * rng.random() ** 2,
    }


def optical_depth(scene: Scene, rng: Generator, extinctions: tuple[float, float], nearby: float) -> Tensor:
    """(H, W), of patchy air. `extinctions` bound it per metre; up to `nearby` of the light is lost at any distance."""
    extinction = log_uniform(rng, *extinctions) * torch.exp(0.2 * clouds(rng, scene.shape, 3))
    clear_air_m = rng.uniform(0, 14) * (rng.random() < 0.5)
    left = (1 - nearby * rng.random() ** 3) * (1 - scene.sky.square()) + 1e-6
    return extinction * (scene.depth - clear_air_m).clamp(min=0) - left.log()


def through_air(image: Tensor, lamps: Tensor, air: Atmosphere, optical_depth: Tensor, rng: Generator) -> Tensor:
    """`lamps` are levels to add. The veil follows `optical_depth`, so `air` sets only its light and what falls."""
    lit = (_HEADROOM * image.clamp(0, 1) + lamps).clamp(max=1)
    view = _view(lit, rng)._replace(
        depth=optical_depth / air.extinction(), lamps=_hidden(lamps, log_uniform(rng, 2, 20))
    )
    return render(lit, air, view)[0] / _HEADROOM


def in_clear_air(image: Tensor, lamps: Tensor, bloom: float) -> Tensor:
    """With `lamps` added, each in the halo that the lens gives it."""
    halos = resize(glow(_hidden(lamps, bloom).light)[None], image.shape[1:])[0]
    return ((image + lamps).square() + halos).sqrt()


def dazzled(image: Tensor, rng: Generator) -> Tensor:
    """By oncoming headlights."""
    return rendered(image, Glare(veil=log_uniform(rng, 0.01, 0.2), source="headlights"), rng)[0]


def rendered(image: Tensor, occluder: Occluder, rng: Generator) -> tuple[Tensor, Tensor]:
    """The (3, H, W) image behind a random draw of the occluder, and its (1, H, W) opacity."""
    return render(image.clamp(0, 1), occluder, _view(image, rng))


def _view(image: Tensor, rng: Generator) -> View:
    return View((image.shape[1], image.shape[2]), int(rng.integers(1 << 62)))


def _hidden(lamps: Tensor, gain: float) -> Lamps:
    """The light that the camera clips from `lamps`."""
    return Lamps(gain * functional.adaptive_avg_pool2d(lamps.square(), SCENE_SHAPE), torch.tensor(gain))

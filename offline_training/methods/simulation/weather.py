"""Simulated conditions: each makes a camera's frame from a scene, and says what it should become."""

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from offline_training.engine.method import as_rgb
from offline_training.methods.simulation import effects, optics
from offline_training.methods.simulation.effects import billows, lamps, saturated, sensor, under_sky
from offline_training.methods.simulation.scenes import Scene, clouds, colour, rows
from weather_i2i_ros.occlusions.fog import Atmosphere

# CLAHE's clip limits. Frames are held near its look, which helps any detector; teachers then move them on from it.
FOG_CLIP, RAIN_CLIP, SNOW_CLIP, NIGHT_CLIP, DAY_CLIP = 3.0, 3.0, 1.0, 2.0, 1.5
VEIL_LEVEL = 0.45  # A veiled frame that is brighter is first darkened to this mean, by one exponent.
SNOW_FIDELITY = 4.0  # Simulated snow misleads the teachers most: real snow is full of clutter that is best left faint.
VEIL_SATURATION = (0.04, 0.25), (1.3, 0.9)  # By the frame's colour cast, which is not to be deepened.


class Sample(NamedTuple):
    image: Tensor
    target: Tensor
    condition: str
    """As the generator is to name it."""
    adverse: bool
    fidelity: float = 1.0
    """How closely the result must keep to the target."""
    dim_sky: Tensor | None = None
    """(H, W) from −1 to 1: positive for a sky that is to be lifted far, and negative for a lit sign, which is not."""


def day(scene: Scene, rng: Generator) -> Sample:
    """Sun or overcast, through any camera and a dusty windscreen. It should pass unchanged."""
    ground = saturated(scene.ground, rng.uniform(0.6, 1.4)) ** rng.uniform(0.8, 1.5)
    if rng.random() < 0.2:  # A street in shade, under a sky that the camera has burnt out.
        image = under_sky(scene, ground * rng.uniform(0.55, 1), torch.tensor(1.2))
    else:
        image = under_sky(scene, ground * rng.uniform(0.75, 1.25), effects.day_sky(scene.shape, rng))
    haze = scene.depth.clamp(max=150) * 0.0004 * rng.random() ** 2 + 0.02 * rng.random() ** 4
    image = optics.through_air(image, lamps(scene, rng, rng.integers(3)), optics.fog(rng, 0.8), haze, rng)
    image = sensor(image * _white_balance(rng) ** 0.7, rng)
    return Sample(image, _equalised(image, DAY_CLIP), "clear", adverse=False, fidelity=0.3)


def wall(scene: Scene, rng: Generator) -> Sample:
    """A plain surface in daylight, close up. It has as little contrast as fog, and should pass unchanged."""
    shape = scene.shape
    grain = sum(0.04 * rng.random() ** 2 * clouds(rng, shape, cells) for cells in (2, 8, 30, shape[0] // 2))
    surface = (
        rng.uniform(0.38, 0.92) * colour(rng, 0.15 * rng.random()) * (1 + grain + rng.normal(0, 0.08) * rows(shape))
    )
    if rng.random() < 0.4:  # Joints between blocks or panels.
        down, across = rng.integers(4, shape[0] // 2), rng.integers(8, shape[1])
        surface[:, ::down] *= (depth := rng.uniform(0.7, 1.05))
        surface[:, :, ::across] *= depth
    if rng.random() < 0.3:  # The ground at its foot.
        surface = torch.lerp(surface, scene.ground, (rows(shape) > rng.uniform(0.65, 0.95)).float())
    image = sensor(surface, rng, noise=4)
    return Sample(image, image, "clear", adverse=False, fidelity=3.0)


def fog(scene: Scene, rng: Generator) -> Sample:
    """From mist in the distance to a veil over everything, with lamps in it."""
    ground = saturated(scene.ground, rng.uniform(0.5, 1.2)) * rng.uniform(0.4, 0.95)
    lights = lamps(scene, rng, rng.integers(6) * (rng.random() < 0.4), rng.random())
    image = _in_daylight(scene, ground, lights, rng, optics.fog, extinctions=(0.004, 0.075), nearby=0.45)
    return _exposed(image, rng, (0.3, 0.9, 1.12), FOG_CLIP)


def rain(scene: Scene, rng: Generator) -> Sample:
    """A grey sky, a wet road that mirrors it, spray and streaks."""
    shape, ground = scene.shape, saturated(scene.ground, rng.uniform(0.4, 1.3)) * rng.uniform(0.5, 1)
    ground = torch.lerp(ground, 0.6 + 0.06 * billows(rng, shape), _road(scene, rng) * rng.uniform(0, 0.7))
    spray = (
        0.25 * billows(rng, shape) + rng.uniform(-0.2, 0.4) - 2 * (rows(shape) - scene.horizon - 0.15).abs()
    ).relu()
    ground = torch.lerp(ground, torch.tensor(0.8), spray.clamp(max=0.8))
    lights = lamps(scene, rng, rng.integers(4), rng.random())
    image = _in_daylight(scene, ground, lights, rng, optics.rain, extinctions=(0.0004, 0.022), nearby=0.15)
    return _exposed(image, rng, (0.35, 0.9, 1.15), RAIN_CLIP, blur=1.8)


def snow(scene: Scene, rng: Generator) -> Sample:
    """Snow on the road and on whatever faces up, and more of it falling."""
    shape, ground = scene.shape, saturated(scene.ground, rng.uniform(0.1, 0.9)) ** rng.uniform(0.8, 1.3)
    grey = ground.mean(0)
    white = 0.85 + rng.uniform(0.1, 0.6) * (grey - 0.42) + rng.uniform(0, 0.05) * clouds(rng, shape, 30)
    drifts = (clouds(rng, shape, 45) + billows(rng, shape) + 6 * (grey - rng.uniform(0.3, 0.8))).clamp(0, 1)
    ground = torch.lerp(ground, white, torch.maximum(_road(scene, rng) * rng.uniform(0.6, 1), drifts * rng.random()))
    lights = lamps(scene, rng, 0, 0.5 * rng.random())
    image = _in_daylight(scene, ground, lights, rng, optics.snow, extinctions=(0.0004, 0.05), nearby=0.2)
    return _exposed(image, rng, (0.6, 0.95, 1.12), SNOW_CLIP)._replace(fidelity=SNOW_FIDELITY)


def dusk(scene: Scene, rng: Generator) -> Sample:
    """A dark, flat, bluish street under a sky that is still bright."""
    shape = scene.shape
    cast = colour(rng, 0.05, (1 - 0.3 * rng.random(), 1, 1 + 0.15 * rng.random()))
    sky = rng.uniform(0.33, 0.85) * (1 + rng.uniform(0, 0.2) * billows(rng, shape))
    light = rng.uniform(0.16, 0.45) * torch.exp(rng.uniform(0, 0.2) * clouds(rng, shape, 2))
    ground = saturated(scene.ground, rng.uniform(0.5, 1))
    dark = ground ** rng.uniform(0.9, 1.3) * light + rng.uniform(0, 0.03)
    lights, (cover, sign) = lamps(scene, rng, rng.integers(6), 0.4), effects.signs(shape, rng)
    image = under_sky(scene, dark, sky.expand(3, *shape)) * cast
    target = under_sky(scene, ground, (0.6 + 0.4 * sky).expand(3, *shape)) * cast**0.5
    image, target = (torch.lerp(optics.in_clear_air(frame, lights, 0.3), sign, cover) for frame in (image, target))
    dim_sky = scene.sky * (1 - cover) - cover
    return Sample(sensor(image, rng), target.clamp(0, 1), "dusk", adverse=True, fidelity=4.0, dim_sky=dim_sky)


def lit_night(scene: Scene, rng: Generator) -> Sample:
    """Pools of light between many lamps. Its target has more local contrast, and blacks that stay dark."""
    shape = scene.shape
    pools = torch.exp(rng.uniform(0.3, 0.9) * clouds(rng, shape, 4) - 3.5 * (rows(shape) - scene.horizon - 0.1).abs())
    ground = scene.ground ** rng.uniform(1, 1.8) * pools * rng.uniform(0.08, 0.9)
    sky = 0.2 * rng.random() ** 3 * colour(rng, 0.25).expand(3, *shape)
    cast = colour(rng, 0.25 * rng.random(), (1 + 0.4 * rng.random(), 1, 1 - 0.4 * rng.random()))
    glare = 0.1 * rng.random() ** 2 * torch.exp(0.5 * clouds(rng, shape, 2))
    image = (under_sky(scene, ground, sky) + glare) * cast
    lights = lamps(scene, rng, rng.integers(2, 40), 0.75)
    if rng.random() < 0.25:
        air = (optics.fog, optics.rain, optics.snow)[rng.integers(3)](rng, rng.uniform(0.05, 0.25))
        image = optics.through_air(image, lights, air, optics.optical_depth(scene, rng, (0.001, 0.015), 0.05), rng)
    else:
        image = optics.in_clear_air(image, lights, optics.log_uniform(rng, 0.1, 2.5))
    image = sensor(optics.dazzled(image, rng) if rng.random() < 0.1 else image, rng, noise=2, blur=1.5)
    return Sample(image, _equalised(image, NIGHT_CLIP), "night", adverse=True, fidelity=2.0)


def unchanged_night(scene: Scene, rng: Generator) -> Sample:
    image = lit_night(scene, rng).image
    return Sample(image, image, "night", adverse=False)


CONDITIONS: dict[str, Callable[[Scene, Generator], Sample]] = {
    condition.__name__: condition for condition in (day, wall, fog, rain, snow, dusk, lit_night, unchanged_night)
}


def _road(scene: Scene, rng: Generator) -> Tensor:
    """(H, W) from 0 to 1: what is below the horizon, and is neither a labelled object nor a deep shadow."""
    free = np.ones(scene.shape, np.float32)
    for left, top, right, bottom in scene.labels[:, :4]:
        centre, size = ((left + right) / 2, (top + bottom) / 2), (1.2 * (right - left), 1.15 * (bottom - top))
        cv2.ellipse(free, (tuple(map(float, centre)), tuple(map(float, size)), 0.0), 0.0, -1)
    below = ((rows(scene.shape) - scene.horizon) * 12 + billows(rng, scene.shape) + 0.5).clamp(0, 1)
    lit = (scene.ground.mean(0) * 8 - 0.6).clamp(0, 1)
    return below * lit * torch.from_numpy(cv2.blur(free, (1 + scene.shape[1] // 90,) * 2))


def _in_daylight(
    scene: Scene,
    ground: Tensor,
    lights: Tensor,
    rng: Generator,
    air: Callable[[Generator, float], Atmosphere],
    extinctions: tuple[float, float],
    nearby: float,
) -> Tensor:
    """Under an overcast sky that is a little uneven; see `optics.optical_depth`."""
    depth = optics.optical_depth(scene, rng, extinctions, nearby)
    image = optics.through_air(ground, lights, air(rng, rng.uniform(0.8, 0.92)), depth, rng)
    shading = rng.uniform(0, 0.05) * clouds(rng, scene.shape, 3) - rng.uniform(-0.08, 0.3) * rows(scene.shape)
    return image * (1 + shading * (1 - torch.exp(-depth)).sqrt())


def _white_balance(rng: Generator) -> Tensor:
    blueness = rng.normal(0.07, 0.14) * (rng.random() < 0.5)  # Thick cloud and twilight are blue.
    return colour(rng, 0.08 * rng.random() ** 2, (np.exp(-blueness), 1, np.exp(0.7 * blueness)))


def _exposed(
    image: Tensor,
    rng: Generator,
    exposures: tuple[float, float, float],
    clip_limit: float,
    blur: float = 1.0,
) -> Sample:
    """`exposures` is the lowest, the likeliest and the highest."""
    image = image * _white_balance(rng)
    if rng.random() < 0.6:  # Many cameras take some of the veil out themselves.
        black = min(0.4, torch.quantile(image[:, ::8, ::8].mean(0), 0.005).item()) * rng.uniform(0.3, 1)
        image = saturated((image - black) / (1 - black), rng.uniform(1, 1.5))
    image = sensor(image * rng.triangular(*exposures), rng, noise=3 if rng.random() < 0.1 else 1.5, blur=blur)
    cast = image.mean((1, 2))
    saturation = np.interp((cast.max() - cast.min()).item(), *VEIL_SATURATION).item()
    darkened = image ** max(1, math.log(VEIL_LEVEL) / math.log(min(0.95, cast.mean().item() + 1e-3)))
    return Sample(image, _equalised(darkened, clip_limit, saturation), "fog", adverse=True)


def _equalised(image: Tensor, clip_limit: float, saturation: float = 1.0) -> Tensor:
    """CLAHE on Lab's L. OpenCV's clip limit is a whole count, so small frames are enlarged for it."""
    rgb = as_rgb(image)
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB)
    factor = max(1, 768 // rgb.shape[1])
    lightness = cv2.resize(cv2.extractChannel(lab, 0), None, fx=factor, fy=factor, interpolation=cv2.INTER_NEAREST)
    lab = cv2.addWeighted(lab, saturation, lab, 0, 128 * (1 - saturation))
    lab[..., 0] = cv2.createCLAHE(clip_limit, (8, 8)).apply(lightness)[factor // 2 :: factor, factor // 2 :: factor]
    return effects.as_planes(cv2.cvtColor(lab, cv2.COLOR_LAB2RGB))

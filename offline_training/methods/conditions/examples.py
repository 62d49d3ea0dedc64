"""One rendered frame, with its condition and a map of its soiling."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from offline_training.engine.method import as_rgb
from offline_training.methods.conditions.lookalikes import with_clutter, with_lookalikes
from offline_training.methods.conditions.soiling import blurred, soiled
from offline_training.methods.simulation import effects, optics, weather
from offline_training.methods.simulation.optics import log_uniform
from offline_training.methods.simulation.scenes import Scene, Scenes, Shape, clouds, colour, rows
from weather_i2i_ros.conditions import CLEAR, DUSK, FOG, NIGHT
from weather_i2i_ros.images.frame import Array

OPAQUE = 0.4  # From this opacity up, a pixel counts as wholly soiled.
GREY_SHARE = 0.05  # Of the cameras.
VISIBLE_LEVELS = 6.0  # Soiling that changes the picture by less is only partly there to be found.


def _simulated(name: str) -> Callable[[Scene, Generator], Tensor]:
    return lambda scene, rng: weather.CONDITIONS[name](scene, rng).image


def _clouded(scene: Scene, rng: Generator) -> Tensor:
    """Heaped clouds, over a street that the camera has exposed for them."""
    shape = scene.shape
    heaps = torch.stack([clouds(rng, shape, cells) * (4 / cells) ** 0.8 for cells in (4, 9, 20, 45)]).sum(0)
    blue = torch.tensor([0.28, 0.55, 0.88])[:, None, None] * colour(rng, 0.12) + rng.uniform(0.2, 0.7) * rows(shape)
    white = rng.uniform(0.75, 1.05) + rng.uniform(0.02, 0.1) * effects.billows(rng, shape)
    sky = torch.lerp(blue * rng.uniform(0.8, 1.1), white, (heaps * rng.uniform(0.3, 1) + rng.normal()).clamp(0, 1))
    if rng.random() < 0.25:  # Overcast.
        sky = effects.saturated(sky, rng.uniform(0.1, 0.6)) * rng.uniform(0.75, 1)
    ground = effects.saturated(scene.ground, rng.uniform(0.8, 1.6)) ** rng.uniform(1, 2) * rng.uniform(0.7, 1.2)
    cast = colour(rng, 0.04, (1 - 0.25 * rng.random(), 1, 1))
    image = effects.under_sky(scene, ground * cast, sky)
    return optics.in_clear_air(image.clamp(min=0), effects.lamps(scene, rng, rng.integers(3), 0.2), 0.1)


def _city_night(scene: Scene, rng: Generator) -> Tensor:
    """A bright street, with lit windows and large lamps that a wet road mirrors. They look much like lit drops."""
    shape = height, width = scene.shape
    image = weather.CONDITIONS["lit_night"](scene, rng).image
    pools = torch.exp(0.6 * clouds(rng, shape, 5) - 2.5 * (rows(shape) - scene.horizon - 0.15).abs())
    glints = (scene.ground - blurred(scene.ground, 3) - rng.uniform(0.05, 0.2)).relu() * rng.uniform(0, 5)
    lit = scene.ground ** rng.uniform(1, 2) * pools * rng.uniform(0, 0.6) + glints * pools.clamp(max=1)
    image = 0.7 * image + lit * (1 - scene.sky) * colour(rng, 0.08, (1 + 0.4 * rng.random(), 1, 1 - 0.4 * rng.random()))
    lamps = effects.lamps(scene, rng, rng.integers(2, 14), 0.5)
    lamps = torch.lerp(lamps, lamps.amax(0), 0.7 * rng.random())
    halos = blurred(lamps, log_uniform(rng, 1, 4)) * rng.uniform(0, 3) + blurred(lamps, log_uniform(rng, 4, 14)) * 4
    streaks = cv2.blur(cv2.merge(list(lamps.roll(height // 4, 1).numpy())), (1 + width // 80, height // 4))
    wet = (1 + 0.5 * clouds(rng, shape, 50)).relu() * (rows(shape) > scene.horizon) * 4 * rng.random() ** 3
    return image + lamps + halos * rng.random() ** 2 + torch.from_numpy(streaks).permute(2, 0, 1) * wet


def _soft_fog(scene: Scene, rng: Generator) -> Tensor:
    """Fog in which nothing is near enough to have a sharp edge, as nothing has behind a film of water."""
    return blurred(weather.CONDITIONS["fog"](scene, rng).image, log_uniform(rng, 0.8, 3))


LOOKS: dict[str, tuple[Callable[[Scene, Generator], Tensor], str]] = {
    "day": (_simulated("day"), CLEAR),
    "clouded": (_clouded, CLEAR),
    "wall": (_simulated("wall"), CLEAR),
    "fog": (_simulated("fog"), FOG),
    "soft_fog": (_soft_fog, FOG),
    "rain": (_simulated("rain"), FOG),
    "snow": (_simulated("snow"), FOG),
    "dusk": (_simulated("dusk"), DUSK),
    "night": (_simulated("lit_night"), NIGHT),
    "city_night": (_city_night, NIGHT),
}
"""How each is made, and the condition that it is to be named."""


class Example(NamedTuple):
    rgb: Array
    condition: str
    soiled: Tensor
    """(H, W) from 0 to 1."""
    visible: Tensor
    """(H, W) the part of `soiled` that shows. A drop before a white sky does not."""


def draw_pair(scenes: Scenes, shares: Mapping[str, float], shape: Shape, rng: Generator) -> tuple[Example, Example]:
    """One view through a clean lens and through a soiled one, so that only the soiling tells them apart."""
    weights = np.array(list(shares.values()))
    make, condition = LOOKS[str(rng.choice(list(shares), p=weights / weights.sum()))]
    scene = scenes.draw(shape, rng)
    scene = with_clutter(scene, rng) if rng.random() < 0.4 else scene
    clean = with_lookalikes(make(scene, rng).clamp(0, 1), rng)
    image, opacity = soiled(clean, rng)
    change = torch.from_numpy(cv2.blur((image - clean).abs().mean(0).numpy(), (5, 5))) * 255 / VISIBLE_LEVELS
    cover, nothing = (opacity[0] / OPAQUE).clamp(0, 1), torch.zeros(shape)
    return (
        Example(_through_camera(as_rgb(clean), rng), condition, nothing, nothing),
        Example(_through_camera(as_rgb(image), rng), condition, cover, cover * change.clamp(max=1)),
    )


def _through_camera(rgb: Array, rng: Generator) -> Array:
    """Softer or sharpened, noisy and compressed. It comes last, so that no grain gives the soiling away."""
    if rng.random() < GREY_SHARE:
        rgb = cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    if rng.random() < 0.5:
        softness = rng.uniform(-0.9, 1)
        rgb = cv2.addWeighted(rgb, 1 - softness, cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.5, 1.1)), softness, 0)
    if rng.random() < 0.5:
        grain = rng.standard_normal(rgb.shape[:2], np.float32) * np.float32(3 * rng.random() ** 2)
        rgb = cv2.add(rgb, cv2.merge([grain] * 3), dtype=cv2.CV_8U)
    if rng.random() < 0.25:
        packed = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 96))])[1]
        rgb = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))[..., ::-1]
    return np.ascontiguousarray(rgb)

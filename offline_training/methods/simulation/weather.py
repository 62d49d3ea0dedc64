"""Simulated conditions: each makes a camera's frame from a scene, and the frame it should become."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from offline_training.methods.simulation.scenes import Scene, Shape, clouds, colour, rows
from weather_i2i_ros.inference.fields_torch import apply_fields
from weather_i2i_ros.occlusions.fog import transmission

FOG_GAIN = 3.5  # The most that a target restores; beyond it there is more noise than scene.
NIGHT_LEVEL = 0.3
LIT_GAIN, LIT_LEVEL = 2.0, 0.13  # The gain is full where the surroundings are this far above black.
LAMP_LEVELS = 0.42, 0.66  # From where a spot may be a lamp, to where it surely is.
LOCAL_CONTRAST, LOCAL_GAIN = 0.215, 2.8
LAMP_COLOURS = ((1, 1, 1), (1, 0.9, 0.7), (1, 0.6, 0.2), (1, 0.1, 0.05), (0.1, 1, 0.7))


class Sample(NamedTuple):
    image: Tensor
    target: Tensor
    adverse: bool


def day(scene: Scene, rng: Generator) -> Sample:
    """Sun or overcast, through any camera and a dusty windscreen. It should pass unchanged."""
    ground = _saturate(scene.ground, rng.uniform(0.5, 1.3)) ** rng.uniform(0.8, 1.45)
    if rng.random() < 0.2:  # A street in shade, under a sky that the camera has burnt out.
        image = _under(scene, ground * rng.uniform(0.5, 1), torch.tensor(1.2))
    else:
        image = _under(scene, ground * rng.uniform(0.72, 1.2), _day_sky(scene, rng))
    haze = transmission(scene.depth.clamp(max=150), rng.uniform(0, 0.001)) * (1 - 0.12 * rng.random() ** 2)
    image = torch.lerp(torch.tensor(0.8), image, haze) * colour(rng, 0.09 * rng.random())
    image = _sensor(_bonnet(image, rng) + _lamps(scene, rng, rng.integers(3), 0.1), rng)
    return Sample(image, image, adverse=False)


def fog(scene: Scene, rng: Generator) -> Sample:
    """From mist in the distance to a veil over everything, with headlights in it, and at times rain or snow."""
    shape = _shape(scene)
    density = np.exp(rng.uniform(np.log(0.009), np.log(0.13))) * torch.exp(0.2 * clouds(rng, shape, 3))
    clear_air_m = rng.uniform(0, 14) * (rng.random() < 0.5)
    through = transmission((scene.depth - clear_air_m).clamp(min=0), density) * (1 - 0.5 * rng.random() ** 2)
    thinner = through / (through + (1 - through) / FOG_GAIN)
    shading = 1 + rng.uniform(0, 0.05) * clouds(rng, shape, 3) - rng.uniform(-0.08, 0.3) * rows(shape)
    airlight = rng.uniform(0.8, 0.92) * shading
    ground = _saturate(scene.ground, rng.uniform(0.6, 1.2)) * rng.uniform(0.45, 0.95)
    if snowy := rng.random() < 0.2:
        lying = ((rows(shape) - scene.horizon) * 12 + _billows(rng, shape)).clamp(0, 1) * (ground.mean(0) > 0.15)
        ground = torch.lerp(ground, 0.72 + 0.35 * ground.mean(0), lying)
    lamps = _lamps(scene, rng, rng.integers(9) * (rng.random() < 0.5), rng.uniform(0.3, 1.2))
    if snowy or rng.random() < 0.15:
        lamps = lamps + _falling(shape, rng)
    exposure, cast = rng.triangular(0.35, 0.9, 1.12), colour(rng, 0.09 * rng.random())
    image = (torch.lerp(airlight, ground, through) + lamps) * cast * exposure
    target = torch.lerp(airlight, ground, thinner)
    # Whatever veil is left over the darkest things goes too.
    veil = _darkest(target, 0.005)
    veil = min(0.5 * veil, 0.2)
    target = _with_local_contrast((target - veil) * (0.85 / (0.85 - veil)) * cast**0.5 * exposure**0.2) + lamps
    return Sample(_sensor(image, rng, noise=3 if rng.random() < 0.1 else 1.5), target.clamp(0, 1), adverse=True)


def dusk(scene: Scene, rng: Generator) -> Sample:
    """A dark, flat, bluish street under a sky that is still bright."""
    shape = _shape(scene)
    cast = colour(rng, 0.05, (1 - 0.25 * rng.random(), 1, 1 + 0.15 * rng.random()))
    sky = rng.uniform(0.38, 0.85) * (1 + rng.uniform(0, 0.16) * _billows(rng, shape))
    light = rng.uniform(0.16, 0.45) * torch.exp(rng.uniform(0, 0.2) * clouds(rng, shape, 2))
    ground = _saturate(scene.ground, rng.uniform(0.5, 1))
    dark = ground ** rng.uniform(0.9, 1.3) * light + rng.uniform(0, 0.03)
    lamps = _lamps(scene, rng, rng.integers(6), 0.15)
    image = _under(scene, dark, sky.expand(3, *shape)) * cast + lamps
    target = _under(scene, ground, (0.65 + 0.35 * sky).expand(3, *shape))
    # Most of the cast stays: a frame whose blue is all taken out has a pink sky, and is segmented worse.
    target = target * cast**0.7 + lamps
    return Sample(_sensor(image, rng), target.clamp(0, 1), adverse=True)


def lit_night(scene: Scene, rng: Generator) -> Sample:
    """Night with a gain wherever some light falls. There is none in the dark, where only noise would grow, and
    none around lamps, whose halos would swell and cost a detector its traffic lights.
    """
    image = _night_frame(scene, rng)
    black, around = _darkest(image, 0.05), cv2.stackBlur(image.mean(0).numpy(), (39, 39))
    brightest = cv2.dilate(image.amax(0).numpy(), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (15, 15)))
    near_lamp = cv2.stackBlur(
        ((brightest - LAMP_LEVELS[0]) / np.ptp(LAMP_LEVELS)).clip(0, 1).astype(np.float32), (11, 11)
    )
    share = torch.from_numpy(((around - black) / LIT_LEVEL).clip(0, 1) * (1 - near_lamp))
    gain = (1 + ((NIGHT_LEVEL / (image.mean() + 0.01)).clamp(1, LIT_GAIN) - 1) * share).expand(1, 3, -1, -1)
    return Sample(image, apply_fields(image[None], gain, (1 - gain) * black, 0.8)[0], adverse=True)


def unchanged_night(scene: Scene, rng: Generator) -> Sample:
    """A dark sky and many lamps, which should pass unchanged."""
    image = _night_frame(scene, rng)
    return Sample(image, image, adverse=False)


def _night_frame(scene: Scene, rng: Generator) -> Tensor:
    shape = _shape(scene)
    pools = torch.exp(rng.uniform(0.3, 0.9) * clouds(rng, shape, 4) - 3 * (rows(shape) - 0.6).abs())
    ground = scene.ground ** rng.uniform(1, 1.6) * pools * rng.uniform(0.1, 0.9)
    sky = 0.22 * rng.random() ** 2 * colour(rng, 0.25).expand(3, *shape)
    cast = colour(rng, 0.3 * rng.random(), (1 + 0.4 * rng.random(), 1, 1 - 0.4 * rng.random()))
    glare = 0.1 * rng.random() ** 2 * torch.exp(0.5 * clouds(rng, shape, 2))
    image = (_bonnet(_under(scene, ground, sky), rng) + glare) * cast
    return _sensor(image + _lamps(scene, rng, rng.integers(2, 40), rng.uniform(0.1, 1)), rng)


CONDITIONS: dict[str, Callable[[Scene, Generator], Sample]] = {
    "day": day,
    "fog": fog,
    "dusk": dusk,
    "lit_night": lit_night,
    "unchanged_night": unchanged_night,
}


def _shape(scene: Scene) -> Shape:
    return scene.sky.shape[0], scene.sky.shape[1]


def _darkest(image: Tensor, share: float) -> float:
    return float(np.quantile(image[:, ::3, ::3].mean(0), share))


def _with_local_contrast(image: Tensor) -> Tensor:
    """Faint things stand out from their surroundings. Detectors gain more from this than from true colours."""
    grey = image.mean(0).numpy()
    around = cv2.stackBlur(grey, (25, 25))
    local_std = np.sqrt(cv2.stackBlur((grey - around) ** 2, (25, 25)).clip(0))
    gain = np.clip(LOCAL_CONTRAST / (local_std + 1e-3), 1, LOCAL_GAIN)
    chroma = image - torch.from_numpy(grey)
    return image + torch.from_numpy((gain - 1) * (grey - around) + 0.47 * (0.44 - around)) + 0.4 * chroma


def _falling(shape: Shape, rng: Generator) -> Tensor:
    """(H, W) light to add: flakes, or streaks of rain."""
    specks = (rng.random(shape, np.float32) < rng.uniform(0.003, 0.03)).astype(np.float32)
    length = int(rng.choice([1, 2, 7]))
    return torch.from_numpy(cv2.blur(specks, (1, length)) * np.float32(rng.uniform(0.05, 0.25) * length**0.5))


def _saturate(image: Tensor, amount: float) -> Tensor:
    return torch.lerp(image.mean(0, keepdim=True), image, amount).clamp(0, 1)


def _under(scene: Scene, ground: Tensor, sky: Tensor) -> Tensor:
    return torch.lerp(ground, sky, scene.sky)


def _billows(rng: Generator, shape: Shape) -> Tensor:
    return clouds(rng, shape, 5) + 0.5 * clouds(rng, shape, 14)


def _day_sky(scene: Scene, rng: Generator) -> Tensor:
    shape = _shape(scene)
    blue = torch.tensor([0.3, 0.52, 0.85])[:, None, None] * colour(rng, 0.1) + 0.5 * rows(shape)
    billows = _billows(rng, shape)
    grey = rng.uniform(0.6, 1.1) * (1 + rng.uniform(0, 0.06) * billows)
    return torch.lerp(blue * rng.uniform(0.7, 1.1), grey, (billows * 0.4 + rng.uniform(-1, 2.5)).clamp(0, 1))


def _bonnet(image: Tensor, rng: Generator) -> Tensor:
    """Many dashcams see a dark bonnet or dashboard."""
    if rng.random() < 0.5:
        return image
    edge = rng.uniform(0.65, 0.93) + 0.08 * torch.linspace(-1, 1, image.shape[2]) ** 2
    covered = ((rows((image.shape[1], image.shape[2])) - edge) * 60).clamp(0, 1)
    return image * (1 - covered * rng.uniform(0.5, 0.95))


def _lamps(scene: Scene, rng: Generator, count: int | np.integer, glow: float) -> Tensor:
    """(3, H, W) light to add: small bright cores, each in a halo."""
    height, width = _shape(scene)
    light = np.zeros((height, width, 3), np.float32)
    for _ in range(count):
        centre = int(rng.normal(0.5, 0.25) * width), int(rng.normal(scene.horizon, 0.14) * height)
        lamp = np.multiply(LAMP_COLOURS[rng.integers(len(LAMP_COLOURS))], rng.uniform(0.4, 1.2))
        cv2.circle(light, centre, int(rng.exponential(1.1)), lamp.tolist(), -1)
    if count:
        small = cv2.resize(light, (width // 4, height // 4), interpolation=cv2.INTER_AREA)
        halo = cv2.resize(cv2.GaussianBlur(small, (0, 0), rng.uniform(0.8, 3)), (width, height))
        light = cv2.GaussianBlur(light, (3, 3), 0.6) + np.float32(5 * glow) * halo
    return torch.from_numpy(light).permute(2, 0, 1)


def _sensor(image: Tensor, rng: Generator, noise: float = 1.5) -> Tensor:
    """Noise, 8 bits and compression, so that the generator learns not to amplify them."""
    grain = torch.from_numpy(rng.standard_normal(image.shape[1:], np.float32)) * rng.uniform(0, noise)
    levels = (image * 255 + grain + 0.5).clamp(0, 255).byte().numpy()
    if rng.random() < 0.5:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(75, 98))]
        packed = cv2.imencode(".jpg", cv2.merge(list(levels[::-1])), quality)[1]
        levels = np.stack(cv2.split(np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR)))[::-1])
    return torch.from_numpy(levels) / 255

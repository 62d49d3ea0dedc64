"""Water and mud on the lens, over a wider range than the severities span."""

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from offline_training.methods.simulation.optics import log_uniform, rendered
from offline_training.methods.simulation.scenes import clouds, colour
from weather_i2i_ros.occlusions.dirt import Dirt
from weather_i2i_ros.occlusions.raindrops import Raindrops

COVERED_SHARE = 0.25  # Of muddy lenses. With few such frames, mud that has no outline passes for fog.


def blurred(image: Tensor, sigma: float) -> Tensor:
    """A Gaussian blur, made at a reduced size where it is wide."""
    rgb, step = cv2.merge(list(image.numpy())), max(1, int(sigma / 2))
    small = cv2.resize(rgb, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    return torch.from_numpy(cv2.resize(cv2.GaussianBlur(small, (0, 0), sigma / step), rgb.shape[1::-1])).permute(
        2, 0, 1
    )


def _drops(image: Tensor, rng: Generator) -> tuple[Tensor, Tensor]:
    scale = log_uniform(rng, 0.45, 2)
    drops = Raindrops(
        sigma=float(np.clip(scale * log_uniform(rng, 0.8, 4), 0.8, 7)),
        alpha=min(1, rng.uniform(0.45, 1.3)),
        scale=scale,
        density=log_uniform(rng, 0.4, 4) / scale,
        shape=rng.uniform(0, 0.6),
        thickness=log_uniform(rng, 0.08, 0.9),
    )
    return rendered(image, drops, rng)


def _discs(image: Tensor, rng: Generator) -> tuple[Tensor, Tensor]:
    """Drops far out of focus. Each takes the shape of the aperture, and the scene shows through it."""
    height, width = image.shape[1:]
    radius = width * log_uniform(rng, 0.008, 0.035)
    count = int(min(250, log_uniform(rng, 0.03, 0.35) * height * width / (np.pi * radius**2))) + 3
    mean = image.square().mean((1, 2)).numpy()
    seen = cv2.merge(list(blurred(image.square(), 0.03 * width).numpy()))
    strength, reach = rng.uniform(0.3, 0.95), rng.uniform(0.03, 0.4) * height
    layers = np.zeros((2, height, width, 4), np.float32)  # Two, so that discs overlap.
    for index in range(count):
        x, y, size = rng.integers(width), rng.integers(height), radius * rng.uniform(0.7, 1.4)
        source = np.clip([y, x] + reach * rng.normal([-0.4, 0], 0.6), 0, [height - 1, width - 1]).astype(int)
        light = (0.6 * seen[tuple(source)] + 0.4 * mean) * rng.uniform(0.8, 1.5)
        value = np.r_[light, 1] * strength * rng.uniform(0.4, 1)
        outline = (float(x), float(y)), (2 * size, 2 * size * rng.uniform(1, 1.4)), rng.normal(0, 20)
        cv2.ellipse(layers[index % 2], outline, value.tolist(), -1)
    light, clear, softness = image.square(), torch.ones(1, height, width), max(0.6, radius * rng.uniform(0.1, 0.45))
    for layer in layers:
        added, opacity = torch.from_numpy(cv2.GaussianBlur(layer, (0, 0), softness)).permute(2, 0, 1).split([3, 1])
        light, clear = light * (1 - opacity) + added, clear * (1 - opacity)
    return light.clamp(0, 1).sqrt(), 1 - clear


def _film(image: Tensor, rng: Generator) -> tuple[Tensor, Tensor]:
    """Water that has run together on the lens itself. It is too near to have an outline, and only blurs."""
    shape = image.shape[1], image.shape[2]
    patches = clouds(rng, shape, int(rng.integers(3, 9))) + 0.3 * clouds(rng, shape, 14)
    opacity = (patches * rng.uniform(1, 2.5) + rng.uniform(-0.3, 1.6)).clamp(0, 1)[None]
    seen = blurred(image.square(), shape[1] * log_uniform(rng, 0.01, 0.04))
    seen = seen.roll(tuple(rng.normal(0, 0.012 * shape[1], 2).astype(int).tolist()), (1, 2))
    seen = torch.lerp(seen, image.square().mean(), 0.3 * rng.random() ** 2).clamp(min=0).sqrt()
    return torch.lerp(image, seen * (1 + 0.06 * rng.random() * clouds(rng, shape, 10)), opacity), opacity


def _mud(image: Tensor, rng: Generator) -> tuple[Tensor, Tensor]:
    """From black mud to road salt, and from specks to a lens that is covered."""
    covered = rng.random() < COVERED_SHARE
    tint = log_uniform(rng, 0.06, 0.55) * colour(rng, 0.05, (1 + (brown := 0.4 * rng.random()), 1, 1 - brown))
    mud = Dirt(
        alpha=min(1, rng.uniform(0.55, 1.25)),
        sigma=log_uniform(rng, 1.5, 9),
        density=rng.uniform(6, 10) if covered else log_uniform(rng, 0.5, 7),
        scale=rng.uniform(1.5, 3) if covered else log_uniform(rng, 0.6, 2.6),
        colour=tint.flatten().clamp(max=1).tolist(),
    )
    return rendered(image, mud, rng)


def soiled(image: Tensor, rng: Generator) -> tuple[Tensor, Tensor]:
    """The (3, H, W) image behind a soiled lens, and the (1, H, W) opacity of the soiling."""
    return (_drops, _discs, _film, _mud)[rng.choice(4, p=[0.5, 0.22, 0.12, 0.16])](image, rng)

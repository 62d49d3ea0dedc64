"""What a camera sees that is not the scene: borders, a dashboard, a wiper."""

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from offline_training.methods.simulation.scenes import Shape, clouds, colour, rows
from weather_i2i_ros.images.frame import Array


def obstructed(image: Tensor, rng: Generator) -> tuple[Tensor, Tensor]:
    """The (3, H, W) image behind one or two obstructions, and (1, H, W) the share of each pixel that is the scene."""
    shape, scene = (image.shape[1], image.shape[2]), torch.ones_like(image[:1])
    for index in np.sort(rng.choice(3, 1 + (rng.random() < 0.25), replace=False)):
        cover, surface = (_wiper, _dashboard, _border)[index](shape, image.mean().item(), rng)
        image, scene = torch.lerp(image, surface, cover), scene * (1 - cover)
    return image, scene


def _border(shape: Shape, _light: float, rng: Generator) -> tuple[Tensor, Tensor]:
    """A thin frame, a letterbox, a pillarbox, or the corners that a fisheye or a rectification leaves."""
    down, across = torch.linspace(-1, 1, shape[0])[:, None].abs(), torch.linspace(-1, 1, shape[1]).abs()
    thin, bar = rng.uniform(0.005, 0.09), rng.uniform(0.08, 0.4)
    outside = (
        torch.maximum((down - 1 + thin) * shape[0] / 2, (across - 1 + 0.65 * thin) * shape[1] / 2),
        (down - 1 + bar) * shape[0] / 2,
        (across - 1 + bar) * shape[1] / 2,
        (torch.hypot(down * rng.uniform(0.6, 1), across) - rng.uniform(0.85, 1.2)) * rng.uniform(8, 80),
    )[rng.choice(4, p=[0.35, 0.3, 0.15, 0.2])]
    return outside.clamp(0, 1).expand(shape), torch.tensor(0.0 if rng.random() < 0.7 else rng.uniform(0, 0.08))


def _dashboard(shape: Shape, light: float, rng: Generator) -> tuple[Tensor, Tensor]:
    curve = rng.uniform(0, 0.1) * (rng.random() < 0.6) * torch.linspace(-1, 1, shape[1]) ** 2
    cover = ((rows(shape) - rng.uniform(0.68, 0.96) - curve) * rng.uniform(30, 200)).clamp(0, 1)
    level = min(rng.uniform(0.02, 0.22), 0.6 * light) * colour(rng, 0.08)
    return cover, level * torch.exp(rng.uniform(0, 0.3) * (clouds(rng, shape, 6) + 0.4 * clouds(rng, shape, 40)))


def _wiper(shape: Shape, light: float, rng: Generator) -> tuple[Tensor, Tensor]:
    """A dark blade from the bottom edge, at any angle."""
    height, width = shape
    start, angle = np.array([rng.uniform(-0.1, 1.1) * width, 1.1 * height]), rng.normal(0, 0.5) * (rng.random() < 0.8)
    end = start + rng.uniform(0.9, 2.5) * height * np.array([np.sin(angle), -np.cos(angle)])
    cover: Array = np.zeros(shape, np.float32)
    cv2.line(cover, start.astype(int).tolist(), end.astype(int).tolist(), 1.0, int(width * rng.uniform(0.02, 0.22)))
    cover = cv2.GaussianBlur(cover, (0, 0), 0.3 + width * 0.015 * rng.random() ** 2)
    return torch.from_numpy(cover), torch.tensor(min(rng.uniform(0, 0.18), 0.5 * light))

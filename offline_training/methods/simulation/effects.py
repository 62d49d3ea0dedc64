"""Skies, lamps, signs and the sensor. Sizes are shares of the frame, so any frame size looks alike."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from offline_training.methods.detection import CLASS, SCORE
from offline_training.methods.simulation.labels import CLASSES
from offline_training.methods.simulation.scenes import Scene, Shape, clouds, colour, rows
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.perception.boxes import SURE, TRAFFIC_LIGHT, VEHICLE

WHITE, WARM, AMBER, RED, GREEN = (1, 1, 1), (1, 0.9, 0.7), (1, 0.6, 0.2), (1, 0.12, 0.06), (0.1, 1, 0.7)
LAMP_COLOURS = WHITE, WARM, AMBER, RED, GREEN
SIGNALS = (0.22, RED), (0.5, AMBER), (0.78, GREEN)  # Each lamp's place down a traffic light.
DETECTOR_WIDTH = 640  # Noise and blur are sized for a frame this wide.


def saturated(image: Tensor, amount: float) -> Tensor:
    return torch.lerp(image.mean(0, keepdim=True), image, amount).clamp(0, 1)


def under_sky(scene: Scene, ground: Tensor, sky: Tensor) -> Tensor:
    return torch.lerp(ground, sky, scene.sky)


def billows(rng: Generator, shape: Shape) -> Tensor:
    return clouds(rng, shape, 5) + 0.5 * clouds(rng, shape, 14)


def day_sky(shape: Shape, rng: Generator) -> Tensor:
    blue = torch.tensor([0.3, 0.52, 0.85])[:, None, None] * colour(rng, 0.1) + 0.5 * rows(shape)
    cloud = billows(rng, shape)
    grey = rng.uniform(0.6, 1.1) * (1 + rng.uniform(0, 0.06) * cloud)
    return torch.lerp(blue * rng.uniform(0.7, 1.1), grey, (cloud * 0.4 + rng.uniform(-1, 2.5)).clamp(0, 1))


def lamps(scene: Scene, rng: Generator, count: int | np.integer, vehicles: float = 0.0) -> Tensor:
    """(3, H, W) levels to add, without their halos. Traffic lights are lit, and the share `vehicles`."""
    height, width = scene.shape
    spots: list[tuple[float, float, float, Sequence[float]]] = [
        (
            rng.normal(0.5, 0.25) * width,
            rng.normal(scene.horizon - 0.05, 0.14) * height,
            rng.exponential(width / 280),
            c,
        )
        for c in (LAMP_COLOURS[index] for index in rng.integers(len(LAMP_COLOURS), size=count))
    ]
    sure = scene.labels[scene.labels[:, SCORE] > SURE]
    for label in sure[sure[:, CLASS] == CLASSES.index(VEHICLE)]:
        if rng.random() < vehicles:
            (left, top), (wide, tall) = label[:2], label[2:4] - label[:2]
            tint: Sequence[float] = RED if rng.random() < 0.6 else WARM
            y, radius = rng.uniform(0.45, 0.6), rng.uniform(0.05, 0.1)
            spots += [(left + x * wide, top + y * tall, radius * tall, tint) for x in (0.16, 0.84)]
    for label in sure[sure[:, CLASS] == CLASSES.index(TRAFFIC_LIGHT)]:
        (left, top), (wide, tall), (y, tint) = label[:2], label[2:4] - label[:2], SIGNALS[rng.integers(len(SIGNALS))]
        spots.append((left + wide / 2, top + y * tall, min(0.35 * wide, 0.15 * tall), tint))
    light = np.zeros((height, width, 3), np.float32)
    for x, y, radius, tint in spots:
        cv2.circle(light, (int(x), int(y)), int(radius), np.multiply(tint, rng.uniform(0.5, 1.8)).tolist(), -1)
    return torch.from_numpy(cv2.GaussianBlur(light, (0, 0), 0.3 + width / 700)).permute(2, 0, 1)


def signs(shape: Shape, rng: Generator) -> tuple[Tensor, Tensor]:
    """Up to two lit signs, with lettering or stripes: (H, W) cover, and (3, H, W) colours."""
    cover, colours = torch.zeros(shape), torch.zeros(3, *shape)
    for _ in range(rng.choice(3, p=[0.4, 0.4, 0.2])):
        tall, wide = (max(2, int(side * rng.uniform(0.05, 0.28))) for side in shape)
        top, left = rng.integers(int(0.65 * shape[0])), rng.integers(shape[1] - wide + 1)
        grid = np.add(np.exp(rng.uniform(0, [2.7, 3.7])).astype(int), [0, 2])  # 1 to 14 rows of 3 to 42 marks.
        marks = (rng.random(grid) < rng.uniform(0.15, 0.7)).astype(np.float32)
        marks = np.pad(marks, [(round(side * rng.uniform(0, 0.6)),) * 2 for side in grid])
        lettering = torch.from_numpy(cv2.resize(marks, (wide, tall), interpolation=cv2.INTER_AREA))
        levels = rng.permutation(rng.uniform([0.7, 0.3], [1.05, 0.85]))
        face, letters = (level * colour(rng, 0.4 * rng.random() ** 2) for level in levels)
        box = np.s_[..., top : top + tall, left : left + wide]
        cover[box], colours[box] = 1, torch.lerp(face, letters, lettering)
    return cover, colours


def sensor(image: Tensor, rng: Generator, noise: float = 1.5, blur: float = 0.8) -> Tensor:
    """Blur, noise, 8 bits and compression, so that the generator learns what is not worth amplifying."""
    scale = image.shape[2] / DETECTOR_WIDTH
    rgb = cv2.merge(list((image * 255).clamp(0, 255).numpy()))
    if (sigma := scale * blur * rng.random()) > 0.3:
        rgb = cv2.GaussianBlur(rgb, (0, 0), sigma)
    rgb += rng.standard_normal((*rgb.shape[:2], 1), np.float32) * np.float32(rng.uniform(0, noise) * scale**0.5)
    if rng.random() < 0.5:  # Colour noise, which demosaicing and compression leave in blotches.
        blotches = rng.standard_normal((len(rgb) // 4, rgb.shape[1] // 4, 3), np.float32)
        rgb += cv2.resize(blotches, rgb.shape[1::-1]) * np.float32(rng.uniform(0, noise) * scale)
    levels: Array = cv2.convertScaleAbs(rgb.clip(0))
    if rng.random() < 0.6 * scale:
        packed = cv2.imencode(".jpg", levels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(65, 96))])[1]
        levels = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))[..., ::-1]
    return as_planes(levels)


def as_planes(rgb: Array) -> Tensor:
    return torch.from_numpy(np.stack(cv2.split(rgb))) / 255

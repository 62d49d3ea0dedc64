"""What stands beside and on the rendered road, as RGBA pictures."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from weather_i2i_ros.images.frame import Array

LAMP = 254  # The alpha of pixels that give their own light, and so stay bright at dusk.


class Sprite(NamedTuple):
    rgba: Array
    height_m: float


def grain(rng: Generator, shape: tuple[int, ...], cell: int) -> Array:
    """Smooth noise of about unit spread, `cell` pixels across."""
    coarse = rng.standard_normal((shape[0] // cell + 2, shape[1] // cell + 2), np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def _weathered(rgba: Array, rng: Generator, amount: float) -> Array:
    shade = 1 + amount * (grain(rng, rgba.shape, 3) + grain(rng, rgba.shape, 14))
    rgba[..., :3] = (rgba[..., :3] * shade[..., None]).clip(0, 255)
    return rgba


def tree(rng: Generator) -> Sprite:
    rgba = np.zeros((384, 288, 4), np.uint8)
    cv2.rectangle(rgba, (135, 180), (153, 384), (72, 56, 42, 255), -1)
    green = np.array([rng.uniform(60, 105), rng.uniform(105, 135), 48])
    for _ in range(900):
        angle, reach = rng.uniform(0, 2 * np.pi), np.sqrt(rng.random())
        x, y = 144 + 125 * reach * np.cos(angle), 145 + 130 * reach * np.sin(angle)
        leaf = green * rng.uniform(0.35, 1.2) * (1.35 - y / 380)
        cv2.circle(rgba, (int(x), int(y)), int(rng.integers(3, 10)), (*leaf.tolist(), 255), -1)
    return Sprite(_weathered(rgba, rng, 0.1), rng.uniform(6, 9))


def house(rng: Generator) -> Sprite:
    floors, bays = int(rng.integers(2, 6)), int(rng.integers(4, 7))
    walls = (168, 104, 82), (205, 190, 160), (150, 152, 158), (222, 216, 204), (128, 88, 72)
    rgba = np.full((floors * 96 + 24, bays * 72, 4), (*walls[rng.integers(5)], 255), np.uint8)
    rgba[:14, :, :3] = 70
    for floor in range(floors):
        for bay in range(bays):
            x, y = bay * 72 + 18, floor * 96 + 42
            rgba[y - 3 : y + 55, x - 3 : x + 39, :3] = 225
            rgba[y : y + 52, x : x + 36, :3] = np.multiply((34, 44, 58), rng.uniform(0.5, 2))
            rgba[y + 24 : y + 26, x : x + 36, :3] = 215
    return Sprite(_weathered(rgba, rng, 0.035), 3.0 * floors + 0.7)


def car(rng: Generator, paint: tuple[int, int, int]) -> Sprite:
    rgba = np.zeros((240, 288, 4), np.uint8)
    body = [(10, 205), (4, 115), (22, 84), (56, 8), (232, 8), (266, 84), (284, 115), (278, 205)]
    cv2.ellipse(rgba, (144, 224), (142, 15), 0, 0, 360, (26, 26, 28, 255), -1)
    cv2.fillPoly(rgba, [np.array(body)], (*paint, 255))
    cv2.fillPoly(rgba, [np.array([(40, 82), (66, 20), (222, 20), (248, 82)])], (28, 36, 46, 255))
    rgba[170:206, 10:278] = 44, 44, 48, 255
    rgba[132:156, 108:180] = 235, 232, 215, 255
    for left in (16, 226):
        rgba[200:238, left : left + 46] = 14, 14, 14, 255
        rgba[106:128, left : left + 46] = 235, 30, 24, LAMP
    return Sprite(_weathered(rgba, rng, 0.02), 1.5)


def traffic_light(rng: Generator) -> Sprite:
    rgba = np.zeros((400, 44, 4), np.uint8)
    rgba[:, 17:27] = 84, 88, 90, 255
    rgba[:116] = 22, 22, 24, 255
    lit = rng.choice([0, 2])
    for index, colour in enumerate([(255, 36, 28), (255, 170, 20), (30, 255, 150)]):
        shown = (*colour, LAMP) if index == lit else (48, 48, 48, 255)
        cv2.circle(rgba, (22, 21 + 37 * index), 15, shown, -1)
    return Sprite(rgba, 4.2)

"""Clear photographs, made ready to be the ground of simulated scenes."""

from typing import NamedTuple

import cv2
import numpy as np

from weather_i2i_ros.images.frame import Array, at_width

WIDTH = 768
GROUND_LEVEL = 0.42


class Photograph(NamedTuple):
    rgba: Array
    """Balanced and exposed, with the sky's mask as a fourth channel."""
    labels: Array
    """As `as_rows` gives them, in pixels."""


def in_good_daylight(original: Array) -> bool:
    """Whether an RGB frame is neither too dark nor too blue to be a target."""
    rgb, road = _reduced(original)
    return bool(np.median(rgb[::4, ::4]) >= 0.16 and road[2] <= 1.3 * road[0])


def _reduced(original: Array) -> tuple[Array, Array]:
    """The frame from 0 to 1, and the mean colour of its lower half."""
    rgb = at_width(original, WIDTH) / np.float32(255)
    return rgb, rgb[len(rgb) // 2 :].mean((0, 1))


def prepared(original: Array, labels: Array) -> Photograph:
    """From an RGB frame, and its labels as `model_labels` gives them."""
    rgb, road = _reduced(original)
    sky = _sky_mask(rgb)
    rgb = (rgb * (road.mean() / road) ** 0.6).clip(0, 1)
    black = np.float32(np.percentile(rgb[::4, ::4], 0.5) * 0.8)
    rgb = ((rgb - black) / (1 - black)).clip(0, 1)
    ground = np.average(rgb[::4, ::4].mean(2), weights=1.001 - sky[::4, ::4])
    rgb **= np.float32(np.clip(np.log(GROUND_LEVEL) / np.log(ground), 0.55, 1.3))
    labels = labels.copy()
    labels[:, :4] *= np.tile(rgb.shape[1::-1], 2)
    return Photograph(np.rint(np.dstack([rgb, sky]) * 255).astype(np.uint8), labels)


def _sky_mask(rgb: Array) -> Array:
    """Bright, smooth and joined to the top edge."""
    red, _, blue = cv2.split(rgb)
    rough = cv2.blur(np.abs(cv2.Laplacian(blue, -1)), (5, 5))
    bright = (blue > 0.5) & (blue > red - 0.04)
    candidate = (bright & (rough < 0.035)).astype(np.uint8)
    candidate[int(len(rgb) * 0.6) :] = 0
    regions = cv2.connectedComponents(candidate)[1]
    sky = (np.isin(regions, np.unique(regions[:3])) & (regions > 0)).astype(np.uint8)
    return (cv2.dilate(sky, np.ones((7, 7), np.uint8)) * bright).astype(np.float32)

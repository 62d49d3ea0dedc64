"""Varied daylight scenes, with a sky mask and rough depth, from a few clear photographs."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from weather_i2i_ros.images.compressed import read_image
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.inference.fields import reduce
from weather_i2i_ros.occlusions.fog import FAR_M, flat_road_depth

Shape = tuple[int, int]


class Scene(NamedTuple):
    ground: Tensor
    """(3, H, W) RGB from 0 to 1, well exposed."""
    sky: Tensor
    """(H, W) share of each pixel that is sky."""
    depth: Tensor
    """(H, W) metres."""
    horizon: float


def load_photograph(path: Path, shape: Shape) -> Array | None:
    """RGB plus a sky mask, balanced and exposed; None if too dark or too blue to be a target."""
    size = 2 * shape[1], 2 * shape[0]
    rgb = cv2.resize(read_image(path).to_rgb(), size, interpolation=cv2.INTER_AREA) / np.float32(255)
    road = rgb[shape[0] :].mean((0, 1))
    if np.median(rgb) < 0.16 or road[2] > 1.3 * road[0]:
        return None
    sky = _sky_mask(rgb)
    rgb = (rgb * (road.mean() / road) ** 0.6).clip(0, 1)
    black = np.percentile(rgb, 0.5) * 0.8
    rgb = ((rgb - black) / (1 - black)).clip(0, 1)
    ground = np.average(rgb.mean(2), weights=1.001 - sky)
    rgb **= np.clip(np.log(0.42) / np.log(ground), 0.55, 1.3)
    return np.rint(np.dstack([rgb, sky]) * 255).astype(np.uint8)


def _sky_mask(rgb: Array) -> Array:
    """Bright, smooth and joined to the top edge."""
    rough = cv2.blur(np.abs(cv2.Laplacian(rgb[..., 2], -1)), (5, 5))
    bright = (rgb[..., 2] > 0.5) & (rgb[..., 2] > rgb[..., 0] - 0.04)
    candidate = (bright & (rough < 0.035)).astype(np.uint8)
    candidate[int(len(rgb) * 0.6) :] = 0
    labels = cv2.connectedComponents(candidate)[1]
    sky = (np.isin(labels, labels[:3]) & (labels > 0)).astype(np.uint8)
    return (cv2.dilate(sky, np.ones((7, 7), np.uint8)) * bright).astype(np.float32)


def clouds(rng: Generator, shape: Shape, cells: int) -> Tensor:
    """(H, W) smooth noise of about unit variance."""
    coarse = rng.standard_normal((cells, cells + 1), np.float32)
    return torch.from_numpy(cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC))


def colour(rng: Generator, log_std: float, base: tuple[float, float, float] = (1, 1, 1)) -> Tensor:
    """(3, 1, 1) channel gains scattered about `base`, with a mean of 1."""
    gains = np.multiply(base, np.exp(rng.normal(0, log_std, 3)))
    return torch.tensor(gains / gains.mean(), dtype=torch.float32)[:, None, None]


def rows(shape: Shape) -> Tensor:
    """(H, 1) position from 0 at the top to 1 at the bottom."""
    return torch.linspace(0, 1, shape[0])[:, None]


def make_scene(photographs: list[Array], shape: Shape, rng: Generator) -> Scene:
    height, width = shape
    photograph = photographs[rng.integers(len(photographs))]
    zoom = rng.uniform(0.55, 1)
    tall, wide = int(2 * height * zoom), int(2 * width * zoom * rng.uniform(0.8, 1))
    top, left = rng.integers(2 * height - tall + 1), rng.integers(2 * width - wide + 1)
    rgba = reduce(photograph[top : top + tall, left : left + wide], shape)
    rgba = cv2.flip(rgba, 1) if rng.random() < 0.5 else rgba
    horizon = float(np.clip((height - top) / tall + rng.normal(0, 0.08), 0.1, 0.8))
    if rng.random() < 0.55:
        _open_sky(rgba, horizon, rng)

    across = np.abs(np.linspace(-1, 1, width) - rng.uniform(-0.4, 0.4))
    walls = rng.uniform(8, 40) / (0.15 + across) * np.exp(0.3 * clouds(rng, (1, width), 5).numpy())
    road = flat_road_depth(height, horizon, rng.uniform(0.9, 1.8), rng.uniform(1.2, 4))
    depth = np.minimum(road.numpy(), walls).astype(np.float32)
    for _ in range(rng.integers(5)):
        _add_vehicle(rgba, depth, photographs[rng.integers(len(photographs))], horizon, rng)

    planes = torch.from_numpy(np.stack(cv2.split(rgba))) / 255
    return Scene(planes[:3], planes[3], torch.from_numpy(depth) + FAR_M * planes[3] ** 4, horizon)


def _open_sky(rgba: Array, horizon: float, rng: Generator) -> None:
    """Cut a skyline of roofs or trees. The photographs show far less sky than most drives."""
    height, width = rgba.shape[:2]
    roofs = rng.random() < 0.5
    steps = rng.random((1, rng.integers(4, 20)), np.float32)
    line = cv2.resize(steps, (width, 1), interpolation=cv2.INTER_NEAREST if roofs else cv2.INTER_CUBIC)
    valley = np.abs(np.linspace(-1, 1, width) - rng.uniform(-0.5, 0.5)) * rng.uniform(0, 1.5)
    edge = horizon * (0.95 - line * rng.uniform(0.1, 0.6) - valley)
    leaves = 0 if roofs else 0.02 * clouds(rng, (height, width), 50).numpy()
    sky = (rows((height, width)).numpy() + leaves < edge).astype(np.uint8) * 255
    for x in rng.integers(width, size=rng.integers(6)):
        sky[rng.integers(height // 3) :, x : x + rng.integers(1, 3)] = 0  # A pole.
    rgba[..., 3] = np.maximum(rgba[..., 3], cv2.GaussianBlur(sky, (3, 3), 0.5))


def _add_vehicle(rgba: Array, depth: Array, source: Array, horizon: float, rng: Generator) -> None:
    """A textured box that stands on the road, at the depth of its base."""
    height, width = depth.shape
    drop = rng.uniform(0.15, 0.9) ** 2 * (1 - horizon)
    base, left = int((horizon + drop) * height), rng.integers(width - 2)
    side = max(3, int(drop * height * rng.uniform(0.8, 1.6)))
    box = np.s_[max(0, base - side) : base, left : left + int(side * 1.2)]
    tall, wide = depth[box].shape
    y, x = rng.integers(len(source) - tall), rng.integers(source.shape[1] - wide)
    paint = rng.uniform(0, 1) ** 2 * 230 * colour(rng, 0.5 * rng.random() ** 2).numpy().ravel()
    body = (0.4 * source[y : y + tall, x : x + wide, :3] + 0.6 * paint).clip(0, 255)
    body[tall // 8 : tall * 3 // 8] *= 0.35  # The rear window.
    body[tall * 4 // 5 :] *= 0.15  # Wheels and shadow.
    rgba[box] = np.dstack([body, np.zeros((tall, wide))])
    depth[box] = depth[base - 1, left]

"""Varied daylight scenes, with a sky mask, rough depth and labels, from a few clear photographs."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from offline_training.methods.detection import CLASS, DOUBTFUL, SCORE
from offline_training.methods.simulation.labels import CLASSES
from offline_training.methods.simulation.photographs import Photograph
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.inference.fields import reduce
from weather_i2i_ros.occlusions.fog import FAR_M, flat_road_depth
from weather_i2i_ros.perception.boxes import PERSON, Boxes, overlaps

Shape = tuple[int, int]

CUTOUT_SCORE, CUTOUT_HEIGHT, CUTOUT_MARGIN = 0.95, 32, 0.06
MAX_ENLARGEMENT = 3.0
PEOPLE_SHARE = 0.3  # Of the objects that are pasted in. The drives show few people.


class Scene(NamedTuple):
    ground: Tensor
    """(3, H, W) RGB from 0 to 1, well exposed."""
    sky: Tensor
    """(H, W) share of each pixel that is sky."""
    depth: Tensor
    """(H, W) metres."""
    horizon: float
    labels: Array
    """As `as_rows` gives them, in pixels."""

    @property
    def shape(self) -> Shape:
        return self.sky.shape[0], self.sky.shape[1]


def clouds(rng: Generator, shape: Shape, cells: int) -> Tensor:
    """(H, W) smooth noise of about unit deviation."""
    coarse = rng.standard_normal((cells, cells + 1), np.float32)
    return torch.from_numpy(cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC))


def colour(rng: Generator, deviation: float, base: tuple[float, float, float] = (1, 1, 1)) -> Tensor:
    """(3, 1, 1) channel gains scattered about `base`, with a mean of 1."""
    gains = np.multiply(base, np.exp(rng.normal(0, deviation, 3)))
    return torch.tensor(gains / gains.mean(), dtype=torch.float32)[:, None, None]


def rows(shape: Shape) -> Tensor:
    """(H, 1) position from 0 at the top to 1 at the bottom."""
    return torch.linspace(0, 1, shape[0])[:, None]


def cropped(labels: Array, left: float, top: float, width: float, height: float) -> Array:
    """The labels inside a window, counted from its corner."""
    result = labels.copy()
    result[:, :4] = (labels[:, :4] - np.tile([left, top], 2)).clip(0, np.tile([width, height], 2))
    before, after = ((part[:, 2:4] - part[:, :2]).prod(1) for part in (labels, result))
    result[after < 0.6 * before, SCORE] = DOUBTFUL
    return np.asarray(result[after > 0])


class Scenes:
    def __init__(self, photographs: Sequence[Photograph]) -> None:
        self._photographs = photographs
        self._cutouts: list[list[Array]] = [[] for _ in CLASSES]
        for rgba, labels in photographs:
            crowded = (overlaps(Boxes.of(labels[:, :4]), Boxes.of(labels[labels[:, SCORE] > 0.8, :4])) > 0.15).sum(
                1
            ) > 1
            for label in labels[(labels[:, SCORE] > CUTOUT_SCORE) & ~crowded]:
                size = np.tile(label[2:4] - label[:2], 2)
                left, top, right, bottom = np.rint(label[:4] + CUTOUT_MARGIN * size * [-1, -1, 1, 1]).astype(int)
                if min(left, top) >= 0 and right <= rgba.shape[1] and CUTOUT_HEIGHT + top <= bottom <= len(rgba):
                    self._cutouts[int(label[CLASS])].append(rgba[top:bottom, left:right])

    def draw(self, shape: Shape, rng: Generator) -> Scene:
        rgba, labels, horizon = self._window(shape, rng)
        if rng.random() < 0.55:
            _open_sky(rgba, labels, horizon, rng)
        depth = _street_depth(shape, horizon, rng)
        # Far ones first, so that near ones hide them.
        for distance in np.sort(rng.uniform(0.25, 0.95, rng.integers(6))):
            labels = self._paste(rgba, depth, labels, horizon, distance**2 * (1 - horizon), rng)
        return _scene(rgba, depth, horizon, labels)

    def _window(self, shape: Shape, rng: Generator) -> tuple[Array, Array, float]:
        """Part of a photograph, perhaps mirrored, with its labels and its horizon."""
        rgba, labels = self._photographs[int(rng.integers(len(self._photographs)))]
        aspect = shape[1] / shape[0] * rng.uniform(0.9, 1.15)
        wide = min(rgba.shape[1], len(rgba) * aspect) * rng.uniform(0.6, 1)
        wide, tall = max(1, int(wide)), max(1, int(wide / aspect))
        top, left = int(rng.integers(len(rgba) - tall + 1)), int(rng.integers(rgba.shape[1] - wide + 1))
        window = rgba[top : top + tall, left : left + wide]
        window = reduce(window, shape) if wide > 1.5 * shape[1] else cv2.resize(window, shape[::-1])
        labels = cropped(labels, left, top, wide, tall)
        labels[:, :4] *= np.tile([shape[1] / wide, shape[0] / tall], 2)
        if rng.random() < 0.5:
            window, labels[:, [0, 2]] = cv2.flip(window, 1), shape[1] - labels[:, [2, 0]]
        return window, labels, float(np.clip((len(rgba) / 2 - top) / tall + rng.normal(0, 0.06), 0.1, 0.8))

    def _paste(self, rgba: Array, depth: Array, labels: Array, horizon: float, drop: float, rng: Generator) -> Array:
        """Stands an object from another photograph on the road, `drop` frame heights below the horizon."""
        height, width = depth.shape
        kind = CLASSES.index(PERSON) if rng.random() < PEOPLE_SHARE else 0
        if not self._cutouts[kind]:
            return labels
        cutout, base = self._cutouts[kind][rng.integers(len(self._cutouts[kind]))], int((horizon + drop) * height)
        tall = int(min(drop * height * rng.uniform(0.7, 1.5), base, MAX_ENLARGEMENT * len(cutout) * width / 640))
        wide = round(tall * cutout.shape[1] / len(cutout))
        if min(tall, wide) < 4 or wide > width // 2:
            return labels
        left = rng.integers(width - wide + 1)
        box = np.s_[base - tall : base, left : left + wide]
        patch = cv2.resize(cutout[:, :: rng.choice([1, -1])], (wide, tall), interpolation=cv2.INTER_AREA)
        patch = np.dstack([patch[..., rng.permutation(3)] * rng.uniform(0.6, 1.1), np.zeros((tall, wide))])
        down, across = np.linspace(-1, 1, tall)[:, None], np.linspace(-1, 1, wide)
        roundness = np.where(down < 0, 3, 8)  # A roof is narrower than the wheels below it.
        cover = ((1 - (np.abs(down) ** roundness + np.abs(across) ** roundness) ** (1 / roundness)) * 10).clip(0, 1)
        rgba[box] = (rgba[box] + cover[..., None] * (patch - rgba[box])).clip(0, 255)
        depth[box] += cover * (depth[base - 1, left] - depth[box])
        margin = np.array([wide, tall, -wide, -tall]) * CUTOUT_MARGIN / (1 + 2 * CUTOUT_MARGIN)
        corners = np.array([left, base - tall, left + wide, base]) + margin
        hidden = overlaps(Boxes.of(labels[:, :4]), Boxes.of(corners, crowd=[True]))[:, 0] > 0.3
        labels[hidden, SCORE] = DOUBTFUL
        return np.vstack([labels, [*corners, 1, kind]])


def whole_scene(photograph: Photograph, rng: Generator) -> Scene:
    """The photograph as it is, with nothing cut or pasted."""
    rgba, labels = photograph
    return _scene(rgba, _street_depth((len(rgba), rgba.shape[1]), 0.5, rng), 0.5, labels)


def _street_depth(shape: Shape, horizon: float, rng: Generator) -> Array:
    """Metres to a flat road between two walls."""
    across = np.abs(np.linspace(-1, 1, shape[1]) - rng.uniform(-0.4, 0.4))
    walls = rng.uniform(8, 40) / (0.15 + across) * np.exp(0.3 * clouds(rng, (1, shape[1]), 5).numpy())
    road = flat_road_depth(shape[0], horizon, rng.uniform(0.9, 1.8), rng.uniform(1.2, 4))
    return np.asarray(np.minimum(road.numpy(), walls), np.float32)


def _scene(rgba: Array, depth: Array, horizon: float, labels: Array) -> Scene:
    ground, (sky,) = (torch.from_numpy(np.stack(cv2.split(rgba))) / 255).split([3, 1])
    depth = cv2.blur(depth.clip(max=400), (1 + rgba.shape[1] // 100,) * 2)
    return Scene(ground, sky, torch.from_numpy(depth) + FAR_M * sky**4, horizon, labels)


def _open_sky(rgba: Array, labels: Array, horizon: float, rng: Generator) -> None:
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
        sky[rng.integers(height // 3) :, x : x + rng.integers(1, 2 + width // 150)] = 0  # A pole.
    for left, top, right, bottom in labels[:, :4].astype(int):
        sky[top:bottom, left:right] = 0
    rgba[..., 3] = np.maximum(rgba[..., 3], cv2.GaussianBlur(sky, (3, 3), 0.5))

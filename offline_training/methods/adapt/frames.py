"""Batches of unpaired frames, from the folders adverse and sunny."""

from pathlib import Path
from typing import NamedTuple

import cv2
from numpy.random import Generator as Rng
from torch import Tensor

from offline_training.engine.progress import reported
from offline_training.engine.store import stored
from offline_training.methods.cut import augmented, planar, read_rgb
from weather_i2i_ros.errors import TrainingError
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.recordings.image_files import list_images

MIN_FRAMES = 20


class Batch(NamedTuple):
    adverse: Tensor
    """(N, 3, H, W) from 0 to 1, as is `sunny`."""
    sunny: Tensor


class Split(NamedTuple):
    """File names. The shorter side repeats, so that one range of numbers draws from both."""

    adverse: list[str]
    sunny: list[str]


def _split(adverse: list[str], sunny: list[str]) -> Split:
    numbers = range(max(len(adverse), len(sunny)))
    return Split(*([names[number % len(names)] for number in numbers] for names in (adverse, sunny)))


class UnpairedFrames:
    """The last tenth of each folder is for validation."""

    def __init__(self, folder: Path, size: tuple[int, int]) -> None:
        self._folder, self._size = folder, size
        sides = [[f"{side}/{name}" for name in list_images(folder / side)] for side in Split._fields]
        if min(map(len, sides)) < MIN_FRAMES:
            raise TrainingError(f"{folder} needs the folders adverse and sunny, with at least {MIN_FRAMES} images each")
        self.train = _split(*(names[: len(names) * 9 // 10] for names in sides))
        self.val = _split(*(names[len(names) * 9 // 10 :] for names in sides))
        # Now, so that a bad file stops the run at its start.
        names = [name for side in sides for name in side]
        frames = stored(map(self._resize, reported(names, "frames", len(names))))
        self.resized = dict(zip(names, frames, strict=True))

    def read(self, name: str) -> Array:
        """RGB at its own size."""
        return read_rgb(self._folder / name)

    def _resize(self, name: str) -> Array:
        return cv2.resize(self.read(name), self._size, interpolation=cv2.INTER_AREA)

    def batch(self, size: int, rng: Rng) -> Batch:
        drawn = rng.integers(len(self.train.adverse), size=(2, size)).tolist()
        adverse, sunny = (
            planar(augmented(rng, self.resized[names[number]])[0] for number in numbers) / 255
            for names, numbers in zip(self.train, drawn, strict=True)
        )
        return Batch(adverse, sunny)

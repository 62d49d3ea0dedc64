"""Batches of coarsely aligned pairs."""

import functools
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator as Rng
from torch import Tensor
from tqdm import tqdm

from offline_training.methods.capit.config import CapitSettings
from offline_training.methods.capit.masks import Masks
from offline_training.methods.cut import CACHE_BYTES, augmented, planar, read_rgb
from offline_training.pairing.registration import warped
from offline_training.pairing.table import Pair
from weather_i2i_ros.errors import TrainingError
from weather_i2i_ros.images.frame import Array

_PAIR_CHANNELS = 3 + 4 + 3  # Of what `_load` returns.
_ALL_BACKGROUND = 250  # Of 255. Resizing mixes the mask's edge, which then counts as foreground.


class Batch(NamedTuple):
    adverse: Tensor
    """(N, 3, H, W) from 0 to 1, as are `sunny` and `unpaired_sunny`."""
    sunny: Tensor
    background: Tensor
    """(N, 1, H, W): M of equation 3, less what registration moved out of the frame."""
    unpaired_sunny: Tensor
    """Sunny frames of other places, for the unpaired GAN loss."""


class Pairs:
    def __init__(self, folder: Path, pairs: list[Pair], settings: CapitSettings) -> None:
        self._folder, self._settings = folder, settings
        self.train, self.val = ([pair for pair in pairs if pair.split == split] for split in ("train", "val"))
        if not self.val:  # The test pairs stay untouched.
            cut = len(self.train) * 9 // 10
            self.train, self.val = self.train[:cut], self.train[cut:]
        if not self.train:
            raise TrainingError(f"{folder} needs at least two pairs for training")
        names = sorted({name for pair in self.train + self.val for name in (pair.adverse, pair.sunny)})
        self._masks = Masks(settings.masks, folder, names)
        # Now, so that they are not charged to the time budget, and a bad file stops the run at its start.
        for name in tqdm(names, "masks", leave=False, disable=None):
            self._masks.foreground(name, self.read(name))
        self._size = settings.frame_size
        self._planes = functools.lru_cache(CACHE_BYTES // (_PAIR_CHANNELS * self._size[0] * self._size[1]))(self._load)

    def read(self, name: str) -> Array:
        """RGB at its own size."""
        return read_rgb(self._folder / name)

    def _load(self, index: int, validation: bool) -> tuple[Array, Array, Array]:
        """Adverse RGB; registered sunny RGB with the background as a fourth channel; sunny RGB as taken."""
        pair: Pair = (self.val if validation else self.train)[index]
        adverse, adverse_background = self._with_background(pair.adverse)
        sunny, sunny_background = self._with_background(pair.sunny)
        warp = pair.warp if self._settings.register else np.eye(2, 3)
        background = np.minimum(adverse_background, warped(sunny_background, warp))
        return adverse, np.dstack([warped(sunny, warp, cv2.BORDER_REFLECT), background]), sunny

    def _with_background(self, name: str) -> list[Array]:
        rgb = self.read(name)
        background = (~self._masks.foreground(name, rgb)).astype(np.uint8) * 255
        return [cv2.resize(image, self._size, interpolation=cv2.INTER_AREA) for image in (rgb, background)]

    def batch(self, size: int, rng: Rng) -> Batch:
        chosen, others = rng.integers(len(self.train), size=(2, size)).tolist()
        pairs = [augmented(rng, *self._planes(index, False)[:2]) for index in chosen]
        return _stack(*zip(*pairs, strict=True), [augmented(rng, self._planes(n, False)[2])[0] for n in others])

    def validation(self, index: int) -> Batch:
        adverse, sunny, other = self._planes(index, True)
        return _stack([adverse], [sunny], [other])


def _stack(*groups: "list[Array] | tuple[Array, ...]") -> Batch:
    adverse, sunny, other = (planar(group) for group in groups)
    sunny, background = sunny.split([3, 1], 1)
    return Batch(adverse / 255, sunny / 255, background > _ALL_BACKGROUND, other / 255)

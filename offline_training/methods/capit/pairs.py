"""Batches of coarsely aligned pairs."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator as Rng
from torch import Tensor

from offline_training.engine.progress import reported
from offline_training.engine.store import stored
from offline_training.methods.capit.config import CapitSettings
from offline_training.methods.capit.masks import Masks
from offline_training.methods.cut import augmented, planar, read_rgb
from offline_training.networks.colour_map import channel_histograms
from offline_training.pairing.registration import warped
from offline_training.pairing.table import Pair
from weather_i2i_ros.errors import TrainingError
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.recordings.recording import evenly

HISTOGRAM_PAIRS = 1000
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
        # Now, so that masks are not charged to the time budget, and a bad file stops the run at its start.
        self._size, pairs = settings.frame_size, self.train + self.val
        self._planes = stored(map(self._load, reported(pairs, "frames and masks", len(pairs))))

    def read(self, name: str) -> Array:
        """RGB at its own size."""
        return read_rgb(self._folder / name)

    def _load(self, pair: Pair) -> Array:
        """The bytes of three images; see `_images`."""
        adverse, adverse_background = self._with_background(pair.adverse)
        sunny, sunny_background = self._with_background(pair.sunny)
        warp = pair.warp if self._settings.register else np.eye(2, 3)
        background = np.minimum(adverse_background, warped(sunny_background, warp))
        return np.concatenate([adverse, np.dstack([warped(sunny, warp, cv2.BORDER_REFLECT), background]), sunny], None)

    def _with_background(self, name: str) -> list[Array]:
        rgb = self.read(name)
        background = (~self._masks.foreground(name, rgb)).astype(np.uint8) * 255
        return [cv2.resize(image, self._size, interpolation=cv2.INTER_AREA) for image in (rgb, background)]

    def _images(self, index: int) -> list[Array]:
        """Adverse RGB; registered sunny RGB with the background as a fourth channel; sunny RGB as taken."""
        width, height = self._size
        parts = np.split(self._planes[index], [3 * width * height, 7 * width * height])
        return [part.reshape(height, width, -1) for part in parts]

    def histograms(self) -> tuple[Array, Array]:
        """Of the adverse and the sunny training frames, over the background that both frames of a pair show."""
        counts = np.zeros((2, 3, 256))
        for index in evenly(range(len(self.train)), HISTOGRAM_PAIRS):
            adverse, sunny, _ = (image[::2, ::2] for image in self._images(index))
            shared = sunny[..., 3] > _ALL_BACKGROUND
            counts += [channel_histograms(image[shared][:, :3]) for image in (adverse, sunny)]
        return counts[0], counts[1]

    def batch(self, size: int, rng: Rng) -> Batch:
        chosen, others = rng.integers(len(self.train), size=(2, size)).tolist()
        pairs = [augmented(rng, *self._images(index)[:2]) for index in chosen]
        return _stack(*zip(*pairs, strict=True), [augmented(rng, self._images(index)[2])[0] for index in others])

    def validation(self, index: int) -> Batch:
        return _stack(*([image] for image in self._images(len(self.train) + index)))


def _stack(*groups: "list[Array] | tuple[Array, ...]") -> Batch:
    adverse, sunny, other = (planar(group) for group in groups)
    sunny, background = sunny.split([3, 1], 1)
    return Batch(adverse / 255, sunny / 255, background > _ALL_BACKGROUND, other / 255)

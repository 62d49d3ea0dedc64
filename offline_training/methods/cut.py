"""What CAPIT and `adapt` both take from CUT (Park et al.): a patch GAN and PatchNCE, on crops of augmented frames."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from numpy.random import Generator as Rng
from torch import Tensor

from offline_training.methods.critic import CriticSettings
from weather_i2i_ros.errors import FrameError, TrainingError
from weather_i2i_ros.images.compressed import read_image
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.settings import require_within

MIN_ZOOM = 0.8


@dataclass(frozen=True)
class CutSettings(CriticSettings):
    gan_weight: float = 1.0
    input_nce_weight: float = 0.0
    retention_weight: float = 10.0
    patches: int = 256
    temperature: float = 0.07
    frame_width: int = 512
    frame_height: int = 288
    crop_width: int = 192
    crop_height: int = 128

    def __post_init__(self) -> None:
        super().__post_init__()
        require_within(self, gan_weight=(0, 1e4), input_nce_weight=(0, 1e4), patches=(2, 4096), temperature=(1e-3, 10))
        require_within(self, frame_width=(64, 4096), frame_height=(64, 4096), retention_weight=(0, 1e4))
        require_within(self, crop_width=(32, self.frame_width), crop_height=(32, self.frame_height))

    @property
    def frame_size(self) -> tuple[int, int]:
        """Width first, as OpenCV takes it."""
        return self.frame_width, self.frame_height


def random_crop(settings: CutSettings) -> Any:
    """An index into (N, C, H, W) frames. The generator sees them whole, as when served; the losses see this part."""
    # Drawn past the frame's edges and pushed back in, or the edges would hardly ever be seen.
    top, left = (
        int(torch.randint(-crop // 2, whole - crop // 2 + 1, ()).clamp(0, whole - crop))
        for whole, crop in ((settings.frame_height, settings.crop_height), (settings.frame_width, settings.crop_width))
    )
    return np.s_[..., top : top + settings.crop_height, left : left + settings.crop_width]


def read_rgb(path: Path) -> Array:
    try:
        return read_image(path).to_rgb()
    except FrameError as error:
        raise TrainingError(f"{path}: {error}") from error


def augmented(rng: Rng, *images: Array) -> list[Array]:
    """One zoom, shift and flip for all of them."""
    (height, width), zoom, flip = images[0].shape[:2], rng.uniform(MIN_ZOOM, 1), rng.random() < 0.5
    wide, tall = int(width * zoom), int(height * zoom)
    left, top = rng.integers(width - wide + 1), rng.integers(height - tall + 1)
    zoomed = (cv2.resize(image[top : top + tall, left : left + wide], (width, height)) for image in images)
    return [cv2.flip(image, 1) if flip else image for image in zoomed]


def planar(images: Iterable[Array]) -> Tensor:
    """H×W×C uint8 images as contiguous (N, C, H, W) uint8."""
    return torch.from_numpy(np.array([cv2.split(image) for image in images]))

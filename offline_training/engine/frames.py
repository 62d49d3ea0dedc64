"""One domain's frames, with no pairs: a folder, a video or a bag, held at one size."""

import logging
import statistics
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from offline_training.engine.progress import reported
from weather_i2i_ros.errors import FrameError, TrainingError
from weather_i2i_ros.images.depth import depth_in_metres
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.recordings.paths import open_recording
from weather_i2i_ros.recordings.recording import evenly
from weather_i2i_ros.recordings.sidecars import SidecarFiles

logger = logging.getLogger(__name__)

MIN_FRAMES = 10
MEMORY_BYTES = 4 << 30
WIDEST = 16 / 9  # The shape that memory is planned for.


class Frames:
    """Of more frames than `most`, or than fit in `MEMORY_BYTES`, an even sample is kept."""

    def __init__(
        self,
        path: Path,
        width: int,
        height: int | None = None,
        *,
        depth: Path | None = None,
        masks: Path | None = None,
        camera: str | None = None,
        most: int = 1 << 30,
    ) -> None:
        """Frames are never squeezed. `maps` holds metres or masks.

        With a `height`, they are scaled to just cover `width` by `height`, and any of an unusual shape is then
        cropped to the usual one, so that they stack. Without, they are at most `width` wide.
        """
        recording = open_recording(path, camera=camera)
        names, given = list(recording.listing()), depth or masks
        maps = SidecarFiles(given, names) if given else None
        pixels = max(width * height, height * height * WIDEST) if height else width * width
        fitting = int(MEMORY_BYTES / ((7 if maps else 3) * pixels))
        wanted = evenly([name for name in names if maps is None or name in maps], min(most, fitting))
        self.path = path
        self.names: list[str] = []
        self.rgb: list[Array] = []
        self.maps: list[Array] = []
        for stamped in reported(recording.frames(set(wanted)), f"reading {path.name}", len(wanted)):
            tall, wide = stamped.frame.shape
            scale = max(width / wide, height / tall) if height else min(1, width / wide)
            size = round(wide * scale), max(1, round(tall * scale))
            try:
                if maps:
                    values = depth_in_metres(maps.read(stamped.name)) if depth else _mask(maps.read(stamped.name))
                    self.maps.append(cv2.resize(values, size, interpolation=cv2.INTER_NEAREST_EXACT))
            except FrameError as error:
                recording.skipped.add(stamped.name, error)
                continue
            self.names.append(stamped.name)
            self.rgb.append(cv2.resize(stamped.frame.to_rgb(), size, interpolation=cv2.INTER_AREA))
        for reason in recording.skipped.losses + recording.skipped.reasons:
            logger.warning("skipped in %s: %a", path, reason)
        if len(self.rgb) < len(names):
            logger.info("%s: using %d of %d frames", path, len(self.rgb), len(names))
        if len(self.rgb) < MIN_FRAMES:
            raise TrainingError(f"{path} has {len(self.rgb)} usable frames, and at least {MIN_FRAMES} are needed")
        if height:
            usual = statistics.mode(rgb.shape[:2] for rgb in self.rgb)
            self.rgb = [cropped(rgb, usual) for rgb in self.rgb]
            self.maps = [cropped(values, usual, cv2.INTER_NEAREST_EXACT) for values in self.maps]
        cut = len(self.rgb) * 9 // 10
        self.train, self.held_out = range(cut), range(cut, len(self.rgb))

    def tensors(self, numbers: Sequence[int]) -> tuple[Tensor, Tensor]:
        """(N, 3, H, W) from 0 to 1, and (N, 1, H, W) maps, which are empty if there are none."""
        images = stacked([self.rgb[n] for n in numbers])
        return images, torch.from_numpy(np.stack([self.maps[n] for n in numbers]))[:, None] if self.maps else images[:0]

    def draw(self, count: int, rng: Generator, mirrored: bool = True) -> tuple[Tensor, Tensor]:
        images, maps = self.tensors(rng.integers(len(self.train), size=count).tolist())
        return (images.flip(3), maps.flip(3)) if mirrored and rng.random() < 0.5 else (images, maps)


def stacked(frames: Sequence[Array]) -> Tensor:
    """H×W×3 uint8 frames as (N, 3, H, W) from 0 to 1."""
    return torch.from_numpy(np.stack(frames)).permute(0, 3, 1, 2) / 255


def cropped(pixels: Array, shape: tuple[int, ...], interpolation: int = cv2.INTER_LINEAR) -> Array:
    """The largest middle part of that shape, at that size."""
    if pixels.shape[:2] == shape:
        return pixels
    scale = min(pixels.shape[0] / shape[0], pixels.shape[1] / shape[1])
    tall, wide = (max(1, round(side * scale)) for side in shape)
    top, left = (pixels.shape[0] - tall) // 2, (pixels.shape[1] - wide) // 2
    return cv2.resize(pixels[top : top + tall, left : left + wide], shape[::-1], interpolation=interpolation)


def _mask(values: Array) -> Array:
    """From 0 to 1, whether a soiled pixel is saved as 255, as 1, or as one of several class numbers."""
    return (values / 255 if values.max() > 16 else values > 0).clip(0, 1).astype(np.float32)

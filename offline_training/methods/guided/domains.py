"""The two domains of a guided run, from the folders source and target."""

from pathlib import Path
from typing import NamedTuple

import cv2
from numpy.random import Generator as Rng
from torch import Tensor

from offline_training.engine.frames import Frames, cropped, stacked
from offline_training.methods.guided.config import GuidedConfig
from weather_i2i_ros.errors import TrainingError
from weather_i2i_ros.images.frame import Array, at_width
from weather_i2i_ros.recordings.paths import open_recording
from weather_i2i_ros.recordings.recording import evenly

SOURCE, TARGET, DEPTH, MASKS = "source", "target", "source_depth", "target_masks"
# The fields treat all detail above the working size alike, so a size well above it shows what a camera's frame gets.
VALIDATION_ZOOM, MIN_VALIDATION_WIDTH = 2, 512
_LUMA = 0.299, 0.587, 0.114  # BT.601.


class Batch(NamedTuple):
    source: Tensor
    depth: Tensor
    """(N, H, W) metres for the source frames, or empty."""
    target: Tensor


class Domains:
    def __init__(self, config: GuidedConfig, source: Frames, target: Frames) -> None:
        self._settings, self.source, self.target = config.guided, source, target
        self._validated = [evenly(frames.held_out, config.validation_size) for frames in (source, target)]
        self._sources, self.held_out_targets = _read_larger([source, target], self._validated)

    @classmethod
    def under(cls, data: Path, config: GuidedConfig) -> "Domains":
        needed = SOURCE, TARGET, *([MASKS] if config.guided.guide == "gan" else [])
        if missing := [name for name in needed if not (data / name).is_dir()]:
            raise TrainingError(f"{data} needs the folders {', '.join(needed)}; it has no {missing[0]}")
        source = Frames(data / SOURCE, config.width, config.height, depth=depth_under(data, config))
        return cls(config, source, Frames(data / TARGET, config.width, config.height))

    def batch(self, size: int, rng: Rng) -> Batch:
        mirrored = self._settings.kind != "composite"  # A watermark reads one way.
        source, depth = self.source.draw(size, rng, mirrored)
        return self._batch(source, depth, self.target.draw(size, rng, mirrored)[0])

    @property
    def held_out_count(self) -> int:
        return len(self._sources)

    def held_out(self, index: int) -> Batch:
        """One frame of each domain, as large as validation takes them. The depth keeps the size it has in training."""
        source, target = (stacked([frames[index % len(frames)]]) for frames in (self._sources, self.held_out_targets))
        _small, depth = self.source.tensors([self._validated[0][index % len(self._sources)]])
        return self._batch(source, depth, target)

    def _batch(self, source: Tensor, depth: Tensor, target: Tensor) -> Batch:
        if self._settings.grey_source:
            source = (source * source.new_tensor(_LUMA)[:, None, None]).sum(1, True).expand_as(source)
        return Batch(source, depth[:, 0], target)


def _read_larger(domains: list[Frames], numbers: list[list[int]]) -> list[list[Array]]:
    """Those frames again, all at one multiple of their size in training, which the coarser camera limits."""
    zoom, read = max(VALIDATION_ZOOM, MIN_VALIDATION_WIDTH / domains[0].rgb[0].shape[1]), []
    for frames, wanted in zip(domains, numbers, strict=True):
        names, width = {frames.names[number] for number in wanted}, frames.rgb[0].shape[1]
        recording = open_recording(frames.path)
        read.append([at_width(stamped.frame.to_rgb(), round(zoom * width)) for stamped in recording.frames(names)])
        zoom = min(zoom, max(1, max(rgb.shape[1] for rgb in read[-1]) / width))
    shapes = [tuple(round(zoom * side) for side in frames.rgb[0].shape[:2]) for frames in domains]
    return [[cropped(rgb, shape, cv2.INTER_AREA) for rgb in larger] for larger, shape in zip(read, shapes, strict=True)]


def depth_under(data: Path, config: GuidedConfig) -> Path | None:
    return data / DEPTH if config.guided.kind == "fog" and (data / DEPTH).exists() else None

"""The two domains of a guided run, from the folders source and target."""

from pathlib import Path
from typing import NamedTuple

from numpy.random import Generator as Rng
from torch import Tensor

from offline_training.engine.frames import Frames
from offline_training.methods.guided.config import GuidedConfig
from weather_i2i_ros.errors import TrainingError

SOURCE, TARGET, DEPTH, MASKS = "source", "target", "source_depth", "target_masks"
_LUMA = 0.299, 0.587, 0.114  # BT.601.


class Batch(NamedTuple):
    source: Tensor
    depth: Tensor
    """(N, H, W) metres for the source frames, or empty."""
    target: Tensor


class Domains:
    def __init__(self, config: GuidedConfig, source: Frames, target: Frames) -> None:
        self._settings, self.source, self.target = config.guided, source, target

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

    def held_out(self, index: int) -> Batch:
        source, target = (f.tensors([f.held_out[index % len(f.held_out)]]) for f in (self.source, self.target))
        return self._batch(*source, target[0])

    def _batch(self, source: Tensor, depth: Tensor, target: Tensor) -> Batch:
        if self._settings.grey_source:
            source = (source * source.new_tensor(_LUMA)[:, None, None]).sum(1, True).expand_as(source)
        return Batch(source, depth[:, 0], target)


def depth_under(data: Path, config: GuidedConfig) -> Path | None:
    return data / DEPTH if config.guided.kind == "fog" and (data / DEPTH).exists() else None

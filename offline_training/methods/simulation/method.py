"""The method behind the default model: undo simulated weather, where the truth is known."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator as Rng
from torch import Tensor
from torch.nn import functional

from offline_training.engine.method import Losses, as_rgb, on_device
from offline_training.methods.simulation.config import SimulationConfig
from offline_training.methods.simulation.scenes import load_photograph, make_scene
from offline_training.methods.simulation.weather import CONDITIONS
from offline_training.methods.translation import TranslationMethod
from offline_training.networks.generator import Generator
from weather_i2i_ros.errors import FrameError, TrainingError
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.recordings.suffixes import IMAGE_SUFFIXES

logger = logging.getLogger(__name__)

MAX_SHIFT = 6


class Batch(NamedTuple):
    images: Tensor
    targets: Tensor
    adverse: Tensor


class SimulatedWeather(TranslationMethod[SimulationConfig, Generator]):
    def __init__(self, config: SimulationConfig, data: Path, _generator: Generator | None = None) -> None:
        super().__init__(config)
        self._photographs: dict[bool, list[Array]] = {False: [], True: []}
        for pattern in config.simulation.photographs:
            paths = sorted(p for p in data.glob(pattern) if p.suffix.lower() in IMAGE_SUFFIXES)
            if not paths:
                raise TrainingError(f"no image in {data} matches {pattern!r}")
            usable = [p for p in map(self._load, paths) if p is not None]
            cut = len(usable) * 9 // 10
            self._photographs[False] += usable[:cut]
            self._photographs[True] += usable[cut:]
            logger.info("%s: %d of %d are in good daylight", pattern, len(usable), len(paths))
        if not self._photographs[False]:
            raise TrainingError(f"{data} needs at least two photographs in good daylight")

    def _load(self, path: Path) -> Array | None:
        try:
            return load_photograph(path, self._config.shape)
        except FrameError as error:
            logger.warning("skipped %s: %s", path, error)
            return None

    def batch(self, rng: Rng, validation: bool = False) -> Batch:
        config = self._config
        shares = np.array(list(config.simulation.conditions.values()))
        names = rng.choice(list(config.simulation.conditions), config.batch_size, p=shares / shares.sum())
        photographs = self._photographs[validation]
        samples = [CONDITIONS[name](make_scene(photographs, config.shape, rng), rng) for name in names]
        images, targets, adverse = zip(*samples, strict=True)
        return Batch(torch.stack(images), torch.stack(targets), torch.tensor(adverse).float()[:, None])

    def losses(self, generator: Generator, batch: Batch) -> Losses:
        """The fields are judged before the gate, so a wrong gate does little harm."""
        result, gate = self.translate(generator, batch.images)
        error, weights = result - batch.targets, self._config.simulation
        # Plain L1 is content with the right brightness; differences ask for the right contrast.
        coarse = functional.avg_pool2d(error, 4)
        edges = torch.stack([e.diff(dim=axis).abs().mean() for e in (error, coarse) for axis in (2, 3)]).sum()
        terms = {"pixels": error.abs().mean(), "edges": weights.edge_weight * edges}
        if weights.steady_weight:
            terms["steady"] = weights.steady_weight * self._jitter(generator, batch.images, result)
        if gate is not None:
            terms["gate"] = weights.gate_weight * functional.binary_cross_entropy_with_logits(gate, batch.adverse)
        return Losses(terms)

    def _jitter(self, generator: Generator, images: Tensor, result: Tensor) -> Tensor:
        """How much half the frames' results change when they move a few pixels. In a drive, that is flicker."""
        count, (down, across) = len(images) // 2 + 1, torch.randint(1, MAX_SHIFT, (2,)).tolist()
        moved = functional.pad(images[:count], (across, -across, down, -down), mode="reflect")
        again = self.translate(generator, moved)[0]
        change = again[..., down:, across:] - result[:count, :, :-down, :-across]
        return functional.avg_pool2d(change, 16).abs().mean()

    def _held_out(self, index: int) -> Batch:
        return self.batch(np.random.default_rng(index), validation=True)

    def validate(self, generator: Generator) -> dict[str, float]:
        batches = range(math.ceil(self._config.validation_size / self._config.batch_size))
        terms = [self.losses(generator, on_device(self._held_out(index), generator)).terms for index in batches]
        figures = {name: float(np.mean([batch[name].item() for batch in terms])) for name in terms[0]}
        return figures | {"score": sum(figures.values())}

    def examples(self) -> Iterator[tuple[Array, Array]]:
        images, targets, _ = self._held_out(0)
        return zip(map(as_rgb, images[:4]), map(as_rgb, targets[:4]), strict=True)

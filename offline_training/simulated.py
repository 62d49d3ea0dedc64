"""The method behind the default model: undo simulated weather, where the truth is known."""

import logging
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from offline_training.config import Config
from offline_training.data.scenes import load_photograph, make_scene
from offline_training.data.weather import CONDITIONS
from offline_training.networks.field_generator import FieldGenerator
from weather_i2i_ros.errors import FrameError, TrainingError
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.inference.fields_torch import apply_fields
from weather_i2i_ros.recordings.stills import IMAGE_SUFFIXES

logger = logging.getLogger(__name__)


class SimulatedWeather:
    def __init__(self, config: Config, data: Path) -> None:
        self._config = config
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

    def batch(self, step: int, validation: bool = False) -> list[Tensor]:
        """Images, targets and whether each is adverse. The same step gives the same batch."""
        config = self._config
        rng = np.random.default_rng([config.seed, validation, step])
        shares = np.array(list(config.simulation.conditions.values()))
        names = rng.choice(list(config.simulation.conditions), config.batch_size, p=shares / shares.sum())
        photographs = self._photographs[validation]
        samples = [CONDITIONS[name](make_scene(photographs, config.shape, rng), rng) for name in names]
        images, targets, adverse = zip(*samples, strict=True)
        return [torch.stack(images), torch.stack(targets), torch.tensor(adverse).float()[:, None]]

    def losses(self, generator: FieldGenerator, batch: list[Tensor]) -> dict[str, Tensor]:
        """Weighted terms. The fields are judged before the gate, so a wrong gate does little harm."""
        images, targets, adverse = batch
        prediction = generator.predict(images)
        error = apply_fields(images, prediction.gain, prediction.bias, self._config.reach) - targets
        # Plain L1 is content with the right brightness; differences ask for the right contrast.
        coarse = functional.avg_pool2d(error, 4)
        edges = sum(e.diff(dim=axis).abs().mean() for e in (error, coarse) for axis in (2, 3))
        gate = functional.binary_cross_entropy_with_logits(prediction.adverse, adverse)
        weights = self._config.simulation
        return {
            "pixels": error.abs().mean(),
            "edges": weights.edge_weight * torch.as_tensor(edges),
            "gate": weights.gate_weight * gate,
        }

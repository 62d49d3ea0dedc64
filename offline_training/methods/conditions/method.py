"""The method behind the packaged conditions network: heads on frozen features of rendered frames."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator as Rng
from torch import Tensor
from torch.nn import functional

from offline_training.engine.method import Losses, Method, on_device
from offline_training.engine.progress import reported
from offline_training.engine.store import stored
from offline_training.methods.conditions.config import ConditionsConfig
from offline_training.methods.conditions.examples import draw_pair
from offline_training.methods.simulation.labels import Labeller
from offline_training.methods.simulation.method import read_photographs
from offline_training.methods.simulation.scenes import Scenes
from offline_training.networks.condition_network import CELL, COARSE, FINE, LEVELS, Backbone, Features, Heads, served
from weather_i2i_ros.conditions import CONDITIONS
from weather_i2i_ros.conditions.thresholds import Thresholds
from weather_i2i_ros.errors import TrainingError
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.perception.pretrained import unit_batch

CONDITION_WEIGHT, CELLS_WEIGHT, SOILED_WEIGHT = 0.15, 2.0, 0.3
LABEL_SMOOTHING = 0.05
UNSEEN_WEIGHT = 0.2  # Of a cell whose soiling does not show.
PLAIN_SHARE = 0.03  # A frame in which less soiling shows counts for less as an example of a soiled lens.


class Batch(NamedTuple):
    features: Features
    conditions: Tensor
    """(N,) indices in `CONDITIONS`."""
    soiled: Tensor
    """(N, h, w) the share of each cell."""
    visible: Tensor


class RenderedConditions(Method[Heads]):
    def __init__(self, config: ConditionsConfig, data: Path) -> None:
        self._config, settings = config, config.conditions
        labeller = Labeller(settings.labeller) if settings.labeller else None
        found = [read_photographs(data, pattern, labeller) for pattern in settings.photographs]
        train = [photograph for own in found for photograph in own[: len(own) * 9 // 10]]
        if not train:
            raise TrainingError(f"{data} needs at least two photographs in good daylight")
        self._scenes = Scenes(train), Scenes([photograph for own in found for photograph in own[len(own) * 9 // 10 :]])
        self.trained_on = f"{settings.pairs:,} pairs of frames rendered from {len(train)} photographs"
        self.backbone = Backbone()
        rows, columns = config.height // CELL, config.width // CELL
        self._record = np.dtype(
            [
                ("fine", np.float16, (2 * rows, 2 * columns, FINE)),
                ("coarse", np.float16, (rows, columns, COARSE)),
                ("exposure", np.float16, (rows, columns, len(LEVELS))),
                ("maps", np.float16, (2, rows, columns)),
                ("condition", np.int64),
            ]
        )

    def prepare(self) -> Heads:
        """Renders every frame once and keeps its features, which is most of the work. Returns the untrained heads."""
        self._train = self._rendered(False, self._config.conditions.pairs)
        self._held_out = self._rendered(True, (self._config.validation_size + 1) // 2)
        torch.manual_seed(self._config.seed)
        return Heads(_as_batch(self._train[:256]).features)

    def _rendered(self, validation: bool, count: int) -> Array:
        """(count, 2) records."""
        pairs = (self._pair(validation, number).view(np.uint8) for number in range(count))
        return stored(reported(pairs, "rendering", count)).view(self._record)

    @torch.no_grad()
    def _pair(self, validation: bool, number: int) -> Array:
        config = self._config
        rng = np.random.default_rng([config.seed, validation, number])
        examples = draw_pair(self._scenes[validation], config.conditions.looks, config.shape, rng)
        records = np.zeros(2, self._record)
        features = self.backbone(torch.cat([unit_batch(example.rgb) for example in examples]))
        for name, part in features._asdict().items():
            records[name] = part.permute(0, 2, 3, 1).half().cpu().numpy()
        maps = torch.stack([torch.stack([example.soiled, example.visible]) for example in examples])
        records["maps"] = functional.avg_pool2d(maps, CELL).numpy()
        records["condition"] = CONDITIONS.index(examples[0].condition)
        return records

    def batch(self, rng: Rng) -> Batch:
        return _as_batch(self._train[rng.integers(len(self._train), size=(self._config.batch_size + 1) // 2)])

    def losses(self, generator: Heads, batch: Batch) -> Losses:
        logits, share = generator(batch.features), batch.soiled.mean((1, 2))
        weights = 1 - (1 - UNSEEN_WEIGHT) * (batch.soiled - batch.visible) / (batch.soiled + 0.02)
        weights = weights / (1 + 4 * share[:, None, None])  # Or the few frames that are all mud would decide.
        plain = torch.where(share > 0, (batch.visible.mean((1, 2)) / PLAIN_SHARE).clamp(max=1), 1.0)
        condition = functional.cross_entropy(logits.condition, batch.conditions, label_smoothing=LABEL_SMOOTHING)
        cells = functional.binary_cross_entropy_with_logits(logits.cells, batch.soiled, weights)
        soiled = functional.binary_cross_entropy_with_logits(logits.soiled, (share > 0).float(), plain)
        return Losses(
            {"condition": CONDITION_WEIGHT * condition, "cells": CELLS_WEIGHT * cells, "soiled": SOILED_WEIGHT * soiled}
        )

    def validate(self, generator: Heads) -> dict[str, float]:
        batch = on_device(_as_batch(self._held_out), generator.eval())
        probabilities, cells = served(generator(batch.features))
        hidden, share = cells.mean((1, 2)), batch.soiled.mean((1, 2))
        flagged = (hidden > Thresholds.soiled_share).float()
        figures = {
            "named_right": (probabilities.argmax(1) == batch.conditions).float().mean(),
            "false_alarms": flagged[0::2].mean(),
            "soiled_flagged": flagged[1::2].mean(),
            "hidden_error": (hidden - share)[1::2].abs().mean(),
            "score": torch.stack(list(self.losses(generator, batch).terms.values())).sum(),
        }
        return {name: value.item() for name, value in figures.items()}


def _as_batch(pairs: Array) -> Batch:
    def field(name: str) -> Tensor:
        return torch.from_numpy(pairs[name].copy()).flatten(0, 1)

    features = Features(*(field(name).float().permute(0, 3, 1, 2) for name in Features._fields))
    return Batch(features, field("condition"), *field("maps").float().unbind(1))

"""Adapting a model to one camera, from unpaired frames, and optionally through a frozen downstream model."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from offline_training.config import Config
from offline_training.engine.method import Losses
from offline_training.methods.adapt.teachers import load_teacher
from offline_training.methods.capit.method import CapitMethod
from offline_training.methods.capit.pairs import Batch
from offline_training.networks.generator import Generator
from offline_training.pairing.table import Pair, unpaired
from weather_i2i_ros.images.frame import at_width
from weather_i2i_ros.perception.labels import CocoLabels
from weather_i2i_ros.perception.pretrained import unit_batch


class Adaptation(CapitMethod):
    def __init__(self, config: Config, data: Path, generator: Generator) -> None:
        super().__init__(config, data, generator, pairs := unpaired(data))
        settings = config.adapt
        self._teacher = load_teacher(settings.teacher, settings.task) if settings.teacher else None
        self._labels = CocoLabels(data / settings.labels, {pair.adverse for pair in pairs}) if settings.labels else None

    def losses(self, generator: Generator, batch: Batch) -> Losses:
        terms, critic = super().losses(generator, batch)
        if self._teacher:  # One whole frame a step, since it costs more than all the rest.
            pair = self._pairs.train[int(torch.randint(len(self._pairs.train), ()))]
            terms["teacher"] = self._config.adapt.weight * self._taught(generator, pair)
        return Losses(terms, critic)

    def validate(self, generator: Generator) -> dict[str, float]:
        figures = super().validate(generator)
        del figures["l1"]  # The frames are not pairs.
        if self._teacher:
            losses = [self._taught(generator, self._pairs.val[index]).item() for index in self._held_out]
            figures |= dict.fromkeys(("teacher", "score"), float(np.mean(losses)))
        return figures

    def _taught(self, generator: Generator, pair: Pair) -> Tensor:
        assert self._teacher
        rgb = at_width(self._pairs.read(pair.adverse), self._config.adapt.width, enlarge=True)
        raw = unit_batch(rgb)
        boxes = self._labels.boxes(pair.adverse, rgb.shape) if self._labels and pair.adverse in self._labels else None
        return self._teacher(generator.translate(raw, self._config.shape, self._config.reach)[0], raw, boxes)

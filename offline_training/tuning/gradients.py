"""Fits a tuning by gradient descent through the detector."""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator as Rng
from torch import Tensor

from offline_training.engine.config import LoopConfig
from offline_training.engine.frames import stacked
from offline_training.engine.loop import Trainer
from offline_training.engine.method import Losses, Method
from offline_training.engine.ranks import Ranks
from offline_training.methods.detection import as_rows, detection_loss
from offline_training.networks.tuned_curves import TunedCurves, Tuning
from offline_training.tuning.examples import Example
from offline_training.tuning.start import Start
from weather_i2i_ros.inference.curves_torch import curve_moves
from weather_i2i_ros.inference.fields_torch import resize
from weather_i2i_ros.perception.differentiable import DifferentiableDetector
from weather_i2i_ros.perception.pretrained import best_device

LEARNING_RATE = 3e-3
LIMIT_LEAK = 0.3  # At dusk the start takes many pixels to their limit, and a tuning must be able to bring them back.
KEEP_WEIGHT = 1.0  # On the mean change from the start's picture. A detector left to itself may turn frames dark.


class Batch(NamedTuple):
    image: Tensor
    """(1, 3, H, W) at the detector's size."""
    reduced: Tensor
    labels: Tensor


class ThroughDetector(Method[Tuning]):
    def __init__(
        self,
        start: Start,
        condition: str,
        examples: Sequence[Example],
        detector: DifferentiableDetector,
        classes: Sequence[str],
    ) -> None:
        self.title = f"tuning {condition}"
        self._condition, self._examples, self._detector, self._classes = condition, examples, detector, classes
        self._generator, self._reach = TunedCurves(start.generator, {}).to(best_device()), start.card.reach

    def batch(self, rng: Rng) -> Batch:
        example = self._examples[int(rng.integers(len(self._examples)))]
        height, width = self._detector.view_shape(example.rgb.shape)
        image = stacked([cv2.resize(example.rgb, (width, height), interpolation=cv2.INTER_AREA)])
        reduced, labels = example.reduced[None], as_rows(example.boxes, self._classes)
        labels[:, :4] *= np.tile(np.divide((width, height), example.rgb.shape[1::-1]), 2)
        if rng.random() < 0.5:
            image, reduced, labels[:, [0, 2]] = image.flip(3), reduced.flip(3), width - labels[:, [2, 0]]
        return Batch(image, reduced, torch.from_numpy(labels))

    def losses(self, generator: Tuning, batch: Batch) -> Losses:
        def translated(tunings: dict[str, Tuning]) -> Tensor:
            self._generator.tunings = torch.nn.ModuleDict(tunings)
            curves = resize(self._generator.predict(batch.reduced).curves, batch.image.shape[2:])
            return batch.image + curve_moves(batch.image, curves, self._reach, leak=LIMIT_LEAK)

        before, after = translated({}), translated({self._condition: generator})
        detection = detection_loss(*self._detector(after, self._classes), batch.labels)
        return Losses({"detection": detection, "keep": KEEP_WEIGHT * (after - before).abs().mean()})

    def validate(self, generator: Tuning) -> dict[str, float]:
        """No frame is spent on choosing a step: the last average is taken."""
        return {}


def fit(
    detector: DifferentiableDetector,
    classes: Sequence[str],
    start: Start,
    condition: str,
    examples: Sequence[Example],
    seconds: float,
) -> Tuning:
    torch.manual_seed(0)
    config = LoopConfig(
        minutes=seconds / 60,
        learning_rate=LEARNING_RATE,
        max_gradient=1,
        average_decay=0.997,
        validate_every=sys.maxsize,
    )
    method = ThroughDetector(start, condition, examples, detector, classes)
    with tempfile.TemporaryDirectory() as run:
        return Trainer(config, Tuning(), method, Ranks(0, 1, best_device()), Path(run)).run()[0].cpu()

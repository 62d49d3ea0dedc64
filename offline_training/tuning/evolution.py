"""Fits a tuning's few controls by CMA-ES, for a detector that can only be called."""

import time
from collections.abc import Sequence

import numpy as np
import torch
from tqdm import tqdm

from offline_training.estimation.evolution import cma_strategy
from offline_training.methods.detection import CLASS, SCORE, as_rows, detection_loss
from offline_training.networks.tuned_curves import CONTROLS, Tuning
from offline_training.tuning.examples import Example
from offline_training.tuning.start import Start
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.perception.load import Detector

FIRST_STEP = 0.5
GENERATIONS = 30  # What the budget is shared among. Each is judged on frames of its own, the same for all its members.
MAX_FRAMES = 64
SHRINKAGE = 0.002  # Towards the start, for the controls that the detector does not care about.
AVERAGED_SHARE = 0.4  # The result is the mean of this share of the generations, the last ones: any one is noisy.


def _tuning(controls: Array) -> Tuning:
    tuning = Tuning().requires_grad_(False)
    tuning.controls.copy_(torch.from_numpy(controls))
    return tuning


def fit(
    detector: Detector,
    classes: Sequence[str],
    start: Start,
    condition: str,
    examples: Sequence[Example],
    seconds: float,
) -> Tuning:
    def loss(controls: Array, chosen: Sequence[Example]) -> float:
        losses = []
        for example, rgb in zip(chosen, start.translated({condition: _tuning(controls)}, chosen), strict=True):
            found = torch.from_numpy(as_rows(detector(rgb), classes))
            scores = found[:, SCORE, None].clamp(0, 1) * (found[:, CLASS, None] == torch.arange(len(classes)))
            losses.append(detection_loss(found[:, :4], scores, torch.from_numpy(as_rows(example.boxes, classes))))
        return float(np.mean(losses) + SHRINKAGE * controls @ controls)

    rng, began = np.random.default_rng(0), time.monotonic()
    strategy, means, count = cma_strategy([0.0] * CONTROLS, FIRST_STEP), list[Array](), 1
    with tqdm(desc=f"tuning {condition}", total=seconds, bar_format="{l_bar}{bar}|", disable=None) as bar:
        while (generation_began := time.monotonic()) < began + seconds and len(means) < 4 * GENERATIONS:
            chosen = [examples[index] for index in rng.choice(len(examples), count, replace=False)]
            members = strategy.ask()
            losses = [loss(member, chosen) for member in members]
            if means:  # The first round only tells what a frame costs.
                strategy.tell(members, losses)
            means.append(np.array(strategy.mean))
            affordable = count * seconds / GENERATIONS / (time.monotonic() - generation_began)
            count = int(np.clip(affordable, 1, min(MAX_FRAMES, len(examples))))
            bar.update(min(seconds, time.monotonic() - began) - bar.n)
    return _tuning(np.mean(means[-1 - int(AVERAGED_SHARE * len(means)) :] or [np.zeros(CONTROLS)], axis=0))

"""Whether a tuning is kept: its AP against the start's, on the held-back frames of its condition."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from offline_training.networks.tuned_curves import Tuning
from offline_training.tuning.examples import Example
from offline_training.tuning.start import Start
from weather_i2i_ros.evaluation.measures.detection import MIN_OBJECTS, Curve
from weather_i2i_ros.evaluation.verdicts import RESAMPLES
from weather_i2i_ros.perception.boxes import NO_BOXES
from weather_i2i_ros.perception.load import Detector

MIN_FRAMES = 5
BETTER = 0.75  # The share of resamples in which the main class must gain.
WORSE = 0.95  # The share in which no other class may lose more than `TOLERANCE`.
TOLERANCE = 1.0


@dataclass(frozen=True)
class Decision:
    kept: bool
    reason: str
    """A sentence without its full stop, with the figures."""


def decide(
    start: Start,
    condition: str,
    tuning: Tuning,
    examples: Iterable[Example],
    detector: Detector,
    classes: Sequence[str],
) -> Decision:
    """The first of `classes` is the main one."""
    curves: dict[str, tuple[Curve, Curve]] = defaultdict(lambda: (Curve(), Curve()))
    count = 0
    for count, example in enumerate((each for each in examples if each.condition == condition), 1):
        for side, tunings in enumerate(({}, {condition: tuning})):
            found = detector(next(start.translated(tunings, [example])))
            for name in classes:
                curves[name][side].add(count - 1, found.get(name, NO_BOXES), example.boxes.get(name, NO_BOXES))
    objects = {name: sum(before.objects.values()) for name, (before, _) in curves.items()}
    if count < MIN_FRAMES or not objects[classes[0]]:
        return Decision(False, f"too few held-back frames show a {classes[0]} to judge by")

    resamples = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES).astype(float)

    def gains(name: str) -> np.ndarray:
        before, after = curves[name]
        return np.array([after.average_precision(weights) - before.average_precision(weights) for weights in resamples])

    def figures(name: str) -> str:
        before, after = (curve.average_precision(np.ones(count)) for curve in curves[name])
        return f"{name} AP on {count} held-back frames goes from {before:.1f} to {after:.1f}"

    if np.mean(gains(classes[0]) > 0) < BETTER:
        return Decision(False, f"{figures(classes[0])}, which is not clearly better")
    for name in classes[1:]:
        if objects[name] >= MIN_OBJECTS and np.mean(gains(name) < -TOLERANCE) >= WORSE:
            return Decision(False, f"{figures(classes[0])}, but {figures(name)}")
    return Decision(True, figures(classes[0]))

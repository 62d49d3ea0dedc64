"""A recording's labelled frames, split by whole segments into those to fit and those held back."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from offline_training.engine.frames import stacked
from offline_training.networks.curve_generator import CurveGenerator
from offline_training.networks.curve_stream import CONDITIONS
from weather_i2i_ros.errors import TrainingError
from weather_i2i_ros.evaluation import verdicts
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.inference.fields import reduce
from weather_i2i_ros.perception.boxes import ByClass
from weather_i2i_ros.perception.labels import Labels
from weather_i2i_ros.recordings.recording import Recording, evenly, reopened

MIN_FRAMES, MIN_SEGMENTS = 20, 4
HELD_BACK_EVERY = 4
MAX_HELD_BACK = 200
MEMORY_BYTES = 2 << 30
MIN_SHARE = 0.2  # Of the frames, for a condition to be tuned. Fewer may only have been named wrongly.
MIN_CLEAR_SHARE = 0.8  # Light rain looks clear, and a drive through it must not change what daylight gets.


class Example(NamedTuple):
    name: str
    rgb: Array
    boxes: ByClass
    reduced: Tensor
    """(3, H, W) at the generator's working size."""
    condition: str


class Split(NamedTuple):
    to_fit: list[str]
    held_back: list[str]


def split(stamps: Mapping[str, float | None], what: str) -> Split:
    """Every fourth segment is held back. ImageFiles are taken in runs, since neighbours may show the same place."""
    if len(stamps) < MIN_FRAMES:
        raise TrainingError(f"there are {len(stamps)} {what}, and tune needs at least {MIN_FRAMES}")
    if None in stamps.values():
        segment_of = np.arange(len(stamps)) * verdicts.SEGMENTS // len(stamps)
    else:
        segment_of = np.unique(verdicts.segments(list(stamps.values())), return_inverse=True)[1]
    if segment_of.max() + 1 < MIN_SEGMENTS:
        raise TrainingError(
            f"the {what} span under {MIN_SEGMENTS * verdicts.SEGMENT_S[0]:g} s, which is too short to hold any back"
        )
    names, held = np.array(list(stamps)), segment_of % HELD_BACK_EVERY == HELD_BACK_EVERY // 2
    return Split(names[~held].tolist(), evenly(names[held].tolist(), MAX_HELD_BACK))


class Examples:
    def __init__(self, recording: Recording, labels: Labels, generator: CurveGenerator, shape: tuple[int, int]) -> None:
        self._recording, self._labels, self._generator, self._shape = recording, labels, generator, shape

    @torch.no_grad()
    def read(self, names: Collection[str]) -> Iterator[Example]:
        for stamped in reopened(self._recording).frames(set(names)):
            rgb = np.ascontiguousarray(stamped.frame.to_rgb())
            reduced = stacked([reduce(rgb, self._shape)])
            condition = CONDITIONS[int(self._generator.predict(reduced).condition_logits.argmax())]
            yield Example(stamped.name, rgb, self._labels.boxes(stamped.name, rgb.shape), reduced[0], condition)

    def in_memory(self, names: Sequence[str]) -> list[Example]:
        """All, or an even sample of as many as fit."""
        first = next(self.read(names), None)
        if first is None:
            raise TrainingError(f"none of the labelled frames of {self._recording.path} can be read")
        return list(self.read(evenly(names, max(MIN_FRAMES, MEMORY_BYTES // first.rgb.nbytes))))


def by_condition(examples: Sequence[Example], simulated: bool) -> dict[str, list[Example]]:
    """The conditions that there are enough frames of."""
    counts = Counter(example.condition for example in examples)
    needed = dict.fromkeys(CONDITIONS, MIN_SHARE / 2 if simulated else MIN_SHARE) | {"clear": MIN_CLEAR_SHARE}
    chosen = [name for name in CONDITIONS if counts[name] >= needed[name] * len(examples)]
    if not chosen:
        found = ", ".join(f"{count} {name}" for name, count in counts.most_common())
        raise TrainingError(
            f"no condition fills enough of the frames ({found}); label a part of the drive that has one"
        )
    return {name: [example for example in examples if example.condition == name] for name in chosen}

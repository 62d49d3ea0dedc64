"""Segmentation and depth: a result for every pixel, against labels or the model's result on the reference frame."""

from collections.abc import Callable, Iterator

import numpy as np

from weather_i2i_ros.evaluation.sample import Sample
from weather_i2i_ros.evaluation.task import Ratio, Task
from weather_i2i_ros.images.depth import depth_in_metres
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.perception.boxes import mover_mask
from weather_i2i_ros.perception.load import Detector, Mapper
from weather_i2i_ros.recordings.sidecars import SidecarFiles

DEPTH_RATIO = 1.25

Compare = Callable[[Array, Array], tuple[Array, Array]]
"""Given a result and its labels: where it is right, and where the labels count."""


class Dense:
    def __init__(
        self,
        key: str,
        title: str,
        model: Mapper,
        compare: Compare,
        labels: SidecarFiles | None,
        detector: Detector | None,
    ) -> None:
        self._key, self._title, self._model, self._compare = key, title, model, compare
        self._labels, self._detector, self._ratio = labels, detector, Ratio(100)

    def add(self, sample: Sample) -> None:
        if self._labels is not None:
            if sample.name in self._labels:
                truth = self._labels.read(sample.name)
                for method, rgb in sample.images.items():
                    self._count(sample, method, rgb, truth, [])
        elif sample.reference:
            truth = sample.result(self._model, sample.reference.rgb)
            for method, rgb in sample.with_ceiling.items():
                own = sample.raw if method in sample.images else rgb
                self._count(sample, method, rgb, truth, [own, sample.reference.rgb])

    def _count(self, sample: Sample, method: str, rgb: Array, truth: Array, with_movers: list[Array]) -> None:
        result = sample.result(self._model, rgb)
        height, width = result.shape
        rows, columns = (
            ((np.arange(n) + 0.5) * size / n).astype(int) for n, size in zip(result.shape, truth.shape, strict=True)
        )
        right, counted = self._compare(result, truth[np.ix_(rows, columns)])
        for frame in with_movers if self._detector else []:
            counted &= ~mover_mask(sample.result(self._detector, frame), frame.shape, (height, width))  # type: ignore[arg-type]
        self._ratio.add(method, sample.number, int((right & counted).sum()), int(counted.sum()))

    def tasks(self) -> Iterator[Task]:
        movers = "with movers left out" if self._detector else "movers included, since there is no detector"
        note = "Against the given labels." if self._labels else f"Model-labelled on the reference frames, {movers}."
        if self._ratio:
            yield self._ratio.task(self._key, self._title, "%", note)


def segmentation(model: Mapper, labels: SidecarFiles | None, void: int, detector: Detector | None) -> Dense:
    return Dense(
        "segmentation",
        "Segmentation: pixel accuracy",
        model,
        lambda got, truth: (got == truth, truth != void),
        labels,
        detector,
    )


def depth(model: Mapper, labels: SidecarFiles | None, detector: Detector | None) -> Dense:
    def compare(got: Array, truth: Array) -> tuple[Array, Array]:
        metres = depth_in_metres(truth)
        return (got < DEPTH_RATIO * metres) & (metres < DEPTH_RATIO * got), np.isfinite(metres)

    return Dense("depth", f"Depth: pixels within {DEPTH_RATIO} times", model, compare, labels, detector)

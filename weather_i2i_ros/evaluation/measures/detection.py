"""Average precision at IoU 0.5, by class and size."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from weather_i2i_ros.evaluation.sample import Sample
from weather_i2i_ros.evaluation.task import Ratio, Task
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.perception.boxes import NO_BOXES, PERSON, SURE, VEHICLE, Boxes, ByClass, match
from weather_i2i_ros.perception.load import Detector

SIZES = {"all": (0, math.inf), "small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, math.inf)}
MIN_OBJECTS = 20  # A class with fewer gets a figure but no verdict of its own.

Truth = Callable[[Sample], ByClass | None]


class Curve:
    """One method's detections of one class and size, over all frames."""

    def __init__(self) -> None:
        self._parts: list[Array] = []  # Rows of score, whether it is right, and frame.
        self.objects: dict[int, int] = {}
        self._sorted: tuple[Array, Array, Array, Array] | None = None

    def add(self, number: int, found: Boxes, truth: Boxes, size: tuple[float, float] = SIZES["all"]) -> Array:
        ignored = truth.crowd | (truth.areas < size[0]) | (truth.areas >= size[1])
        claimed = match(found, truth, ignored)
        in_range = (found.areas >= size[0]) & (found.areas < size[1])
        counted = np.where(claimed >= 0, ~np.r_[ignored, False][claimed], in_range)
        self._parts.append(np.c_[found.scores, claimed >= 0, np.full(len(found), number)][counted])
        self.objects[number], self._sorted = int((~ignored).sum()), None
        return self._parts[-1]

    def ranked(self, weights: Array) -> tuple[Array, Array]:
        """At each right detection, surest first: the recall it adds, and the best precision from there on."""
        if self._sorted is None:
            rows = np.vstack(self._parts)
            rows = rows[np.argsort(-rows[:, 0], kind="stable")]
            counts = np.array(list(self.objects.items()))
            self._sorted = np.flatnonzero(rows[:, 1]), rows[:, 2].astype(int), counts[:, 0], counts[:, 1]
        right, frames, numbers, counts = self._sorted
        objects, each = weights[numbers] @ counts, weights[frames]
        if not objects:
            return np.array([math.nan]), np.array([math.nan])
        precision = each[right].cumsum() / np.maximum(each.cumsum()[right], 1e-9)
        return each[right] / objects, np.maximum.accumulate(precision[::-1])[::-1]

    def average_precision(self, weights: Array) -> float:
        """Over all points of the curve, with each frame counted `weights` times."""
        recall, precision = self.ranked(weights)
        return round(float(100 * recall @ precision), 9)


class Detection:
    def __init__(self, detector: Detector, truth: Truth, classes: list[str], labelled_by: str) -> None:
        self._detector, self._truth, self._classes, self._labelled_by = detector, truth, classes, labelled_by
        self._curves: dict[tuple[str, str], dict[str, Curve]] = defaultdict(lambda: defaultdict(Curve))
        self._f1: dict[str, Ratio] = defaultdict(lambda: Ratio(100))
        self.detected: set[str] = set()

    def add(self, sample: Sample) -> None:
        if (truth := self._truth(sample)) is None:
            return
        for method, rgb in sample.images.items():
            found = sample.result(self._detector, rgb)
            self.detected |= found.keys()
            for name in self._classes:
                for size, limits in SIZES.items():
                    curve = self._curves[name, size][method]
                    rows = curve.add(sample.number, found.get(name, NO_BOXES), truth.get(name, NO_BOXES), limits)
                    if size == "all":
                        sure = rows[rows[:, 0] >= SURE, 1]
                        self._f1[name].add(
                            method, sample.number, 2 * sure.sum(), len(sure) + curve.objects[sample.number]
                        )

    @property
    def unknown(self) -> list[str]:
        """Labelled classes that the detector never gave."""
        return [name for name in self._classes if name not in self.detected]

    def tasks(self) -> Iterator[Task]:
        objects = {key: next(iter(curves.values())).objects for key, curves in self._curves.items()}
        totals = {key: sum(counts.values()) for key, counts in objects.items()}
        present = [name for name in self._classes if totals.get((name, "all")) and name in self.detected]
        present.sort(key=lambda name: (name != VEHICLE, name != PERSON, -totals[name, "all"]))
        for rank, name in enumerate(present):
            for size in (size for size in SIZES if totals[name, size]):
                whole, headline = size == "all", size == "all" and rank == 0
                key = "_".join(["detection", *name.split(), *([] if whole else [size])])
                yield Task(
                    "detection" if headline else key,
                    f"Detection: {name} AP" + ("" if whole else f", {size}"),
                    "%",
                    f"{totals[name, size]:,} objects {self._labelled_by}; IoU 0.5.",
                    partial(self._score, name, size),
                    list(objects[name, size]),
                    kind="benefit" if headline or (whole and totals[name, size] >= MIN_OBJECTS) else "figure",
                    series=self._f1[name].series() if headline else {},
                    series_title=f"Detection: {name} F1 at score {SURE}",
                )

    def _score(self, name: str, size: str, method: str, weights: Array) -> float:
        curves = self._curves[name, size]
        return curves[method].average_precision(weights) if method in curves else math.nan

"""Average precision at IoU 0.5 by class and size, and precision, recall and false positives at the threshold."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from weather_i2i_ros.evaluation.sample import RAW, Sample
from weather_i2i_ros.evaluation.task import BENEFIT, FIGURE, Ratio, Task, quotient
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.perception.boxes import NO_BOXES, PERSON, VEHICLE, Boxes, ByClass, by_score, match, overlaps
from weather_i2i_ros.perception.load import Detector

SIZES = {"all": (0, math.inf), "small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, math.inf)}
MIN_OBJECTS = 20  # A class with fewer gets a figure but no verdict of its own.
MINOR_TOLERANCE = 1.0  # Points of AP that a class may lose, unless it is the main one or people.

Truth = Callable[[Sample], ByClass | None]


def ranked_classes(counts: Mapping[str, int], main: str | None = None) -> list[str]:
    """The main class first: the one that was asked for, else vehicles, else people, else the commonest."""
    present = [name for name, count in counts.items() if count]
    return sorted(present, key=lambda name: (name != main, name != VEHICLE, name != PERSON, -counts[name], name))


def class_key(stem: str, name: str) -> str:
    return "_".join([stem, *name.split()])


class _Ranking(NamedTuple):
    right: Array
    """The frame of each right detection, surest first."""
    steps: sparse.csr_array
    """(right detections, frames): the detections that come after the last right one, up to and with this one."""
    frames: Array
    objects: Array


class Curve:
    """One method's detections of one class and size, over all frames."""

    def __init__(self) -> None:
        self._parts: list[Array] = []  # Rows of score, whether it is right, and frame.
        self.objects: dict[int, int] = {}
        self._ranking: _Ranking | None = None

    def add(
        self,
        number: int,
        found: Boxes,
        truth: Boxes,
        size: tuple[float, float] = SIZES["all"],
        overlap: Array | None = None,
    ) -> Array:
        """`overlap` is `overlaps(found, truth)`, if that is known already."""
        ignored = truth.crowd | (truth.areas < size[0]) | (truth.areas >= size[1])
        claimed = match(found, truth, ignored, overlap)
        in_range = (found.areas >= size[0]) & (found.areas < size[1])
        counted = np.where(claimed >= 0, ~np.append(ignored, False)[claimed], in_range)
        self._parts.append(np.array([found.scores, claimed >= 0, np.full(len(found), number)]).T[counted])
        self.objects[number], self._ranking = int((~ignored).sum()), None
        return self._parts[-1]

    def _ranked(self) -> _Ranking:
        if self._ranking is None:
            rows = np.vstack(self._parts)
            rows = rows[np.argsort(-rows[:, 0], kind="stable")]
            right, frames = np.flatnonzero(rows[:, 1]), rows[:, 2].astype(int)
            before = np.arange(right.max(initial=-1) + 1)
            places = np.searchsorted(right, before), frames[before]
            steps = sparse.csr_array((np.ones(len(before)), places), shape=(len(right), max(self.objects) + 1))
            self._ranking = _Ranking(frames[right], steps, *np.array(list(self.objects.items())).T)
        return self._ranking

    def average_precisions(self, weights: Array) -> Array:
        """Over all points of the curve, for each row of how many times each frame counts."""
        right, steps, frames, objects = self._ranked()
        hits = weights.T[right]
        precision = hits.cumsum(axis=0) / np.maximum((steps @ weights.T[: steps.shape[1]]).cumsum(axis=0), 1e-9)
        best_from_here = np.maximum.accumulate(precision[::-1], axis=0)[::-1]
        return quotient(100 * (hits * best_from_here).sum(axis=0), weights[:, frames] @ objects).round(9)

    def average_precision(self, weights: Array) -> float:
        return float(self.average_precisions(weights[None])[0])


class _AtThreshold:
    def __init__(self) -> None:
        self.precision, self.recall, self.false_positives, self.f1 = Ratio(100), Ratio(100), Ratio(), Ratio(100)

    def add(self, method: str, number: int, right: int, found: int, objects: int) -> None:
        self.precision.add(method, number, right, found)
        self.recall.add(method, number, right, objects)
        self.false_positives.add(method, number, found - right)
        self.f1.add(method, number, 2 * right, found + objects)


class Detection:
    def __init__(
        self,
        detector: Detector,
        truth: Truth,
        classes: Iterable[str],
        labelled_by: str,
        threshold: float,
        main_class: str | None = None,
    ) -> None:
        self._detector, self._truth, self._classes, self._labelled_by = detector, truth, list(classes), labelled_by
        self._threshold, self._main_class = threshold, main_class
        self._curves: dict[tuple[str, str], dict[str, Curve]] = defaultdict(lambda: defaultdict(Curve))
        self._at_threshold: dict[str, _AtThreshold] = defaultdict(_AtThreshold)
        self.detected = Counter[str]()

    def add(self, sample: Sample) -> None:
        if (truth := self._truth(sample)) is None:
            return
        for method, rgb in sample.images.items():
            by_class = sample.result(self._detector, rgb)
            self.detected.update(by_score(by_class))
            for name in self._classes:
                found, labels = by_class.get(name, NO_BOXES), truth.get(name, NO_BOXES)
                overlap = overlaps(found, labels)
                rows = {
                    size: self._curves[name, size][method].add(sample.number, found, labels, limits, overlap)
                    for size, limits in SIZES.items()
                }["all"]
                sure, objects = rows[rows[:, 0] >= self._threshold, 1], int((~labels.crowd).sum())
                self._at_threshold[name].add(method, sample.number, sure.sum(), len(sure), objects)

    @property
    def unknown(self) -> list[str]:
        """Labelled classes that the detector never gave."""
        return [name for name in self._classes if name not in self.detected]

    def tasks(self) -> Iterator[Task]:
        totals = {key: sum(curves[RAW].objects.values()) for key, curves in self._curves.items()}
        counts = {name: totals.get((name, "all"), 0) for name in self._classes if name in self.detected}
        for rank, name in enumerate(ranked_classes(counts, self._main_class)):
            for size in (size for size in SIZES if totals[name, size]):
                whole, headline = size == "all", size == "all" and rank == 0
                objects = self._curves[name, size][RAW].objects
                minor = whole and rank and name != PERSON and totals[name, size] >= MIN_OBJECTS
                yield Task(
                    "detection" if headline else class_key("detection", name if whole else f"{name} {size}"),
                    f"Detection: {name} AP" + ("" if whole else f", {size}"),
                    "%",
                    f"{totals[name, size]:,} objects {self._labelled_by}; IoU 0.5."
                    + f" It hurts only beyond {MINOR_TOLERANCE:g} point." * bool(minor),
                    partial(self._scores, name, size),
                    list(objects),
                    telling=[number for number, count in objects.items() if count],
                    tolerance=MINOR_TOLERANCE if minor else 0.0,
                    kind=BENEFIT if headline or (whole and totals[name, size] >= MIN_OBJECTS) else FIGURE,
                    series=self._at_threshold[name].f1.series() if headline else {},
                    series_title=f"{name} F1",
                    resampled=headline or totals[name, size] >= MIN_OBJECTS,
                    details={"class": name, "objects": totals[name, size]} | ({} if whole else {"size": size}),
                )
            if rank == 0 or name == PERSON or counts[name] >= MIN_OBJECTS:
                yield from self._threshold_tasks(name, counts[name])

    def _threshold_tasks(self, name: str, objects: int) -> Iterator[Task]:
        own, details = self._at_threshold[name], {"class": name, "objects": objects, "threshold": self._threshold}
        for ratio, key, title, unit, note in (
            (own.recall, "recall", "Recall", "%", "The share of the labelled objects that are found."),
            (own.precision, "precision", "Precision", "%", "The share of the detections that are right."),
            (
                own.false_positives,
                "false_positives",
                "False positives per frame",
                "",
                "Detections that match no label.",
            ),
        ):
            if ratio:
                yield ratio.task(
                    class_key(key, name), f"{title}: {name}", unit, note,
                    higher_is_better=key != "false_positives", kind=FIGURE, details=details,
                )  # fmt: skip

    def _scores(self, name: str, size: str, method: str, weights: Array) -> Array:
        curves = self._curves[name, size]
        return curves[method].average_precisions(weights) if method in curves else np.full(len(weights), np.nan)

"""A figure to compare between methods, in a form that can be resampled."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from weather_i2i_ros.evaluation.sample import Sample
from weather_i2i_ros.images.frame import Array


@dataclass(frozen=True)
class Task:
    key: str
    title: str
    unit: str
    note: str
    score: Callable[[str, Array], float]
    """A method's figure, given a weight for each judged frame. NaN if there is nothing to measure."""
    frames: list[int]
    """The judged frames that it rests on."""
    higher_is_better: bool = True
    kind: str = "benefit"
    """benefit, harm (which can hurt but never help) or figure (which gets no verdict)."""
    tolerance: float = 0.0
    """How much worse than raw a method may be before it hurts."""
    series: dict[str, dict[int, float]] = field(default_factory=dict)
    """By method, a figure for single frames: for the plots, and to find the best and worst."""
    series_title: str = ""


class Measure(Protocol):
    def add(self, sample: Sample) -> None: ...

    def tasks(self) -> Iterator[Task]: ...


class Ratio:
    """A task whose figure is one sum over frames divided by another."""

    def __init__(self, scale: float = 1.0) -> None:
        self._scale = scale
        self._parts: dict[str, dict[int, tuple[float, float]]] = defaultdict(dict)

    def __bool__(self) -> bool:
        return any(total for parts in self._parts.values() for _, total in parts.values())

    def add(self, method: str, number: int, value: float, total: float = 1.0) -> None:
        self._parts[method][number] = self._scale * value, total

    def series(self) -> dict[str, dict[int, float]]:
        return {
            method: {number: value / total for number, (value, total) in parts.items() if total}
            for method, parts in self._parts.items()
        }

    def task(
        self,
        key: str,
        title: str,
        unit: str,
        note: str,
        *,
        higher_is_better: bool = True,
        kind: str = "benefit",
        tolerance: float = 0.0,
    ) -> Task:
        tables = {m: (np.array(list(parts)), np.array(list(parts.values()))) for m, parts in self._parts.items()}

        def score(method: str, weights: Array) -> float:
            if method not in tables:
                return math.nan
            numbers, parts = tables[method]
            value, total = weights[numbers] @ parts
            return float(value / total) if total else math.nan

        series = self.series()
        frames = sorted(set().union(*series.values()))
        return Task(key, title, unit, note, score, frames, higher_is_better, kind, tolerance, series, title)

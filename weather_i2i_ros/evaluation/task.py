"""A figure to compare between methods, in a form that can be resampled."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from weather_i2i_ros.evaluation.sample import RAW, Sample
from weather_i2i_ros.images.frame import Array

BENEFIT, HARM, FIGURE = "benefit", "harm", "figure"


@dataclass(frozen=True)
class Task:
    key: str
    title: str
    unit: str
    note: str
    scores: Callable[[str, Array], Array]
    """A method's figure for each row of (N, judged frames) weights. NaN where there is nothing to measure."""
    frames: list[int]
    """The judged frames that it rests on."""
    higher_is_better: bool = True
    kind: str = BENEFIT
    """benefit, harm (which can hurt but never help) or figure (which gets no verdict)."""
    tolerance: float = 0.0
    """How much worse than raw a method may be before it hurts."""
    series: dict[str, dict[int, float]] = field(default_factory=dict)
    """By method, a figure for single frames. With it, the task is plotted and can rank the frames."""
    series_title: str = ""
    tally: Callable[[str, Array], tuple[float, float]] | None = None
    """For a per cent of things counted: those that went wrong and all of them, given a weight for each frame."""
    at_most: bool = False
    """It is only an upper bound on the harm, so it can rule the harm out and never show it."""
    rare: bool = False
    """It rests on so few objects that it is reported only if a method hurts."""
    resampled: bool = True
    divisible: bool = True
    """Whether it can be given for some of the frames."""
    telling: list[int] | None = None
    """Those of `frames` that count as evidence, if not all do: the ones that show its objects."""
    details: dict[str, Any] = field(default_factory=dict)
    """More for the report: the `class` and `objects` that it is about, its `size`, or its `counts` by method."""

    def score(self, method: str, weights: Array) -> float:
        return float(self.scores(method, weights[None])[0])


class Measure(Protocol):
    def add(self, sample: Sample) -> None: ...

    def tasks(self) -> Iterator[Task]: ...


def quotient(above: Array, below: Array) -> Array:
    return np.asarray(np.divide(above, below, out=np.full(np.shape(above), np.nan), where=below != 0))


class Ratio:
    """A task whose figure is one sum over frames divided by another."""

    def __init__(self, scale: float = 1.0) -> None:
        self._scale = scale
        self._parts: dict[str, dict[int, tuple[float, float]]] = defaultdict(dict)

    def __bool__(self) -> bool:
        return any(total for parts in self._parts.values() for _, total in parts.values())

    def add(self, method: str, number: int, value: float, total: float = 1.0) -> None:
        self._parts[method][number] = float(value), float(total)

    def series(self) -> dict[str, dict[int, float]]:
        return {
            method: {number: self._scale * value / total for number, (value, total) in parts.items() if total}
            for method, parts in self._parts.items()
        }

    def task(self, key: str, title: str, unit: str, note: str, *, counted: bool = False, **fields: Any) -> Task:
        """`counted` says that its values count things that went wrong. `fields` are the Task's others."""
        tables = {m: (np.array(list(parts)), np.array(list(parts.values()))) for m, parts in self._parts.items()}

        def scores(method: str, weights: Array) -> Array:
            if method not in tables:
                return np.full(len(weights), np.nan)
            numbers, parts = tables[method]
            values, totals = (weights[:, numbers] @ parts).T
            return quotient(self._scale * values, totals)

        def tally(method: str, weights: Array) -> tuple[float, float]:
            numbers, parts = tables[method]
            wrong, everything = (weights[numbers] @ parts.clip(0)).tolist()
            return wrong, everything

        frames = sorted({number for parts in self._parts.values() for number, part in parts.items() if any(part)})
        if counted and "details" not in fields:
            sums = {method: parts.sum(axis=0).astype(int).tolist() for method, (_, parts) in tables.items()}
            fields["details"] = {"objects": sums[RAW][1], "counts": {method: own[0] for method, own in sums.items()}}
        plotted: dict[str, Any] = (
            {} if fields.get("kind") == FIGURE else {"series": self.series(), "series_title": title}
        )
        return Task(key, title, unit, note, scores, frames, tally=tally if counted else None, **(plotted | fields))

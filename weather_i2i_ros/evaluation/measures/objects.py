"""Objects that a method loses or invents, and how far its detections agree with the raw frame's."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from weather_i2i_ros.evaluation.measures.detection import Truth
from weather_i2i_ros.evaluation.sample import Sample
from weather_i2i_ros.evaluation.task import Ratio, Task
from weather_i2i_ros.perception.boxes import NO_BOXES, SURE, Boxes, covered, match
from weather_i2i_ros.perception.load import Detector

GONE = 0.3  # An object is lost when its score falls from SURE to below this, not when it wavers.
TOLERANCE = 1.0  # Per cent of objects.


class Objects:
    def __init__(self, detector: Detector, truth: Truth | None, classes: list[str]) -> None:
        self._detector, self._truth, self._classes = detector, truth, classes
        self._ratios = {name: Ratio(100) for name in ("lost", "found", "invented", "net lost", "net invented", "same")}

    def add(self, sample: Sample) -> None:
        truth = self._truth(sample) if self._truth else None
        if self._truth and truth is None:
            return
        raw = sample.result(self._detector, sample.raw)
        for method, rgb in sample.images.items():
            ours, counts = sample.result(self._detector, rgb), Counter[str]()
            for name in self._classes if self._truth else raw.keys() | ours.keys():
                labels = None if truth is None else truth.get(name, NO_BOXES)
                counts.update(_changes(raw.get(name, NO_BOXES), ours.get(name, NO_BOXES), labels))
            counts["net lost"], counts["net invented"] = (
                counts["lost"] - counts["found"],
                counts["invented"] - counts["cleared"],
            )
            for name, ratio in self._ratios.items():
                ratio.add(method, sample.number, counts[name], counts["both" if name == "same" else "before"])

    def tasks(self) -> Iterator[Task]:
        ratios = self._ratios
        if not ratios["lost"]:
            return
        of = f"As a share of the raw frames' detections with a score of {SURE} or more."

        def task(name: str, key: str, title: str, note: str, kind: str) -> Task:
            return ratios[name].task(
                key, title, "%", f"{note} {of}", higher_is_better=False, kind=kind, tolerance=TOLERANCE
            )

        if self._truth:
            yield task("net lost", "objects_lost", "Objects lost, less those found", "Labelled objects only.", "harm")
            yield task(
                "net invented", "objects_invented", "Objects invented, less those cleared", "No label is there.", "harm"
            )
            yield task("invented", "objects_invented_all", "Objects invented", "No label is there.", "figure")
        else:
            unsure = "With no labels, a new object may be real or invented."
            note = "F1 against the raw frames' detections. It is not accuracy: they may be wrong."
            yield ratios["same"].task("agreement", "Agreement with raw detections", "%", note, kind="figure")
            yield task("net lost", "objects_lost", "Objects lost, less new ones", unsure, "harm")
            yield task("found", "objects_new", "New objects", unsure, "figure")
        yield task("lost", "objects_lost_all", "Objects lost", f"Their score fell below {GONE}.", "figure")


def _changes(before: Boxes, after: Boxes, labels: Boxes | None) -> dict[str, int]:
    def only_in(these: Boxes, those: Boxes) -> tuple[int, int]:
        """How many sure boxes of `these` are absent from `those`: real ones, and false ones."""
        sure = these.above(SURE)
        absent = sure.where(~covered(sure, those.above(GONE)))
        if labels is None:
            return len(absent), 0
        # A labelled object counts as absent only if no box is on it, wherever that box has moved.
        hit = labels.where(covered(labels, sure))
        return int((~covered(hit, those.above(GONE))).sum()), int((~covered(absent, labels)).sum())

    (lost, cleared), (found, invented) = only_in(before, after), only_in(after, before)
    old, new = before.above(SURE), after.above(SURE)
    same = 2 * int((match(new, old, np.zeros(len(old), bool)) >= 0).sum())
    return {
        "lost": lost, "found": found, "invented": invented, "cleared": cleared,
        "before": len(old), "both": len(old) + len(new), "same": same,
    }  # fmt: skip

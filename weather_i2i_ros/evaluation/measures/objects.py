"""Objects that a method loses or invents, against what harmless noise does; and agreement with the raw frames."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from weather_i2i_ros.evaluation.measures.detection import MIN_OBJECTS, Truth, class_key, ranked_classes
from weather_i2i_ros.evaluation.sample import MODEL, NOISE, RAW, Sample
from weather_i2i_ros.evaluation.task import FIGURE, HARM, Ratio, Task
from weather_i2i_ros.perception.boxes import NO_BOXES, PERSON, Boxes, ByClass, covered, match, overlaps
from weather_i2i_ros.perception.load import Detector

TOLERANCE = 1.0  # Per cent of objects.
MAX_NOISE_SHARE = 0.1  # Noise that costs a detector more than this is not harmless, and excuses only this much.
TOUCHES = 0.1  # A box with this IoU is badly placed, not invented.


class Events:
    """How many of a frame's objects went wrong under each method, and under noise."""

    def __init__(self) -> None:
        self._frames: dict[int, tuple[int, dict[str, int]]] = {}

    def add(self, number: int, objects: int, wrong: Mapping[str, int]) -> None:
        before, earlier = self._frames.get(number, (0, {}))
        self._frames[number] = before + objects, {method: earlier.get(method, 0) + n for method, n in wrong.items()}

    @property
    def objects(self) -> int:
        return sum(objects for objects, _ in self._frames.values())

    def counts(self) -> dict[str, int]:
        methods = next(iter(self._frames.values()))[1]
        return {method: sum(wrong[method] for _, wrong in self._frames.values()) for method in methods}

    def task(
        self, key: str, title: str, note: str, changed: Mapping[int, Mapping[str, bool]], name: str = "", **fields: Any
    ) -> Task:
        """Noise excuses nothing on a frame that a method left as it was."""
        counts, ratio = self.counts(), Ratio(100)
        excused = min(1, MAX_NOISE_SHARE * self.objects / max(1, counts[NOISE]))
        taken_off: dict[str, float] = defaultdict(float)
        for number, methods in changed.items():
            objects, wrong = self._frames.get(number, (0, dict.fromkeys(counts, 0)))
            for method, is_changed in methods.items():
                by_noise = excused * wrong[NOISE] * is_changed
                ratio.add(method, number, wrong[method] - by_noise, objects)
                taken_off[method] += by_noise
        details = {"objects": self.objects, "counts": counts, "taken_off": dict(taken_off)} | (
            {"class": name} if name else {}
        )
        if excused < 1:
            note += f" Noise costs this detector so much that only {MAX_NOISE_SHARE:.0%} is taken off."
        return ratio.task(
            key, title, "%", note,
            counted=True, higher_is_better=False, kind=HARM, tolerance=TOLERANCE, details=details, **fields,
        )  # fmt: skip


class Objects:
    """Nothing is netted: an object that a method finds never makes up for one that it loses."""

    def __init__(
        self, detector: Detector, truth: Truth | None, classes: Iterable[str], threshold: float, main_class: str | None
    ) -> None:
        self._detector, self._truth, self._classes = detector, truth, set(classes)
        self._threshold, self._main_class = threshold, main_class
        self._lost: dict[str, Events] = defaultdict(Events)
        self._all_lost, self._invented = Events(), Events()
        self._changed: dict[int, dict[str, bool]] = {}
        self._any_found = False
        self.best_score = 0.0
        """On the raw frames."""
        self.last_lost: ByClass = {}
        """What the model lost in the last frame."""

    def add(self, sample: Sample) -> None:
        truth, self.last_lost = self._truth(sample) if self._truth else None, {}
        if self._truth and truth is None:
            return
        assert sample.noisy is not None
        found = {m: sample.result(self._detector, rgb) for m, rgb in (sample.images | {NOISE: sample.noisy}).items()}
        self._changed[sample.number] = {method: rgb is not sample.raw for method, rgb in sample.images.items()}
        # People are watched even where nobody has labelled them.
        for name in sorted(self._classes | {PERSON} if self._truth else set().union(*found.values())):
            self.best_score = max(self.best_score, float(found[RAW].get(name, NO_BOXES).scores.max(initial=0)))
            sure = {method: boxes.get(name, NO_BOXES).above(self._threshold) for method, boxes in found.items()}
            labels = truth.get(name, NO_BOXES) if truth is not None and name in self._classes else None
            self._add_lost(sample.number, name, sure, labels)
            if labels is not None or truth is None:
                self._add_invented(sample.number, sure, labels)

    def _add_lost(self, number: int, name: str, sure: Mapping[str, Boxes], labels: Boxes | None) -> None:
        objects = sure[RAW] if labels is None else labels.where(covered(labels, sure[RAW]) & ~labels.crowd)
        if len(objects):
            gone = {method: ~covered(objects, boxes) & (method != RAW) for method, boxes in sure.items()}
            for events in (self._lost[name], self._all_lost):
                events.add(number, len(objects), {method: int(lost.sum()) for method, lost in gone.items()})
            self.last_lost[name] = objects.where(gone[MODEL])

    def _add_invented(self, number: int, sure: Mapping[str, Boxes], labels: Boxes | None) -> None:
        def invented(boxes: Boxes) -> int:
            if not len(boxes):
                return 0
            self._any_found, new = True, boxes.where(~covered(boxes, sure[RAW]))
            return len(new) if labels is None else int((overlaps(new, labels) < TOUCHES).all(axis=1).sum())

        objects = len(sure[RAW]) if labels is None else int((~labels.crowd).sum())
        self._invented.add(number, objects, {m: invented(boxes) * (m != RAW) for m, boxes in sure.items()})

    @property
    def found(self) -> dict[str, int]:
        """By class, the objects that there were to lose."""
        return {name: events.objects for name, events in self._lost.items()}

    def tasks(self) -> Iterator[Task]:
        beyond = "less what noise does"
        if self._all_lost.objects:
            note = f"Found on the raw frame and no longer, {beyond}."
            yield self._all_lost.task("objects_lost", "Objects lost: all classes", note, self._changed)
        for rank, name in enumerate(ranked_classes(self.found, self._main_class)):
            unlabelled = "" if name in self._classes else " They are not labelled, so some may be false."
            yield self._lost[name].task(
                class_key("objects_lost", name),
                f"Objects lost: {name}",
                f"The same, for this class alone.{unlabelled}",
                self._changed,
                name,
                rare=bool(rank) and name != PERSON and self._lost[name].objects < MIN_OBJECTS,
                **({} if name == PERSON and len(self._lost) > 1 else {"series": {}}),
            )
        if self._invented.objects and self._any_found and self._truth:
            note = f"New detections where nothing is labelled, {beyond}, as a share of the labelled objects."
            yield self._invented.task("objects_invented", "Objects invented", note, self._changed)
        elif self._invented.objects and self._any_found:
            note = f"All new detections, {beyond}. Without labels, they may be real."
            yield self._invented.task(
                "objects_invented", "Objects invented, at most", note, self._changed, at_most=True
            )


class Agreement:
    def __init__(self, detector: Detector, threshold: float) -> None:
        self._detector, self._threshold, self._ratio = detector, threshold, Ratio(100)

    def add(self, sample: Sample) -> None:
        raw = sample.result(self._detector, sample.raw)
        for method, rgb in sample.images.items():
            ours, same, both = sample.result(self._detector, rgb), 0, 0
            for name in raw.keys() | ours.keys():
                old, new = (found.get(name, NO_BOXES).above(self._threshold) for found in (raw, ours))
                same += 2 * int((match(new, old, np.zeros(len(old), bool)) >= 0).sum())
                both += len(old) + len(new)
            self._ratio.add(method, sample.number, same, both)

    def tasks(self) -> Iterator[Task]:
        title, series = "Agreement with raw detections", self._ratio.series()
        note = "F1 against the raw frames' detections. It is not accuracy: they may be wrong."
        if series.get(RAW):
            yield self._ratio.task("agreement", title, "%", note, kind=FIGURE, series=series, series_title=title)

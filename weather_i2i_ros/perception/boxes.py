"""Boxes, the classes they are judged in, and COCO's rule for matching them."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from weather_i2i_ros.images.frame import Array

MIN_IOU = 0.5
MOVER_SCORE = 0.5
SURE = 0.7
VEHICLE, PERSON, TRAFFIC_LIGHT = "vehicle", "person", "traffic light"
MOVERS = VEHICLE, PERSON, "bicycle", "motorcycle", "train"
# Data sets and detectors draw these lines differently, so each group is judged as one class.
_GROUPS = {
    **dict.fromkeys(("car", "truck", "bus", "van"), VEHICLE),
    **dict.fromkeys(("pedestrian", "rider"), PERSON),
    "bike": "bicycle",
    **dict.fromkeys(("motor", "motorbike"), "motorcycle"),
}


def class_of(name: str) -> str:
    name = name.strip().lower().replace("_", " ")
    return _GROUPS.get(name, name)


@dataclass(frozen=True)
class Boxes:
    """The boxes of one class in one frame. Detections are sorted, surest first."""

    corners: Array
    """(N, 4) left, top, right and bottom in pixels."""
    scores: Array
    crowd: Array
    """For labels: regions where a detection is neither right nor wrong."""

    @staticmethod
    def of(corners: object = (), scores: object = None, crowd: object = None) -> "Boxes":
        rows = np.asarray(corners, float).reshape(-1, 4)
        confidences = np.ones(len(rows)) if scores is None else np.asarray(scores, float)
        regions = np.zeros(len(rows), bool) if crowd is None else np.asarray(crowd, bool)
        order = np.argsort(-confidences, kind="stable")
        return Boxes(rows[order], confidences[order], regions[order])

    def __len__(self) -> int:
        return len(self.corners)

    def where(self, chosen: Array) -> "Boxes":
        return Boxes(self.corners[chosen], self.scores[chosen], self.crowd[chosen])

    def above(self, score: float) -> "Boxes":
        return self.where(self.scores >= score)

    @cached_property
    def areas(self) -> Array:
        sides = np.maximum(self.corners[:, 2:] - self.corners[:, :2], 0)
        return np.asarray(sides[:, 0] * sides[:, 1])


NO_BOXES = Boxes.of()
ByClass = dict[str, Boxes]


def by_score(found: ByClass) -> Counter[str]:
    """Each class that is present, weighted by its best score in per cent: sums of these put the plain ones first."""
    return Counter({name: 1 + round(100 * float(boxes.scores.max(initial=0))) for name, boxes in found.items()})


def overlaps(found: Boxes, truth: Boxes) -> Array:
    """(N, M) intersection over union; against a crowd, over the detection's own area."""
    if not (len(found) and len(truth)):
        return np.zeros((len(found), len(truth)))
    a, b = found.corners[:, None], truth.corners[None]
    sides = np.maximum(np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2]), 0)
    shared = sides[..., 0] * sides[..., 1]
    union = found.areas[:, None] + np.where(truth.crowd, 0, truth.areas - shared)
    return shared / np.maximum(union, 1e-9)


def match(found: Boxes, truth: Boxes, ignored: Array, overlap: Array | None = None) -> Array:
    """For each detection, the label it claims or -1. Labels that count are claimed before `ignored` ones."""
    claimed = np.full(len(found), -1)
    overlap = overlaps(found, truth) if overlap is None else overlap
    if not overlap.size:
        return claimed
    preference = np.where(overlap >= MIN_IOU, overlap + 2 * ~ignored, 0)
    for index in np.flatnonzero(preference.any(axis=1)):
        best = int(preference[index].argmax())
        if preference[index, best]:
            claimed[index] = best
            if not truth.crowd[best]:
                preference[:, best] = 0
    return claimed


def covered(these: Boxes, by: Boxes) -> Array:
    """Whether each of `these` has a box of `by` on it."""
    return np.asarray((overlaps(these, by) >= MIN_IOU).any(axis=1))


def mover_mask(found: ByClass, frame_shape: tuple[int, ...], shape: tuple[int, int]) -> Array:
    """Where vehicles and people are, at `shape`."""
    mask = np.zeros(shape, np.uint8)
    scale = np.tile([shape[1] / frame_shape[1], shape[0] / frame_shape[0]], 2)
    for name in MOVERS:
        for corners in found.get(name, NO_BOXES).above(MOVER_SCORE).corners:
            left, top, right, bottom = (corners * scale).astype(int).tolist()
            cv2.rectangle(mask, (left, top), (right, bottom), 1, -1)
    return mask > 0

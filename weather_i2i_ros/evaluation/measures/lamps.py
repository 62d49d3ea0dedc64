"""Lamps and traffic lights whose colour a method changed."""

from collections.abc import Iterator

import cv2
import numpy as np

from weather_i2i_ros.evaluation.measures.detection import Truth
from weather_i2i_ros.evaluation.sample import Sample
from weather_i2i_ros.evaluation.task import Ratio, Task
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.perception.boxes import NO_BOXES, TRAFFIC_LIGHT

MIN_VALUE, MIN_SATURATION, MIN_PIXELS = 110, 90, 4  # Of 255, 255, and a count.
MAX_SHARE = 0.005  # Of the frame; anything larger is a surface.
MIN_RISE = 25  # Levels by which a lamp is brighter than what is around it.
HUE_EDGES = 20, 70, 200, 300  # Degrees between red, amber, green, blue and red again.
HUE_MARGIN = 5  # A lamp on an edge may cross it without changing.
WHITE = 0.15  # Saturation below which no colour is left.
BLUE_SATURATION = 0.5
TOLERANCE = 0.5  # Per cent.


def changed(before: Array, after: Array) -> Array:
    """For (N, 3) mean RGB colours, whether each is in another colour class."""
    if not len(before):
        return np.zeros(0, bool)
    old, new = (cv2.cvtColor(each.astype(np.float32)[None] / 255, cv2.COLOR_RGB2HSV)[0] for each in (before, after))
    classes = [np.digitize(hsv[:, 0], HUE_EDGES) % len(HUE_EDGES) for hsv in (old, new)]
    moved = np.abs((new[:, 0] - old[:, 0] + 180) % 360 - 180) > HUE_MARGIN
    return np.asarray(((classes[0] != classes[1]) & moved) | (new[:, 1] < WHITE) | (new[:, 2] < old[:, 2] / 4))


class Lamps:
    def __init__(self, traffic_lights: Truth | None, threshold: float) -> None:
        self._traffic_lights, self._threshold = traffic_lights, threshold
        self._lamps, self._lights = Ratio(100), Ratio(100)

    def add(self, sample: Sample) -> None:
        _, saturation, value = cv2.split(cv2.cvtColor(sample.raw, cv2.COLOR_RGB2HSV))
        side = max(15, sample.raw.shape[1] // 20)
        bright = cv2.subtract(value, cv2.blur(value, (side, side))) >= MIN_RISE
        lit = bright & (value >= MIN_VALUE) & (saturation >= MIN_SATURATION)

        _, blobs, facts, _ = cv2.connectedComponentsWithStats(lit.view(np.uint8))
        areas = facts[:, cv2.CC_STAT_AREA]
        places = np.flatnonzero(lit)
        places = places[
            ((areas >= MIN_PIXELS) & (areas <= max(400, MAX_SHARE * lit.size)))[blobs.ravel()[places].astype(int)]
        ]
        self._count(self._lamps, sample, places, blobs.flat[places])

        boxes = (self._traffic_lights(sample) if self._traffic_lights else None) or {}
        blobs[:] = 0
        for number, corners in enumerate(boxes.get(TRAFFIC_LIGHT, NO_BOXES).above(self._threshold).corners, 1):
            left, top, right, bottom = np.rint(corners).clip(0).astype(int)
            if lit[top:bottom, left:right].sum() >= MIN_PIXELS:
                blobs[top:bottom, left:right] = number
        places = np.flatnonzero(lit & (blobs > 0))
        self._count(self._lights, sample, places, blobs.flat[places])

    def _count(self, ratio: Ratio, sample: Sample, places: Array, owners: Array) -> None:
        owners = np.unique(owners, return_inverse=True)[1]

        def colours(rgb: Array) -> Array:
            sums = [np.bincount(owners, channel) for channel in rgb.reshape(-1, 3)[places].T]
            return np.asarray((np.array(sums) / np.bincount(owners)).T)

        before = colours(sample.raw)
        # Not a mix of opposite colours, nor the pale blue of sky between branches.
        least = np.where(before.argmax(axis=1) == 2, BLUE_SATURATION, 2 * WHITE)
        coloured = np.ptp(before, axis=1) >= least * before.max(axis=1)
        for method, rgb in sample.images.items():
            ratio.add(method, sample.number, changed(before, colours(rgb))[coloured].sum(), coloured.sum())

    def tasks(self) -> Iterator[Task]:
        rule = "that moved between red, amber, green and blue, turned white or went out."
        for ratio, key, title, what in (
            (self._lamps, "lamps", "Lamps that changed colour", "Small, bright, coloured spots"),
            (self._lights, "traffic_lights", "Traffic lights that changed colour", "Lit traffic lights"),
        ):
            if ratio:
                yield ratio.task(
                    key,
                    title,
                    "%",
                    f"{what} {rule}",
                    higher_is_better=False,
                    kind="harm",
                    tolerance=TOLERANCE,
                    counted=True,
                )

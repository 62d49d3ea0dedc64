"""Flicker between frames, and change to frames, above all those that needed none."""

from collections.abc import Iterator

import cv2
import numpy as np

from weather_i2i_ros.evaluation.sample import RAW, Sample
from weather_i2i_ros.evaluation.task import Ratio, Task
from weather_i2i_ros.images.frame import Array, at_width

FLOW_SIZE = 320, 192
BLOCKS = 10, 6
FLICKER_TOLERANCE, DAYLIGHT_TOLERANCE = 1.0, 2.0  # Levels of 255.


def for_flow(images: dict[str, Array]) -> dict[str, Array]:
    return {method: cv2.resize(rgb, FLOW_SIZE, interpolation=cv2.INTER_AREA) for method, rgb in images.items()}


class Flicker:
    def __init__(self) -> None:
        self._ratio = Ratio()
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)

    def add(self, sample: Sample) -> None:
        now, before = sample.reduced, sample.previous
        if now is None or before is None:
            return
        current, earlier = (cv2.cvtColor(images[RAW], cv2.COLOR_RGB2GRAY) for images in (now, before))
        flow = self._flow.calc(current, earlier, None)  # type: ignore[call-overload]
        origins = flow + np.dstack(np.meshgrid(*map(np.arange, FLOW_SIZE))).astype(np.float32)
        for method in sample.images:
            moved = cv2.remap(
                before[method], origins[..., 0], origins[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
            )
            change = cv2.resize(now[method].astype(np.float32) - moved, BLOCKS, interpolation=cv2.INTER_AREA)
            self._ratio.add(method, sample.number, float(np.abs(change).mean()))

    def tasks(self) -> Iterator[Task]:
        note = "Mean change, of 255, from the frame before in 10×6 blocks, after following the raw frames' motion."
        if self._ratio:
            yield self._ratio.task(
                "flicker", "Flicker", "levels", note, higher_is_better=False, kind="harm", tolerance=FLICKER_TOLERANCE
            )


def looks_like_daylight(rgb: Array) -> bool:
    """Bright, colourful, with real blacks and no veil. A fixed rule, so that no model judges itself."""
    small = at_width(rgb, 160).astype(np.float32) / 255
    darkest = small.min(axis=2)
    veil = np.median(cv2.erode(darkest, np.ones((9, 9), np.uint8)))
    lit = np.median(small[len(small) // 2 :].max(axis=2)) > 0.22 and small.mean() > 0.3
    return bool(lit and veil < 0.25 and np.percentile(darkest, 2) < 0.15 and np.ptp(small, axis=2).mean() > 0.03)


class Daylight:
    def __init__(self) -> None:
        self._ratio = Ratio()

    def add(self, sample: Sample) -> None:
        if looks_like_daylight(sample.raw):
            for method, rgb in sample.images.items():
                self._ratio.add(method, sample.number, cv2.norm(rgb, sample.raw, cv2.NORM_L1) / rgb.size)

    def tasks(self) -> Iterator[Task]:
        note = "Mean change, of 255, to frames that are bright and colourful, with real blacks and no veil."
        if self._ratio:
            yield self._ratio.task(
                "daylight",
                "Change to daylight frames",
                "levels",
                note,
                higher_is_better=False,
                kind="harm",
                tolerance=DAYLIGHT_TOLERANCE,
            )


class Changed:
    def __init__(self) -> None:
        self._ratio = Ratio(100)

    def add(self, sample: Sample) -> None:
        for method, rgb in sample.images.items():
            self._ratio.add(method, sample.number, rgb is not sample.raw)

    def by_method(self) -> dict[str, Array]:
        """Whether it changed each judged frame."""
        return {method: np.array(list(frames.values())) > 0 for method, frames in self._ratio.series().items()}

    def tasks(self) -> Iterator[Task]:
        note = "The share of the judged frames in which any pixel differs from the camera's."
        yield self._ratio.task("changed", "Frames changed", "%", note, kind="figure", resampled=False)

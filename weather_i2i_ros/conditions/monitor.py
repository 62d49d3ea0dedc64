"""The Python interface to the conditions, which the node, `inspect` and `evaluate` use too."""

import copy
import math
import os
from typing import NamedTuple

import cv2
import numpy as np

from weather_i2i_ros.conditions import BLOCKED, CLEAN, CONDITIONS, SOILED, blank
from weather_i2i_ros.conditions.freeze import Freeze
from weather_i2i_ros.conditions.network import load_network
from weather_i2i_ros.conditions.soiling import Soiling
from weather_i2i_ros.conditions.thresholds import Thresholds
from weather_i2i_ros.conditions.unsharpen import unsharpen
from weather_i2i_ros.errors import FrameError
from weather_i2i_ros.images.frame import Array, Frame, rgb_frame
from weather_i2i_ros.inference.fields import reduce
from weather_i2i_ros.inference.scene_mask import MaskSource, SceneMask
from weather_i2i_ros.inference.translator import MAX_GAP_S, UNSTAMPED_GAP_S

SAMPLES = 16, 24  # Rows and columns of the pixels that are read of every frame.
LOOK_EVERY_S, LOOK_EVERY_FRAMES = 3.0, 30  # Whichever comes first.
SLOW_GAP_S = 0.45  # Frames that are further apart are all looked at.
SECOND_LOOK_S = 0.3  # After a view that disagrees with those before it. A vehicle has moved by then.
SAVED_LOOKS = 3  # For sudden changes and second looks. They are earned, so that no flicker can raise the average cost.
SUDDEN = 1.2  # A change in the square roots of the samples' mean and deviation: 25 levels by day, and 8 at night.
SMOOTHING_S = 1.5
FADING_S = 0.4  # Of the sharpening, where soiling comes or goes.
SURELY_SOILED = 0.1, 0.6  # Between these shares of a cell, its sharpening goes from all to none.
READING_KEYS = "condition", "lens", "frozen", "hidden"


class Reading(NamedTuple):
    condition: str
    """clear, fog, dusk or night."""
    lens: str
    """clean, soiled or blocked."""
    frozen: bool
    hidden: float
    """The share of the scene that is hidden, from 0 to 1."""
    blank: str = ""
    """If the picture shows nothing: black, burnt out or covered."""

    def values(self) -> dict[str, object]:
        """As a status and a table give it."""
        values = self.condition, self.lens, str(self.frozen).lower(), f"{self.hidden:.3f}"
        return dict(zip(READING_KEYS, values, strict=True))


class Monitor:
    """Says what a camera sees. Safe to share between threads.

    `model` is a folder that `train conditions` wrote, or None for the packaged one. `mask` is as for
    `Translator`: what is black in it is ignored. `thresholds` are the fields of `Thresholds`.
    """

    def __init__(
        self, model: str | os.PathLike[str] | None = None, *, mask: MaskSource | None = None, **thresholds: float
    ) -> None:
        self.thresholds = Thresholds(**thresholds)
        self.network = load_network(model)
        self.region = _Region(None if mask is None else SceneMask(mask), self.network.shape)
        dot = Frame(np.zeros((1, 1, 3), np.uint8), False)
        unsharpen(dot, dot, np.zeros((1, 1)))  # Compiles the loop before any frame.

    def masked(self, mask: SceneMask | None) -> "Monitor":
        """One with another mask, which shares this one's network."""
        other = copy.copy(self)
        other.region = _Region(mask, self.network.shape)
        return other

    def __call__(self, rgb: Array) -> Reading:
        """An H×W×3 uint8 RGB still. No state is kept."""
        return self.stream()(rgb)

    def stream(self, video: bool = False) -> "MonitorStream":
        """The state of one camera. `video` says that its frames were decoded from H.264 or the like."""
        return MonitorStream(self, video)


class _Region:
    """A camera's scene mask, at the sizes that it is needed in."""

    def __init__(self, mask: SceneMask | None, shape: tuple[int, int]) -> None:
        self.given = mask
        self._scene: Array = np.ones((1, 1), np.uint8)
        if mask:  # Less its rim, into which reducing a frame smears what is hidden.
            inner = cv2.erode(mask.scene, np.ones((3, 3), np.uint8), iterations=1 + mask.scene.shape[1] // shape[1])
            self._scene = inner if inner.any() else mask.scene
        self._fitted: dict[tuple[int, ...], Array] = {}
        self.mask = SceneMask(self.at(shape)) if mask else None

    def at(self, shape: tuple[int, ...]) -> Array:
        """The cells of such a grid that are nearly all scene, or else those that hold most of it."""
        if shape not in self._fitted:
            shares = cv2.resize(self._scene.astype(np.float32), shape[::-1], interpolation=cv2.INTER_AREA)
            self._fitted[shape] = shares >= 0.95 * shares.max()
        return self._fitted[shape]


class MonitorStream:
    """One camera's frames, in order. A few pixels are read of each, and the network looks at some.

    It starts afresh when a stamp goes back, and all but `frozen` does when one jumps on by over a second.
    """

    def __init__(self, monitor: Monitor, video: bool = False) -> None:
        self.monitor, self._video = monitor, video
        self._stamp, self._freeze = math.nan, Freeze()
        self._forget()

    def _forget(self) -> None:
        self._soiling, self._condition, self._blank = Soiling(), "", ""
        self._probabilities: Array | None = None
        self._levels: tuple[float, float] | None = None  # Of the frame last looked at.
        self._looks, self._since_look = float(SAVED_LOOKS), 0.0
        self._soiled_cells: Array | None = None  # From 0 to 1, as last seen; None for a clean lens.
        self._spared: Array | None = None  # The same, faded.

    def __call__(self, rgb: Array, stamp: float | None = None) -> Reading:
        """`stamp` is in seconds; without it, frames are 1/30 s apart."""
        if stamp is None:
            stamp = 0.0 if math.isnan(self._stamp) else self._stamp + UNSTAMPED_GAP_S
        return self.process(rgb_frame(rgb), stamp)

    def process(self, frame: Frame, stamp: float | None) -> Reading:
        """A frame in either channel order. One without a stamp stands alone."""
        stamp = math.nan if stamp is None else stamp
        gap, self._stamp = (stamp - self._stamp) or UNSTAMPED_GAP_S, stamp  # A stuck driver may repeat its stamp too.
        if not gap > 0:
            self._freeze = Freeze()
        if not 0 < gap <= MAX_GAP_S + 1e-3:
            self._forget()
        thresholds = self.monitor.thresholds
        samples = cv2.resize(frame.pixels, SAMPLES[::-1], interpolation=cv2.INTER_NEAREST_EXACT)[..., 1]
        if self.monitor.region.mask:
            samples = samples[self.monitor.region.at(SAMPLES)]
        frozen = self._freeze.update(samples.tobytes(), gap, thresholds.frozen_after, self._video)
        mean, deviation = cv2.meanStdDev(samples)
        first = self._levels is None
        self._look_if_due(frame, (math.sqrt(mean.item()), math.sqrt(deviation.item())), gap)
        self._fade(1.0 if first else 1 - math.exp(-gap / FADING_S))

        condition, hidden = self._condition, self._soiling.hidden
        if self._blank:  # A clipped picture repeats itself even when the camera runs.
            return Reading(condition, BLOCKED, False, 1.0, self._blank)
        lens = BLOCKED if hidden > thresholds.blocked_share else SOILED if hidden > thresholds.soiled_share else CLEAN
        return Reading(condition, lens, frozen, hidden)

    def unsharpened(self, rgb: Array, sunny: Array) -> Array:
        """A copy of `sunny`, the translation of the frame `rgb` that was read last, with soiling not sharpened."""
        original, translated = rgb_frame(rgb), Frame(rgb_frame(sunny).pixels.copy(), False)
        if original.shape != translated.shape:
            raise FrameError(f"the frame is {rgb.shape}, and its translation {sunny.shape}")
        self.spare_soiling(original, translated)
        return translated.pixels

    def spare_soiling(self, original: Frame, translated: Frame) -> None:
        """The same in place."""
        if self._spared is not None and translated is not original:
            unsharpen(original, translated, self._spared)
            if mask := self.monitor.region.given:
                mask.restore(translated, original)

    def _fade(self, step: float) -> None:
        wanted, spared = self._soiled_cells, self._spared
        if wanted is not None:
            self._spared = step * wanted if spared is None else spared + step * (wanted - spared)
        elif spared is not None:
            self._spared = (1 - step) * spared if spared.max() > 1 / 255 else None

    def _look_if_due(self, frame: Frame, levels: tuple[float, float], gap: float) -> None:
        if self._levels is not None:
            earned = SAVED_LOOKS if gap > SLOW_GAP_S else max(gap / LOOK_EVERY_S, 1 / LOOK_EVERY_FRAMES)
            self._looks = min(SAVED_LOOKS, self._looks + earned)
            self._since_look += gap
        sudden = self._levels is None or math.dist(levels, self._levels) > SUDDEN
        early = sudden or (self._soiling.in_doubt and self._since_look >= SECOND_LOOK_S)
        if self._looks >= (1 if early else SAVED_LOOKS) - 1e-3:
            self._look(frame, keep=0.0 if sudden or self._blank else math.exp(-self._since_look / SMOOTHING_S))
            self._levels, self._looks, self._since_look = levels, self._looks - 1, 0.0

    def _look(self, frame: Frame, keep: float) -> None:
        network, region = self.monitor.network, self.monitor.region
        small = Frame(reduce(frame.pixels, network.shape), frame.bgr)
        rgb = (region.mask.filled(small) if region.mask else small).to_rgb()
        coarse = cv2.resize(rgb, blank.SHAPE[::-1], interpolation=cv2.INTER_AREA)
        scene = region.at(blank.SHAPE)
        self._blank = blank.why_blank(coarse, scene)
        if self._blank and self._probabilities is not None:  # The weather is as it was last seen.
            return
        probabilities, cells = network(np.stack(cv2.split(rgb)))
        before = probabilities if self._probabilities is None else self._probabilities
        self._probabilities = keep * before + (1 - keep) * probabilities
        self._condition = CONDITIONS[int(np.argmax(self._probabilities))]
        if not self._blank:
            picture = coarse[..., 1][scene]
            self._soiling.update(cells[region.at(cells.shape)], picture, self.monitor.thresholds.soiled_share)
            self._soiled_cells = None
            if self._soiling.hidden > self.monitor.thresholds.soiled_share:
                self._soiled_cells = np.zeros_like(cells)
                self._soiled_cells[region.at(cells.shape)] = np.interp(self._soiling.cells, SURELY_SOILED, (0, 1))

"""The part of a camera's frame that is the scene, and not a bonnet, a mirror or an overlay."""

import functools
import os
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from weather_i2i_ros.errors import FrameError, SettingError
from weather_i2i_ros.images.compressed import read_image
from weather_i2i_ros.images.frame import Array, Frame
from weather_i2i_ros.inference.fused_loop import compiled
from weather_i2i_ros.settings import require

MAX_GREY_SHARE = 0.2  # Soft edges and JPEG leave a little. A photograph is mostly grey.
ASPECT_TOLERANCE = 0.02

MaskSource = str | os.PathLike[str] | Array


class _Fitted(NamedTuple):
    """A mask at a frame's size."""

    hidden: Array
    indices: Array
    """Of the hidden pixels."""
    nearest: Array
    """For each of those, the index of the nearest pixel of the scene."""


class SceneMask:
    """White is the scene. What is black takes no part in the model's decision, and is left as it is.

    It is an image file or an H×W array, of any size in the frame's proportions.
    """

    def __init__(self, source: MaskSource) -> None:
        if isinstance(source, np.ndarray):
            self._name, levels = "the mask", source
            require(source.ndim == 2 and source.size > 0, f"a mask must be an H×W array, got shape {source.shape}")
        else:
            self._name = f"the mask {source}"
            try:
                levels = read_image(Path(os.path.expanduser(source))).pixels.max(2)
            except FrameError as error:
                raise SettingError(f"cannot use {self._name}: {error}") from error
        white = float(levels.max())  # Some tools write 1.
        require(white > 0, f"{self._name} is all black; paint the scene white")
        grey = float(np.mean((levels > 0.25 * white) & (levels < 0.75 * white)))
        require(grey <= MAX_GREY_SHARE, f"{self._name} is {grey:.0%} grey; paint the scene white and the rest black")
        self._scene = (levels > white / 2).astype(np.uint8)
        self._fitted = functools.lru_cache(4)(self._fit)
        self.filled(Frame(np.zeros((*self._scene.shape, 3), np.uint8), False))  # Compiles the loop before any frame.

    @property
    def scene(self) -> Array:
        """1 for the scene and 0 for the rest, at the mask's own size."""
        return self._scene

    @property
    def hidden_share(self) -> float:
        return 1 - float(self._scene.mean())

    def filled(self, frame: Frame) -> Frame:
        """A copy with the scene's rim drawn out over the rest. A mirror image would mislead the model more."""
        pixels, fitted = frame.pixels.copy(), self._fitted(frame.shape)
        _fill(pixels.reshape(-1), fitted.indices, fitted.nearest)
        return Frame(pixels, frame.bgr)

    def restore(self, result: Frame, original: Frame) -> None:
        """Puts back what is not the scene, in place."""
        cv2.copyTo(original.pixels, self._fitted(original.shape).hidden, result.pixels)

    def _fit(self, shape: tuple[int, int]) -> _Fitted:
        (height, width), (own_height, own_width) = shape, self._scene.shape
        if abs(own_width * height / (own_height * width) - 1) > ASPECT_TOLERANCE:
            raise FrameError(f"{self._name} is {own_width}×{own_height}, and does not fit a {width}×{height} frame")
        scene = cv2.resize(self._scene, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
        if not scene.any():
            raise FrameError(f"{self._name} leaves nothing of a {width}×{height} frame")
        _, labels = cv2.distanceTransformWithLabels(1 - scene, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
        hidden = np.flatnonzero(scene == 0)
        # Labels count the scene's pixels in order.
        nearest = np.flatnonzero(scene)[labels.ravel()[hidden].astype(int) - 1]
        return _Fitted(1 - scene, hidden.astype(np.uint32), nearest.astype(np.uint32))


@compiled("void(uint8[::1], uint32[::1], uint32[::1])")
def _fill(samples: Array, targets: Array, sources: Array) -> None:
    for index in range(len(targets)):
        target, source = 3 * np.int64(targets[index]), 3 * np.int64(sources[index])
        a, b, c = samples[source], samples[source + 1], samples[source + 2]
        samples[target], samples[target + 1], samples[target + 2] = a, b, c

"""The one in-memory form of a picture, and the limit on its size."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from weather_i2i_ros.errors import FrameError

# OpenCV's type stubs do not track element types, so neither does this alias.
Array: TypeAlias = NDArray[Any]

MAX_SIDE = 16_384
MAX_PIXELS = 64_000_000


@dataclass(frozen=True)
class Frame:
    """H×W×3 uint8 pixels, left in the channel order they came in to save a pass over them."""

    pixels: Array
    bgr: bool

    @property
    def shape(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]

    def to_rgb(self) -> Array:
        return cv2.cvtColor(self.pixels, cv2.COLOR_BGR2RGB) if self.bgr else self.pixels

    def to_bgr(self) -> Array:
        return self.pixels if self.bgr else cv2.cvtColor(self.pixels, cv2.COLOR_RGB2BGR)


def check_size(height: int, width: int) -> None:
    if min(height, width) <= 0:
        raise FrameError(f"the image is empty ({width}×{height})")
    if max(height, width) > MAX_SIDE or height * width > MAX_PIXELS:
        raise FrameError(f"{width}×{height} is over the limit of {MAX_SIDE:,} pixels a side and {MAX_PIXELS:,} in all")


def rgb_frame(rgb: Array) -> Frame:
    """A caller's array as a Frame, or an error that says what it is instead."""
    if not isinstance(rgb, np.ndarray):
        raise FrameError(f"expected an H×W×3 uint8 NumPy array, got {type(rgb).__name__}")
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3:
        raise FrameError(f"expected an H×W×3 uint8 array, got {rgb.dtype} of shape {rgb.shape}")
    check_size(rgb.shape[0], rgb.shape[1])
    return Frame(np.ascontiguousarray(rgb), bgr=False)


def at_width(image: Array, width: int, enlarge: bool = False) -> Array:
    """The image no wider than `width` (or exactly so), by area averaging."""
    if image.shape[1] == width or (image.shape[1] < width and not enlarge):
        return image
    height = max(1, round(image.shape[0] * width / image.shape[1]))
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)

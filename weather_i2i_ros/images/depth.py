"""Depth images, as REP 118 defines them."""

import numpy as np

from weather_i2i_ros.errors import FrameError
from weather_i2i_ros.images.frame import Array


def depth_in_metres(values: Array) -> Array:
    """Float metres or integer millimetres as float32 metres: NaN where unknown, infinity where too far."""
    if values.ndim != 2 or values.dtype.kind not in "uif" or values.dtype.itemsize == 1:
        raise FrameError(
            f"depth must be one channel of float metres or 16-bit millimetres, not {values.dtype} {values.shape}"
        )
    metres: Array = np.divide(values, 1 if values.dtype.kind == "f" else 1000, dtype=np.float32)
    metres[metres <= 0] = np.nan
    return metres

"""Decoded frames, in a file that the system keeps in memory as far as it fits."""

import tempfile
from collections.abc import Iterable

import numpy as np

from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.inference.engine_cache import cache_folder


def stored(frames: Iterable[Array]) -> Array:
    """One or more uint8 arrays of one shape, stacked. The file has no name, and goes with the process."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=cache_folder()) as file:  # The system's own temporary folder may be in memory.
        for frame in frames:
            file.write(frame.tobytes())
        file.flush()
        return np.asarray(np.memmap(file, np.uint8, "r")).reshape(-1, *frame.shape)

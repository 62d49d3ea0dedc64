"""How many bits of a camera's 16-bit samples are in use."""

from collections import deque

import cv2
import numpy as np

from weather_i2i_ros.images.frame import Array

DEPTHS = 10, 12, 14, 16
HIGHLIGHT = np.ones((4, 4), np.uint8)
"""Larger than a hot pixel, even a demosaiced one, and than a sensor's lines of metadata."""
MAX_CLIPPED_SHARE = 0.02
VOTES, WINDOW = 3, 30
"""The depth rises once this many frames, of the last so many, need more."""


class BitDepth:
    """One camera's depth. ROS has no encoding for 10, 12 or 14 bits, so unless told, this finds the fewest that do.

    `bits` is 0 until known. It never goes back down, or a dark scene would flash, so no one frame may raise it.
    """

    def __init__(self, bits: int = 0) -> None:
        self.bits = bits
        self._fixed = bits > 0
        self._needs: deque[int] = deque([0] * VOTES, maxlen=WINDOW)

    def to_8_bit(self, samples: Array) -> Array:
        if samples.dtype == np.uint8:
            return samples
        return cv2.convertScaleAbs(samples, alpha=255 / (2 ** self.bits_for(samples) - 1))

    def bits_for(self, samples: Array) -> int:
        """Call it once for each frame of 16-bit samples."""
        return self.bits if self._fixed or self.bits == 16 else self._observe(samples)

    def _observe(self, samples: Array) -> int:
        """The depth to show this frame at: its own, if the camera's would clip more than highlights."""
        plane = samples.reshape(len(samples), -1, 1 if samples.ndim == 2 else samples.shape[2])
        bulk, need = _needs(plane, self.bits or DEPTHS[0])
        if need == 16 and _is_noise(plane):
            return max(bulk, self.bits)
        self._needs.append(need)
        # A first frame is believed alone, unless it may be a buffer that was never filled.
        if not self.bits and not (need == 16 and np.mean(plane == 0xFFFF) > MAX_CLIPPED_SHARE):
            self.bits = need
        self.bits = max(self.bits, sorted(self._needs)[-VOTES])
        return max(bulk, self.bits) if self.bits else need


def _needs(samples: Array, least: int) -> tuple[int, int]:
    """The depths, from `least` up, that hold the bulk of H×W×C samples and their highlights too."""
    if samples.max() < 2**least:
        return least, least
    depths = [bits for bits in DEPTHS if bits >= least]
    bulk = next(bits for bits in depths if np.count_nonzero(samples > 2**bits - 1) <= MAX_CLIPPED_SHARE * samples.size)
    brightest = _patches(samples).max()
    return bulk, next(bits for bits in depths if bits >= bulk and brightest < 2**bits)


def _patches(samples: Array) -> Array:
    """The least sample in the patch around each. A patch that runs off the frame is 0."""
    least = cv2.erode(samples, HIGHLIGHT, borderType=cv2.BORDER_CONSTANT, borderValue=(0, 0, 0, 0))
    return least.reshape(samples.shape)


def _is_noise(samples: Array) -> bool:
    """Whether the bright patches are random bytes. Samples two apart have one colour in a Bayer mosaic too."""
    bright = _patches(samples)[:, 2:] >= 2**12
    steps = np.abs(samples[:, 2:][bright].astype(np.int32) - samples[:, :-2][bright])
    return bool(4 * np.count_nonzero(steps > 2**14) > steps.size)

"""The two passes over a full frame, in OpenCV. `fields_torch` is their twin in PyTorch."""

import cv2
import numpy as np

from weather_i2i_ros.images.frame import Array

GAIN_ONE = 2048  # Gain in 16-bit fixed point: up to 16, in steps too fine to band an 8-bit sky.


def reduce(pixels: Array, shape: tuple[int, int]) -> Array:
    """`pixels` at the network's size.

    Bilinear to twice that size and then a 2×2 mean: this reads 16 pixels for each result at a cost
    that does not grow with the frame, and TensorRT, which cannot antialias, can do the same.
    """
    height, width = shape
    double = cv2.resize(pixels, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(double, (width, height), interpolation=cv2.INTER_AREA)


class FieldPass:
    """`gain·pixels + bias` with reduced fields. Keeps its buffers, so one thread uses it at a time."""

    def __init__(self) -> None:
        self._buffer = np.empty(0, np.int16)

    def __call__(self, pixels: Array, gain: Array, bias: Array) -> Array:
        """New H×W×3 uint8 pixels. The fields are h×w×3, and a bias of 1 is full scale."""
        if self._buffer.size < 2 * pixels.size:
            self._buffer = np.empty(2 * pixels.size, np.int16)
        product, field = self._buffer[: 2 * pixels.size].reshape(2, *pixels.shape)
        size = pixels.shape[1], pixels.shape[0]
        np.copyto(product, pixels)
        cv2.resize(_fixed_point(gain, GAIN_ONE), size, dst=field)
        cv2.multiply(product, field, dst=product, scale=1 / GAIN_ONE)
        cv2.resize(_fixed_point(bias, 255), size, dst=field)
        return cv2.add(product, field, dtype=cv2.CV_8U)


def _fixed_point(field: Array, one: int) -> Array:
    return np.rint(field * one).clip(-32768, 32767).astype(np.int16, order="C")

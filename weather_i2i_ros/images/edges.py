"""A picture's edges, which outlast a change of light."""

import cv2
import numpy as np

from weather_i2i_ros.images.frame import Array

COARSE = 128, 80  # Enough to tell places apart.


def edges(rgb: Array, size: tuple[int, int]) -> Array:
    """Edge strength, relative to the edges around it."""
    grey: Array = cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA).astype(
        np.float32
    )
    grey = cv2.GaussianBlur(grey, (0, 0), 0.8)
    strength = cv2.magnitude(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1))
    around = cv2.blur(strength, (size[0] // 8,) * 2)
    return cv2.GaussianBlur((strength - around) / (around + 0.3 * strength.mean() + 1e-3), (0, 0), 1.0)

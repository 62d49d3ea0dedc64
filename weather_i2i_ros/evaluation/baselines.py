"""The two classic corrections that a model has to beat."""

import cv2
import numpy as np

from weather_i2i_ros.images.frame import Array

TARGET_MEAN = 0.42


def gamma(rgb: Array) -> Array:
    """The one exponent that takes the frame's mean level to 0.42."""
    mean = np.clip(np.mean(cv2.mean(rgb)[:3]) / 255, 0.01, 0.99)
    table = 255 * (np.arange(256) / 255) ** (np.log(TARGET_MEAN) / np.log(mean))
    return cv2.LUT(rgb, np.rint(table).astype(np.uint8))


def clahe(rgb: Array) -> Array:
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB)
    lab[..., 0] = cv2.createCLAHE(2.0, (8, 8)).apply(cv2.extractChannel(lab, 0))
    return cv2.cvtColor(lab, cv2.COLOR_LAB2RGB)


BASELINES = {"gamma": gamma, "clahe": clahe}

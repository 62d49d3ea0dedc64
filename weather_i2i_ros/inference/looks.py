"""The two classic corrections. `evaluate` compares a model with them, and either can be served in its place."""

from collections.abc import Callable

import cv2
import numpy as np

from weather_i2i_ros.images.frame import Array, Frame
from weather_i2i_ros.inference.backend import Result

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


LOOKS: dict[str, Callable[[Array], Array]] = {"gamma": gamma, "clahe": clahe}


class LookBackend:
    """Each frame is corrected alone, exactly as `evaluate` judged it."""

    def __init__(self, name: str) -> None:
        self._correct = LOOKS[name]

    def __call__(self, frame: Frame, state: Array, keep: float, strength: float) -> Result:
        if not strength:
            return Result(frame, state, 1.0)
        rgb = frame.to_rgb()
        corrected = self._correct(rgb)
        if strength < 1:
            corrected = cv2.addWeighted(corrected, strength, rgb, 1 - strength, 0)
        pixels = cv2.cvtColor(corrected, cv2.COLOR_RGB2BGR) if frame.bgr else corrected
        return Result(Frame(pixels, frame.bgr), state, 1.0)

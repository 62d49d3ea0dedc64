"""The check that a back end gives the picture the model's author saw."""

import random
from statistics import NormalDist

import cv2
import numpy as np

from weather_i2i_ros.errors import BackendError
from weather_i2i_ros.images.frame import Array, Frame
from weather_i2i_ros.inference.backend import Backend, Result
from weather_i2i_ros.inference.model import Model

# In 8-bit levels. FP16 and fixed point stay within these; a wrong resize or channel order does not.
MAX_MEAN_ERROR = 1.0
MAX_ERROR = 8


def initial_state(model: Model, style: int = 0) -> Array:
    """Style 0 is the average look. Any other is a draw that stays the same on every machine."""
    if not style:
        return np.zeros((1, model.card.state_size), np.float32)
    draw = random.Random(style).random
    return np.array([[NormalDist().inv_cdf(draw()) for _ in range(model.card.state_size)]], np.float32)


def run_still(backend: Backend, model: Model, frame: Frame) -> Result:
    return backend(frame, initial_state(model), 0.0, 1.0)


def probe_at(model: Model, shape: tuple[int, int]) -> Frame:
    """The probe at a camera's size: a GPU engine serves one size, and is checked at that size."""
    return Frame(cv2.resize(model.probe.pixels, shape[::-1]), model.probe.bgr)


def check(backend: Backend, model: Model, probe: Frame, expected: Frame) -> None:
    # Another frame goes first, so that a back end that repeats its first answer fails.
    run_still(backend, model, Frame(np.zeros_like(probe.pixels), probe.bgr))
    error = cv2.absdiff(run_still(backend, model, probe).frame.pixels, expected.pixels)
    if error.mean() > MAX_MEAN_ERROR or error.max() > MAX_ERROR:
        raise BackendError(
            "it does not reproduce the model's probe "
            f"(off by {error.mean():.1f} levels on average and {error.max()} at most)"
        )

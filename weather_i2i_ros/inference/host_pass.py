"""A network anywhere, with the full frame's two passes on the CPU."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from weather_i2i_ros.errors import BackendError
from weather_i2i_ros.images.frame import Array, Frame
from weather_i2i_ros.inference.backend import Result, require_finite
from weather_i2i_ros.inference.fields import apply_fields, reduce
from weather_i2i_ros.inference.model import Card


class HostPass:
    def __init__(self, card: Card, network: Callable[[list[Array]], Sequence[Array]]) -> None:
        self._card, self._network = card, network

    def __call__(self, frame: Frame, state: Array, keep: float, strength: float) -> Result:
        order = slice(None, None, -1 if frame.bgr else 1)
        image = np.stack(cv2.split(reduce(frame.pixels, self._card.shape))[order])[None] * np.float32(1 / 255)
        if self._card.kind == "fields":
            require_finite(*(outputs := self._network([image, state, np.array([keep], np.float32)])))
            gain, bias, amount, state = outputs
        else:  # A painted image is a bias field under no gain.
            low, high = self._card.value_range
            require_finite(painted := self._network([image * (high - low) + low])[0])
            if painted.ndim != 4 or painted.shape[:2] != (1, 3) or not painted.size:
                raise BackendError(f"the network must return 1×3×H×W, not {painted.shape}")
            gain, bias, amount = np.zeros_like(painted), ((painted - low) / (high - low)).clip(0, 1), np.ones(1)
        if strength * amount.item() > 0:
            frame = Frame(
                apply_fields(frame.pixels, gain[0, order], bias[0, order], self._card.reach, strength), frame.bgr
            )
        return Result(frame, state, amount.item())

"""A network anywhere, with the full frame's two passes on the CPU."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from weather_i2i_ros.errors import BackendError
from weather_i2i_ros.images.frame import Array, Frame
from weather_i2i_ros.inference.backend import Result, require_finite
from weather_i2i_ros.inference.curves import PLANES, apply_curves
from weather_i2i_ros.inference.fields import apply_fields, reduce
from weather_i2i_ros.inference.model import Card


class HostPass:
    def __init__(self, card: Card, network: Callable[[list[Array]], Sequence[Array]]) -> None:
        self._card, self._network = card, network

    def __call__(self, frame: Frame, state: Array, keep: float, strength: float) -> Result:
        card, order = self._card, slice(None, None, -1 if frame.bgr else 1)
        image = np.stack(cv2.split(reduce(frame.pixels, card.shape))[order])[None] * np.float32(1 / 255)
        if card.kind == "image":  # A painted image is a bias field under no gain.
            low, high = card.value_range
            require_finite(painted := self._network([image * (high - low) + low])[0])
            maps, amount = [np.zeros_like(painted), ((painted - low) / (high - low)).clip(0, 1)], np.ones(1)
        else:
            require_finite(*(outputs := self._network([image, state, np.array([keep], np.float32)])))
            *maps, amount, state = outputs
        planes = PLANES if card.kind == "curves" else 3
        for found in maps:
            if found.ndim != 4 or found.shape[:2] != (1, planes) or not found.size:
                raise BackendError(f"the network must return 1×{planes}×H×W, not {found.shape}")
        share = strength * amount.item()
        if share == 0:
            return Result(frame, state, amount.item())
        if card.kind == "curves":
            within = 0 < share <= 1
            pixels = apply_curves(frame.pixels, frame.bgr, maps[0][0], card.reach, share if within else 1)
            if not within:  # The loop would wrap around, where the frame path's graph clips.
                pixels = cv2.addWeighted(pixels, share, frame.pixels, 1 - share, 0)
        else:  # Fields hold the amount already.
            gain, bias = (field[0, order] for field in maps)
            pixels = apply_fields(frame.pixels, gain, bias, card.reach, strength)
        return Result(Frame(pixels, frame.bgr), state, amount.item())

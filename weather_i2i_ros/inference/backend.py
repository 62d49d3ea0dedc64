"""What every back end takes and gives."""

from typing import NamedTuple, Protocol

import numpy as np

from weather_i2i_ros.errors import BackendError
from weather_i2i_ros.images.frame import Array, Frame

FRAME_PATH_INPUTS = ("frame", "state", "controls")
FRAME_PATH_OUTPUTS = ("output", "next_state", "amount")


class Result(NamedTuple):
    frame: Frame
    """In the input's size and channel order. It may be the input itself, if nothing changed."""
    state: Array
    amount: float
    """How much of its correction the model chose to apply: 0 in daylight, 1 in fog."""


class Backend(Protocol):
    def __call__(self, frame: Frame, state: Array, keep: float, strength: float) -> Result:
        """Translate one frame, or raise BackendError. `keep` is the weight of the old state."""


def require_finite(*arrays: Array) -> None:
    if not all(np.isfinite(array).all() for array in arrays):
        raise BackendError("the network returned NaN or infinity")


def frame_path_inputs(frame: Frame, state: Array, keep: float, strength: float) -> list[Array]:
    """A call's arguments as the inputs of the whole-frame graph."""
    return [frame.pixels[None], state, np.array([strength, keep, frame.bgr], np.float32)]


def frame_path_result(frame: Frame, output: Array, state: Array, amount: Array) -> Result:
    """A Result from that graph's outputs, copied out of buffers that the next call will reuse."""
    require_finite(state, amount)
    return Result(Frame(output[0].copy(), frame.bgr), state.copy(), round(float(amount.item()), 6))

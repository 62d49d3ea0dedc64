"""The CPU back end: the network in ONNX Runtime, the full frame in one fused loop."""

from typing import Any

import cv2
import numpy as np
import onnxruntime

from weather_i2i_ros.errors import BackendError
from weather_i2i_ros.images.frame import Array, Frame
from weather_i2i_ros.inference.backend import Result, require_finite
from weather_i2i_ros.inference.fields import apply_fields, reduce
from weather_i2i_ros.inference.model import NETWORK, Model

NETWORK_INPUTS = ("image", "state", "keep")
NETWORK_OUTPUTS = ("gain", "bias", "amount", "next_state")


def cpu_session(graph: bytes | str, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # Failures arrive as exceptions.
    # Threads that spin while idle take the cores from OpenCV and DDS.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class OnnxCpu:
    """Serves frames of any size, on any number of threads."""

    def __init__(self, model: Model) -> None:
        try:
            self._session = cpu_session(model.network, 1)
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise BackendError(f"ONNX Runtime cannot load {NETWORK}: {error}") from error
        outputs = sorted(output.name for output in self._session.get_outputs())
        if outputs != sorted(NETWORK_OUTPUTS):  # Ignoring an unknown output would be a wrong picture.
            raise BackendError(f"{NETWORK} has outputs {outputs}, expected {list(NETWORK_OUTPUTS)}")
        self._card = model.card

    def __call__(self, frame: Frame, state: Array, keep: float, strength: float) -> Result:
        order = slice(None, None, -1 if frame.bgr else 1)
        planes = np.stack(cv2.split(reduce(frame.pixels, self._card.shape))[order])
        inputs = planes[None] * np.float32(1 / 255), state, np.array([keep], np.float32)
        try:
            outputs = self._session.run(NETWORK_OUTPUTS, dict(zip(NETWORK_INPUTS, inputs, strict=True)))
        except Exception as error:
            raise BackendError(f"ONNX Runtime failed: {error}") from error
        require_finite(*outputs)
        gain, bias, amount, state = outputs
        if strength * amount.item() > 0:
            pixels = apply_fields(frame.pixels, gain[0, order], bias[0, order], self._card.reach, strength)
            frame = Frame(pixels, frame.bgr)
        return Result(frame, state, amount.item())

"""The CPU back end: the network in ONNX Runtime, the full frame in one fused loop."""

from typing import Any

import cv2
import onnxruntime

from weather_i2i_ros.errors import BackendError
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.inference.host_pass import HostPass
from weather_i2i_ros.inference.model import NETWORK, Model

NETWORK_INPUTS = ("image", "state", "keep")
NETWORK_OUTPUTS = {"curves": ("curves", "amount", "next_state"), "fields": ("gain", "bias", "amount", "next_state")}
SMALL_BYTES = 2 << 20  # A real-time network of this size gains nothing from a second thread.


def cpu_session(graph: bytes | str, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # Failures arrive as exceptions.
    # Threads that spin while idle take the cores from OpenCV and DDS.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def onnx_cpu(model: Model) -> HostPass:
    """Serves frames of any size, on any number of threads."""
    wanted = NETWORK_OUTPUTS.get(model.card.kind)
    try:
        session = cpu_session(model.network, 1 if wanted and len(model.network) < SMALL_BYTES else cv2.getNumThreads())
    except Exception as error:  # ONNX Runtime's errors share no base class.
        raise BackendError(f"ONNX Runtime cannot load {NETWORK}: {error}") from error
    inputs, outputs = ([tensor.name for tensor in tensors] for tensors in (session.get_inputs(), session.get_outputs()))
    # Ignoring an unknown output would be a wrong picture.
    if wanted and (tuple(inputs), tuple(outputs)) != (NETWORK_INPUTS, wanted):
        raise BackendError(f"{NETWORK} takes {inputs} and gives {outputs}, not {NETWORK_INPUTS} and {wanted}")
    if not wanted and (len(inputs), len(outputs)) != (1, 1):
        raise BackendError(f"{NETWORK} must take one image and give one, not take {inputs} and give {outputs}")

    def network(values: list[Array]) -> list[Array]:
        try:
            return list(session.run(None, dict(zip(inputs, values, strict=True))))
        except Exception as error:
            raise BackendError(f"ONNX Runtime failed: {error}") from error

    return HostPass(model.card, network)

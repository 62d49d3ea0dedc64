"""An ONNX graph into a TensorRT engine. `trt` is the `tensorrt` module, or TensorRT-RTX's."""

import functools
from collections.abc import Callable
from typing import Any

from weather_i2i_ros.errors import BackendError

OLDEST_VERSION = (10, 3)
STRONG_TYPING_VERSION = (10, 12)


def version(trt: Any) -> tuple[int, ...]:
    return tuple(int(part) for part in trt.__version__.split(".")[:2])


@functools.cache
def trt_logger(trt: Any) -> Any:
    """TensorRT keeps a pointer to the first logger it sees, so there is one and it never dies."""
    return trt.Logger(trt.Logger.ERROR)


def build_engine(
    trt: Any,
    graph: bytes,
    first_input_shape: tuple[int, ...],
    *,
    strongly_typed: bool,
    configure: Callable[[Any], None] | None = None,
) -> bytes:
    """A serialised engine for one input shape.

    Strongly typed, precision is the graph's own: FP16 layers inside an FP32 frame path. Otherwise
    TensorRT may choose FP16 for any layer.
    """
    builder = trt.Builder(trt_logger(trt))
    flags = 1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED) if strongly_typed else 0
    network = builder.create_network(flags)
    parser = trt.OnnxParser(network, trt_logger(trt))
    if not parser.parse(graph):
        errors = "; ".join(str(parser.get_error(index)) for index in range(parser.num_errors))
        raise BackendError(f"TensorRT cannot parse the graph: {errors}")
    config = builder.create_builder_config()
    if not strongly_typed:
        config.set_flag(trt.BuilderFlag.FP16)
    profile = builder.create_optimization_profile()
    profile.set_shape(network.get_input(0).name, *[first_input_shape] * 3)
    if config.add_optimization_profile(profile) < 0:
        raise BackendError(f"TensorRT refuses the input shape {first_input_shape}")
    if configure:
        configure(config)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise BackendError("TensorRT could not build the engine; its log is above")
    return bytes(plan)

"""Rewrites an ONNX graph into the form that every supported TensorRT reads."""

import onnx
from google.protobuf.message import DecodeError

from weather_i2i_ros.errors import BackendError


def cast_before_shape(graph: bytes) -> bytes:
    """The same function, with the size of an 8-bit input read from its Cast.

    TensorRT lets a UINT8 input feed nothing but a Cast, and PyTorch's exporter takes sizes from the input itself.
    """
    try:
        model = onnx.load_model_from_string(graph)
    except DecodeError as error:
        raise BackendError(f"cannot parse the model's graph: {error}") from error
    nodes = model.graph.node
    for tensor in model.graph.input:
        if tensor.type.tensor_type.elem_type != onnx.TensorProto.UINT8:
            continue
        readers = [node for node in nodes if tensor.name in node.input]
        cast = next((node for node in readers if node.op_type == "Cast"), None)
        shapes = [node for node in readers if node.op_type in ("Shape", "Size")]
        if cast is None or not shapes:
            continue
        for node in shapes:
            node.input[0] = cast.output[0]
        nodes.remove(cast)
        nodes.insert(0, cast)  # A node must come before those that read it.
    return model.SerializeToString()

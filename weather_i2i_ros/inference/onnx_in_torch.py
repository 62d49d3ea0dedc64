"""Runs a model's ONNX network with PyTorch's kernels, so that no pickle or class has to be stored."""

from collections.abc import Callable
from typing import Any

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor
from torch.nn import functional

from weather_i2i_ros.errors import BackendError
from weather_i2i_ros.inference.fields_torch import resize


def _conv(x: Tensor, weight: Tensor, bias: Tensor | None = None, **options: Any) -> Tensor:
    strides, pads = options.get("strides", 1), options.get("pads", [0, 0])[:2]
    return functional.conv2d(x, weight, bias, strides, pads, options.get("dilations", 1), options.get("group", 1))


def _conv_transpose(x: Tensor, weight: Tensor, bias: Tensor | None = None, **options: Any) -> Tensor:
    pads, extra = options.get("pads", [0, 0])[:2], options.get("output_padding", 0)
    return functional.conv_transpose2d(x, weight, bias, options.get("strides", 1), pads, extra)


def _average_pool(x: Tensor, kernel_shape: list[int], **options: Any) -> Tensor:
    pads, padded = options.get("pads", [0, 0])[:2], bool(options.get("count_include_pad"))
    return functional.avg_pool2d(x, kernel_shape, options.get("strides", 1), pads, count_include_pad=padded)


def _pad(x: Tensor, pads: list[int], *_: Any, mode: bytes = b"constant") -> Tensor:
    return functional.pad(x, [pads[3], pads[7], pads[2], pads[6]], mode.decode().replace("edge", "replicate"))


def _slice(x: Tensor, starts: list[int], ends: list[int], axes: list[int], steps: Any = None) -> Tensor:
    index = [slice(None)] * x.ndim
    for axis, *bounds in zip(axes, starts, ends, steps or [1] * len(axes), strict=True):
        index[axis] = slice(*bounds)
    return x[tuple(index)]


def _unsqueeze(x: Tensor, axes: list[int]) -> Tensor:
    for axis in sorted(axis % (x.ndim + len(axes)) for axis in axes):
        x = x.unsqueeze(axis)
    return x


# Each takes the node's inputs in order and its attributes by name, in the forms that export writes.
# A graph that uses another form fails the probe, and is not served.
_OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Abs": torch.abs,
    "Add": torch.add,
    "AveragePool": _average_pool,
    "Clip": torch.clamp,
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Conv": _conv,
    "ConvTranspose": _conv_transpose,
    "Div": torch.div,
    "Exp": torch.exp,
    "Gemm": lambda x, weight, bias=None, **_: functional.linear(x, weight, bias),
    "Identity": torch.clone,
    "InstanceNormalization": lambda x, scale, bias, epsilon=1e-5: functional.instance_norm(
        x, None, None, scale, bias, eps=epsilon
    ),
    "LeakyRelu": lambda x, alpha=0.01: functional.leaky_relu(x, alpha),
    "Max": torch.maximum,
    "Min": torch.minimum,
    "Mul": torch.mul,
    "Pad": _pad,
    "Reciprocal": torch.reciprocal,
    "ReduceMax": lambda x, axes, keepdims=1, **_: x.amax(axes, bool(keepdims)),
    "ReduceMean": lambda x, axes, keepdims=1, **_: x.mean(axes, bool(keepdims)),
    "Relu": torch.relu,
    "Reshape": lambda x, shape, **_: x.reshape(shape),
    "Resize": lambda x, _roi, _scales, sizes, **_: resize(x, sizes[-2:]),
    "Sigmoid": torch.sigmoid,
    "Slice": _slice,
    "Sqrt": torch.sqrt,
    "Sub": torch.sub,
    "Tanh": torch.tanh,
    "Unsqueeze": _unsqueeze,
}


class OnnxInTorch:
    def __init__(self, graph: bytes, device: torch.device) -> None:
        proto = onnx.load_model_from_string(graph).graph
        nodes = [node for node in proto.node if node.op_type != "Constant"]
        constants = {node.output[0]: node.attribute[0].t for node in proto.node if node.op_type == "Constant"}
        if unknown := {node.op_type for node in nodes} - set(_OPERATORS):
            raise BackendError(f"PyTorch has no stand-in for the operators {sorted(unknown)}")
        self._inputs = [value.name for value in proto.input]
        self._outputs = [value.name for value in proto.output]
        self._constants: dict[str, Any] = {"": None}
        for name, tensor in (constants | {tensor.name: tensor for tensor in proto.initializer}).items():
            array = numpy_helper.to_array(tensor)
            # Shapes and axes stay on the host: reading them back would break a CUDA graph.
            whole = array.dtype.kind == "i"
            self._constants[name] = array.tolist() if whole else torch.tensor(array, device=device)
        self._steps = [
            (
                _OPERATORS[node.op_type],
                list(node.input),
                {item.name: onnx.helper.get_attribute_value(item) for item in node.attribute},
                node.output[0],
            )
            for node in nodes
        ]

    def __call__(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        values = self._constants | dict(zip(self._inputs, inputs, strict=True))
        for operator, arguments, attributes, output in self._steps:
            values[output] = operator(*(values[name] for name in arguments), **attributes)
        return tuple(values[name] for name in self._outputs)

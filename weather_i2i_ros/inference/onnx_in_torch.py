"""Runs a model's ONNX network with PyTorch's kernels, so that no pickle or class has to be stored.

onnx2torch lacks opset 18's Resize and reductions, and reads shapes back from the GPU, which a CUDA graph cannot hold.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor
from torch.nn import functional

from weather_i2i_ros.errors import BackendError

_TYPES = {
    onnx.TensorProto.BOOL: torch.bool,
    onnx.TensorProto.DOUBLE: torch.float64,
    onnx.TensorProto.FLOAT: torch.float32,
    onnx.TensorProto.FLOAT16: torch.float16,
    onnx.TensorProto.INT32: torch.int32,
    onnx.TensorProto.INT64: torch.int64,
    onnx.TensorProto.UINT8: torch.uint8,
}


def _conv(x: Tensor, weight: Tensor, bias: Tensor | None = None, **options: Any) -> Tensor:
    strides, pads = options.get("strides", 1), options.get("pads", [0, 0])[:2]
    return functional.conv2d(x, weight, bias, strides, pads, options.get("dilations", 1), options.get("group", 1))


def _conv_transpose(x: Tensor, weight: Tensor, bias: Tensor | None = None, **options: Any) -> Tensor:
    pads, extra = options.get("pads", [0, 0])[:2], options.get("output_padding", 0)
    return functional.conv_transpose2d(x, weight, bias, options.get("strides", 1), pads, extra)


def _average_pool(x: Tensor, kernel_shape: list[int], **options: Any) -> Tensor:
    pads, padded = options.get("pads", [0, 0])[:2], bool(options.get("count_include_pad"))
    return functional.avg_pool2d(
        x, kernel_shape, options.get("strides", 1), pads, bool(options.get("ceil_mode")), padded
    )


def _gather(x: Tensor, indices: int | list[Any], axis: int = 0) -> Tensor:
    """By views, since indexing with a list would copy it to the GPU in the middle of a CUDA graph."""
    if isinstance(indices, int):
        return x.select(axis, indices)
    return torch.stack([_gather(x, index, axis % x.ndim) for index in indices], axis % x.ndim)


def _gemm(a: Tensor, b: Tensor, c: Tensor | None = None, **options: Any) -> Tensor:
    a, b = a.T if options.get("transA") else a, b.T if options.get("transB") else b
    alpha, beta = options.get("alpha", 1), options.get("beta", 1)
    return alpha * (a @ b) if c is None else torch.addmm(c, a, b, alpha=alpha, beta=beta)


def _pad(x: Tensor, pads: list[int], value: float | None = None, mode: bytes = b"constant") -> Tensor:
    _, _, top, left, _, _, bottom, right = pads
    return functional.pad(x, [left, right, top, bottom], mode.decode().replace("edge", "replicate"), value)


def _reduction(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda x, axes=None, keepdims=1, **_: function(x, axes or list(range(x.ndim)), bool(keepdims))


def _resize(x: Tensor, _roi: Any, scales: list[float] | None, sizes: list[int] | None = None, **options: Any) -> Tensor:
    mode = {b"nearest": "nearest", b"linear": "bilinear", b"cubic": "bicubic"}[options.get("mode", b"nearest")]
    corners = None if mode == "nearest" else options.get("coordinate_transformation_mode") == b"align_corners"
    return functional.interpolate(x, sizes[-2:] if sizes else None, scales[-2:] if scales else None, mode, corners)


def _slice(x: Tensor, starts: list[int], ends: list[int], axes: Any = None, steps: Any = None) -> Tensor:
    for axis, *bounds in zip(axes or range(len(starts)), starts, ends, steps or [1] * len(starts), strict=True):
        kept = range(x.shape[axis])[slice(*bounds)]
        if kept.step < 0:  # PyTorch slices only forwards.
            x, last = x.flip(axis), x.shape[axis] - 1
            kept = range(last - kept.start, last - kept.stop, -kept.step)
        x = x[(slice(None),) * (axis % x.ndim) + (slice(kept.start, kept.stop, kept.step),)]
    return x


def _split(x: Tensor, sizes: list[int] | None = None, axis: int = 0, num_outputs: int = 1) -> tuple[Tensor, ...]:
    return x.split(sizes, axis) if sizes else x.chunk(num_outputs, axis)


def _unsqueeze(x: Tensor, axes: list[int]) -> Tensor:
    for axis in sorted(axis % (x.ndim + len(axes)) for axis in axes):
        x = x.unsqueeze(axis)
    return x


# Each takes the node's inputs in order and its attributes by name, in the forms that export writes.
# A graph that uses another form fails the probe, and is not served.
_OPERATORS: dict[str, Callable[..., Tensor | tuple[Tensor, ...]]] = {
    "Abs": torch.abs,
    "Add": torch.add,
    "AveragePool": _average_pool,
    "Cast": lambda x, to: x.to(_TYPES[to]),
    "Clip": torch.clamp,
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Conv": _conv,
    "ConvTranspose": _conv_transpose,
    "Div": torch.div,
    "Exp": torch.exp,
    "Expand": lambda x, shape: x.expand(torch.broadcast_shapes(x.shape, shape)),
    "Gather": _gather,
    "Gemm": _gemm,
    "Identity": torch.clone,
    "InstanceNormalization": lambda x, scale, bias, epsilon=1e-5: functional.instance_norm(
        x, None, None, scale, bias, eps=epsilon
    ),
    "LeakyRelu": lambda x, alpha=0.01: functional.leaky_relu(x, alpha),
    "Log": torch.log,
    "MatMul": torch.matmul,
    "Max": lambda *parts: reduce(torch.maximum, parts),
    "Min": lambda *parts: reduce(torch.minimum, parts),
    "Mul": torch.mul,
    "Neg": torch.neg,
    "Pad": _pad,
    "Pow": torch.pow,
    "Reciprocal": torch.reciprocal,
    "ReduceMax": _reduction(torch.amax),
    "ReduceMean": _reduction(torch.mean),
    "ReduceMin": _reduction(torch.amin),
    "ReduceSum": _reduction(torch.sum),
    "Relu": torch.relu,
    "Reshape": lambda x, shape, **_: x.reshape(shape),
    "Resize": _resize,
    "Sigmoid": torch.sigmoid,
    "Slice": _slice,
    "Softmax": lambda x, axis=-1: x.softmax(axis),
    "Split": _split,
    "Sqrt": torch.sqrt,
    "Squeeze": lambda x, axes=None: x.squeeze(axes) if axes else x.squeeze(),
    "Sub": torch.sub,
    "Tanh": torch.tanh,
    "Transpose": lambda x, perm: x.permute(perm),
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
        stored = constants | {tensor.name: tensor for tensor in proto.initializer}
        arrays = {name: numpy_helper.to_array(tensor) for name, tensor in stored.items()}
        # Shapes, axes and scales stay on the host: reading them back would break a CUDA graph.
        self._constants: dict[str, Any] = {"": None} | {
            name: array.tolist() if array.dtype.kind == "i" else torch.tensor(array, device=device)
            for name, array in arrays.items()
        }
        for node in nodes:
            for index, name in enumerate(node.input):
                if node.op_type in ("Pad", "Resize") and index and name in arrays:
                    node.input[index] = f"{name} on the host"  # Another node may need the same constant as a tensor.
                    self._constants[node.input[index]] = arrays[name].tolist()
        self._steps = [
            (
                _OPERATORS[node.op_type],
                list(node.input),
                {item.name: onnx.helper.get_attribute_value(item) for item in node.attribute},
                list(node.output),
            )
            for node in nodes
        ]

    def __call__(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        values = self._constants | dict(zip(self._inputs, inputs, strict=True))
        for operator, arguments, attributes, outputs in self._steps:
            results = operator(*(values[name] for name in arguments), **attributes)
            values.update(zip(outputs, results if isinstance(results, tuple) else [results], strict=True))
        return tuple(values[name] for name in self._outputs)

"""What TensorRT 10.3, the one in JetPack 6, accepts of an ONNX graph.

The facts are from NVIDIA's onnx-tensorrt: docs/operators.md and the importers as of 10.1, and its changelog up to 10.3.
Where the table and an importer differ, the stricter holds, except as noted. An operator that is not listed here is
refused: TensorRT lacks it, or it is control flow, recurrent, random or quantised, which a frame path has no use for.
"""

import onnx
from onnx import TensorProto

OPSETS = range(9, 20)  # 20 is documented, but renames GridSample's `bilinear`, which is then read as `nearest`.

FLOATS = {TensorProto.FLOAT, TensorProto.FLOAT16}
NUMBERS = FLOATS | {TensorProto.INT32, TensorProto.INT64}
ALL_BUT_UINT8 = NUMBERS | {TensorProto.BOOL}

_ON_FLOATS = """
    Acos Acosh Asin Asinh Atan Atanh AveragePool BatchNormalization Ceil Celu Conv ConvTranspose Cos Cosh CumSum
    DeformConv Einsum Elu Erf Exp Floor Gemm GlobalAveragePool GlobalLpPool GlobalMaxPool GridSample GroupNormalization
    HardSigmoid HardSwish Hardmax InstanceNormalization IsInf LayerNormalization LeakyRelu Log LogSoftmax
    LpNormalization LpPool LRN MatMul MaxPool MeanVarianceNormalization Mish Pow PRelu Reciprocal Relu Resize RoiAlign
    Round Selu Sigmoid Sin Sinh Softmax Softplus Softsign Sqrt Tan Tanh ThresholdedRelu Upsample
"""
# The table gives Clip floats only, but its importer has a path for integers.
_ON_NUMBERS = """
    Abs Add ArgMax ArgMin Clip DepthToSpace Div Equal Greater GreaterOrEqual IsNaN Less LessOrEqual Max Mean Min Mod Mul
    Neg Pad Range ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum
    ReduceSumSquare ScatterElements ScatterND Shrink Sign SpaceToDepth Sub Sum TopK
"""
_ON_ALL_BUT_UINT8 = """
    Concat Constant ConstantOfShape Expand EyeLike Flatten Gather GatherElements GatherND Identity OneHot Reshape Shape
    Size Slice Split Squeeze Tile Transpose Trilu Unsqueeze Where
"""
# The types of each operator's data, which is its first input.
DATA_TYPES = {
    **dict.fromkeys(_ON_FLOATS.split(), FLOATS),
    **dict.fromkeys(_ON_NUMBERS.split(), NUMBERS),
    **dict.fromkeys(_ON_ALL_BUT_UINT8.split(), ALL_BUT_UINT8),
    **dict.fromkeys(("And", "Not", "Or", "Xor"), frozenset({TensorProto.BOOL})),
    **dict.fromkeys(("Cast", "CastLike"), ALL_BUT_UINT8 | {TensorProto.UINT8}),
}
# The position and name of an input that must be an initialiser or a Constant.
CONSTANT_INPUTS = {
    **{name: (1, "axes") for name in DATA_TYPES if name.startswith("Reduce")},
    "CumSum": (1, "axis"),
    "OneHot": (1, "depth"),
    "Pad": (3, "axes"),
    "Squeeze": (1, "axes"),
    "Unsqueeze": (1, "axes"),
}
# The values that an attribute may take, if it is given.
ATTRIBUTES = {
    "Constant": {"sparse_value": (), "value_string": (), "value_strings": ()},
    "GridSample": {"mode": (b"bilinear", b"nearest", b"bicubic")},
    "Resize": {
        "antialias": (0,),
        "coordinate_transformation_mode": (b"half_pixel", b"pytorch_half_pixel", b"asymmetric", b"align_corners"),
        "keep_aspect_ratio_policy": (b"stretch",),
        "mode": (b"nearest", b"linear"),
    },
    "ScatterND": {"reduction": (b"none",)},
    "TopK": {"sorted": (1,)},
}
DATA_RANKS = {
    **dict.fromkeys(("AveragePool", "MaxPool"), (4, 5)),
    **dict.fromkeys(("Conv", "ConvTranspose", "InstanceNormalization"), (3, 4, 5)),
    "DeformConv": (3, 4),
    "GridSample": (4,),
}
UNDILATED = ("AveragePool", "LpPool", "MaxPool")
ONE_OUTPUT = ("LayerNormalization", "MaxPool")
LARGEST_TOP_K = 3839


def broken_rules(graph):
    """One line for each rule that a serialised model breaks."""
    model = onnx.shape_inference.infer_shapes(onnx.load_model_from_string(graph), data_prop=True)
    facts = _Tensors(model.graph)
    found = [f"opset {o.version}" for o in model.opset_import if not o.domain and o.version not in OPSETS]
    for node in model.graph.node:
        if node.domain or node.op_type not in DATA_TYPES:
            found.append(f"{node.op_type} is not supported")
        else:
            faults = (*_type_faults(node, facts), *_form_faults(node, facts))
            found += [f"{node.op_type} {fault} (at {node.output[0]})" for fault in faults]
    return found


class _Tensors:
    def __init__(self, graph):
        typed = {v.name: v.type.tensor_type for v in (*graph.input, *graph.value_info, *graph.output)}
        self.types = {name: t.elem_type for name, t in typed.items()} | {t.name: t.data_type for t in graph.initializer}
        self.ranks = {name: len(t.shape.dim) for name, t in typed.items() if t.HasField("shape")}
        self.constants = {t.name: t for t in graph.initializer}
        self.constants |= {n.output[0]: n.attribute[0].t for n in graph.node if n.op_type == "Constant"}
        self.outputs = {v.name for v in graph.output}


def _type_faults(node, facts):
    is_cast = node.op_type in ("Cast", "CastLike")
    for position, name in enumerate(node.input):
        kind = facts.types.get(name, TensorProto.UNDEFINED)
        if name and kind not in (DATA_TYPES[node.op_type] if position == 0 or is_cast else ALL_BUT_UINT8):
            yield f"takes {TensorProto.DataType.Name(kind)}"
    for name in filter(None, node.output):
        kind = facts.types.get(name, TensorProto.UNDEFINED)
        if kind not in ALL_BUT_UINT8 and not (kind == TensorProto.UINT8 and is_cast and name in facts.outputs):
            yield f"makes {TensorProto.DataType.Name(kind)}"
    if is_cast and TensorProto.UINT8 in (ends := {facts.types.get(node.input[0]), facts.types.get(node.output[0])}):
        yield from (f"joins UINT8 and {TensorProto.DataType.Name(k)}" for k in ends - FLOATS - {TensorProto.UINT8})


def _form_faults(node, facts):
    operator, inputs = node.op_type, dict(enumerate(node.input))
    attributes = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}
    for name, allowed in ATTRIBUTES.get(operator, {}).items():
        if name in attributes and attributes[name] not in allowed:
            yield f"has {name} {attributes[name]!r}"
    if operator in CONSTANT_INPUTS:
        position, name = CONSTANT_INPUTS[operator]
        if inputs.get(position) and inputs[position] not in facts.constants:
            yield f"has computed {name}"
    if operator in DATA_RANKS and inputs[0] in facts.ranks and facts.ranks[inputs[0]] not in DATA_RANKS[operator]:
        yield f"takes rank {facts.ranks[inputs[0]]}"
    if operator in UNDILATED and set(attributes.get("dilations", [1])) != {1}:
        yield "is dilated"
    if operator in ONE_OUTPUT and any(node.output[1:]):
        yield "has a second output"
    if operator == "Resize" and "axes" in attributes and inputs.get(2) and inputs[2] not in facts.constants:
        every_axis = list(range(facts.ranks.get(inputs[0], 0)))
        if attributes["axes"] != every_axis:
            yield "has computed scales for only some axes"
    if operator == "TopK" and inputs[1] in facts.constants:
        k = onnx.numpy_helper.to_array(facts.constants[inputs[1]]).item()
        if k > LARGEST_TOP_K:
            yield f"has k {k}"

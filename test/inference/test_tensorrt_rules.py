"""Graphs against the rules of TensorRT 10.3, which is stricter than the TensorRT-RTX that builds them here."""

import numpy as np
import onnx
import onnx.parser
import pytest

from weather_i2i_ros.inference.model import load_model
from weather_i2i_ros.inference.onnx_cpu import cpu_session
from weather_i2i_ros.inference.tensorrt_graph import cast_before_shape

from support.tensorrt_rules import broken_rules


def graph(body, opset=18):
    text = f'<ir_version: 8, opset_import: ["": {opset}]> g (uint8[1,3,H,W] frame) => (float[A,B,C,D] y) {{ {body} }}'
    return onnx.parser.parse_model(text).SerializeToString()


def test_the_packaged_model_keeps_the_rules():
    model = load_model()
    assert broken_rules(cast_before_shape(model.frame_path)) == []
    assert broken_rules(model.network) == []


def test_sizes_are_read_from_the_cast_and_nothing_else_changes():
    released = graph("""
        height = Shape<start=2, end=3>(frame)  count = Size(frame)  x = Cast<to=1>(frame)
        both = Add(height, count)  offset = Cast<to=1>(both)  y = Add(x, offset)
    """)
    assert broken_rules(released) == ["Shape takes UINT8 (at height)", "Size takes UINT8 (at count)"]
    mended = cast_before_shape(released)
    assert broken_rules(mended) == []
    onnx.checker.check_model(mended, full_check=True)
    assert cast_before_shape(mended) == mended
    frame = np.random.default_rng(0).integers(0, 256, (1, 3, 5, 7), np.uint8)
    assert np.array_equal(cpu_session(mended, 1).run(None, {"frame": frame})[0], frame + 110.0)


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("t = Transpose(frame)  y = Cast<to=1>(t)", "Transpose takes UINT8"),
        ("b = Cast<to=2>(x)  y = Cast<to=1>(b)", "Cast makes UINT8"),
        ("i = Cast<to=7>(frame)  y = Cast<to=1>(i)", "Cast joins UINT8 and INT64"),
        ("d = Cast<to=11>(x)  y = Cast<to=1>(d)", "Cast makes DOUBLE"),
        ("i = Cast<to=6>(x)  p = Pow(i, i)  y = Cast<to=1>(p)", "Pow takes INT32"),
        ("i = Cast<to=6>(x)  p = BitwiseNot(i)  y = Cast<to=1>(p)", "BitwiseNot is not supported"),
        ('s = Shape(x)  y = Resize<mode="linear", antialias=1>(x, "", "", s)', "Resize has antialias 1"),
        ("a = Shape<end=1>(x)  y = ReduceMean(x, a)", "ReduceMean has computed axes"),
        ("y = MaxPool<kernel_shape=[2, 2], dilations=[2, 2]>(x)", "MaxPool is dilated"),
        ("y, places = MaxPool<kernel_shape=[2, 2]>(x)", "MaxPool has a second output"),
        ("k = Constant<value=int64[1] {4000}>()  y, places = TopK(x, k)", "TopK has k 4000"),
    ],
)
def test_a_broken_rule_is_named(body, fault):
    assert fault in "\n".join(broken_rules(graph(f"x = Cast<to=1>(frame)  {body}")))


def test_opset_20_is_refused():
    assert broken_rules(graph("y = Cast<to=1>(frame)", opset=20)) == ["opset 20"]

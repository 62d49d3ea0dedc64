"""Each export layout gives the same boxes, in ONNX Runtime and with gradients."""

import numpy as np
import onnx
import pytest
import torch
from onnx import helper, numpy_helper

from weather_i2i_ros.errors import ModelError
from weather_i2i_ros.perception.class_map import ClassMap
from weather_i2i_ros.perception.differentiable import NoGradientError, load_differentiable
from weather_i2i_ros.perception.load import load_detector
from weather_i2i_ros.perception.onnx_layouts import decode, layout_of
from weather_i2i_ros.perception.pretrained import unit_batch

SIDE, CELLS = 128, 16 * 16 + 8 * 8 + 4 * 4
FRAME = np.full((128, 256, 3), (255, 0, 0), np.uint8)  # Halved, it fills half of the input.
CAR, TRUCK, PERSON = 2, 7, 0
# Class, score, centre and size in the halved frame. The truck is the car again.
OBJECTS = (CAR, 0.9, 20, 12, 16, 8), (TRUCK, 0.6, 20, 12, 16, 9), (PERSON, 0.7, 44, 20, 4, 16)


def rows_of(layout):
    top = 0 if layout.startswith("yolox") else 32
    if layout == "end_to_end":
        return np.array(
            [[x - w / 2, top + y - h / 2, x + w / 2, top + y + h / 2, s, k] for k, s, x, y, w, h in OBJECTS[::2]]
        )
    rows = np.zeros((3 * CELLS if layout == "yolov5" else CELLS, 85))
    rows[:, :2] = 0 if layout == "yolox" else SIDE / 2
    for index, (kind, score, x, y, width, height) in enumerate(OBJECTS):
        rows[index, :5], rows[index, 5 + kind] = (x, top + y, width, height, 1), score
        if layout == "yolox":
            rows[index, :4] = x / 8 - index, y / 8, np.log(width / 8), np.log(height / 8)
    return np.delete(rows, 4, axis=1).T if layout == "yolov8" else rows


def export(path, layout, names=None, opset=17, bound="Tanh"):
    """Its output is constant only if the input is letterboxed, ordered and scaled as the layout's makers do it."""
    yolox = layout.startswith("yolox")
    expected = np.full((1, 3, SIDE, SIDE), 114.0)
    expected[0, :, slice(0, 64) if yolox else slice(32, 96)] = np.reshape(
        (0, 0, 255) if yolox else (255, 0, 0), (3, 1, 1)
    )
    constants = {"expected": expected / (1 if yolox else 255), "rows": rows_of(layout)[None]}
    nodes = [
        helper.make_node("Sub", ["x", "expected"], ["error"]),
        helper.make_node("Abs", ["error"], ["size"]),
        helper.make_node("ReduceMean", ["size"], ["mean"], keepdims=0),
        helper.make_node(bound, ["mean"], ["bounded"]),
        helper.make_node("Add", ["rows", "bounded"], ["y"]),
    ]
    shapes = {"x": (1, 3, SIDE, SIDE), "y": constants["rows"].shape}
    given, made = (
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)] for name, shape in shapes.items()
    )
    weights = [numpy_helper.from_array(np.float32(values), name) for name, values in constants.items()]
    graph = helper.make_graph(nodes, "detector", given, made, weights)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", opset)])
    helper.set_model_props(model, {"names": str(names)} if names else {})
    onnx.save(model, path)
    return str(path)


@pytest.mark.parametrize("layout", ["yolov5", "yolov8", "yolox", "yolox_decoded", "end_to_end"])
def test_a_layout_is_known_by_its_output(tmp_path, layout):
    path = export(
        tmp_path / "m.onnx", layout, {0: "person", 1: "bicycle", 2: "car"} if layout == "end_to_end" else None
    )
    found = load_detector(path)(FRAME)
    assert found.keys() == {"vehicle", "person"}
    assert np.allclose(found["vehicle"].corners, [[24, 16, 56, 32]], atol=1e-3)
    assert np.allclose(found["person"].corners, [[84, 24, 92, 56]], atol=1e-3)

    detector, images = load_differentiable(path), unit_batch(FRAME[::2, ::2].copy()).requires_grad_()
    assert detector.view_shape(FRAME.shape) == (64, 128)
    corners, scores = detector(images, ["person", "vehicle", "unicorn"])
    assert scores.amax(0).tolist() == pytest.approx([0.7, 0.9, 0], abs=1e-3)
    assert corners[scores[:, 1].argmax()].tolist() == pytest.approx([12, 8, 28, 16], abs=1e-3)
    assert torch.autograd.grad(scores.sum(), images)[0].shape == images.shape


def test_a_newer_opset_has_gradients_too(tmp_path):
    detector = load_differentiable(export(tmp_path / "m.onnx", "yolov8", opset=19))
    assert detector(unit_batch(FRAME), ["vehicle"])[1].max().item() == pytest.approx(0.9, abs=1e-3)


def test_a_graph_that_pytorch_cannot_follow_is_told_apart(tmp_path):
    with pytest.raises(NoGradientError, match="PyTorch cannot follow"):
        load_differentiable(export(tmp_path / "m.onnx", "yolov8", bound="Asinh"))


def test_a_yaml_beside_the_file_says_what_the_file_does_not(tmp_path):
    path = export(tmp_path / "m.onnx", "end_to_end")
    with pytest.raises(ModelError, match=r"list them as `names` in .*m\.yaml"):
        load_detector(path)
    (tmp_path / "m.yaml").write_text("names: [walker, bike, lorry]\n")
    assert load_detector(path)(FRAME).keys() == {"walker", "lorry"}
    (tmp_path / "m.yaml").write_text("names: [walker, bike, lorry]\nchannels: grb\n")
    with pytest.raises(ModelError, match=r"m\.yaml: unknown channels 'grb'"):
        load_detector(path)


def test_the_labels_name_the_classes_of_a_file_that_does_not(tmp_path):
    path, names = export(tmp_path / "m.onnx", "end_to_end"), {"0": "walker", "1": "bike", "2": "lorry"}
    assert load_detector(path, names, ClassMap(["lorry=truck", "walker=ignore"]))(FRAME).keys() == {"vehicle"}
    with pytest.raises(ModelError, match="gives class 2, and 1 are named"):
        load_detector(path, {"0": "walker"})(FRAME)
    (tmp_path / "m.yaml").write_text("names: {0: a, 1: b, 2: c}\n")
    assert load_detector(path, names)(FRAME).keys() == {"a", "c"}


def test_classes_that_a_class_map_parts_no_longer_suppress_one_another(tmp_path):
    found = load_detector(export(tmp_path / "m.onnx", "yolov8"), None, ClassMap(["truck=truck"]))(FRAME)
    assert found.keys() == {"vehicle", "truck", "person"}


def test_a_segmenters_mask_weights_are_not_classes():
    outputs = {"rows": np.zeros((1, 4 + 3 + 32, CELLS)), "masks": np.zeros((1, 32, 32, 32))}
    assert decode(layout_of(outputs, (SIDE, SIDE), 3), outputs, (SIDE, SIDE)).scores.shape == (CELLS, 3)

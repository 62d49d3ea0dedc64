import numpy as np
import onnx
import onnx.parser
import pytest
import torch
import transformers

from weather_i2i_ros.errors import ModelError
from weather_i2i_ros.perception.differentiable import load_differentiable
from weather_i2i_ros.perception.load import load_depth_model, load_detector, load_segmenter
from weather_i2i_ros.perception.pretrained import unit_batch

FRAME = np.zeros((40, 80, 3), np.uint8)
FRAME[:, 40:, 1] = 255


def onnx_file(folder, text, **metadata):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 18]> g {text}')
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, folder / "model.onnx")
    return str(folder / "model.onnx")


def test_an_onnx_detector_with_numbered_classes(tmp_path):
    path = onnx_file(
        tmp_path,
        """(uint8[1, 20, 20, 3] x) => (float[1, 4] boxes, float[1] scores, int64[1] labels) {
        boxes = Constant<value = float[1, 4] {5, 5, 10, 15}>()
        scores = Constant<value = float[1] {0.5}>()
        labels = Constant<value = int64[1] {3}>() }""",
    )
    assert load_detector(path, {"3": "truck"})(FRAME)["vehicle"].corners.tolist() == [[20, 10, 40, 30]]


def test_an_onnx_segmenter_of_any_size(tmp_path):
    path = onnx_file(tmp_path, "(float[1, 3, H, W] x) => (float[1, 3, H, W] y) { y = Identity(x) }")
    assert np.array_equal(load_segmenter(path)(FRAME), FRAME[..., 1] // 255)
    with pytest.raises(ModelError, match="expected outputs boxes, scores and labels"):
        load_detector(path)(FRAME)


def test_hugging_face_folders(tmp_path):
    small = {"hidden_sizes": [8] * 4, "depths": [1] * 4, "num_attention_heads": [1] * 4, "decoder_hidden_size": 8}
    tiny = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    models = {
        "segmenter": transformers.SegformerForSemanticSegmentation(transformers.SegformerConfig(**small)),
        "depth": transformers.GLPNForDepthEstimation(transformers.GLPNConfig(**small)),
        "detector": transformers.YolosForObjectDetection(transformers.YolosConfig(**tiny, id2label={0: "bus"})),
    }
    processors = transformers.SegformerImageProcessor, transformers.GLPNImageProcessor, transformers.YolosImageProcessor
    for (name, model), processor in zip(models.items(), processors, strict=True):
        model.save_pretrained(tmp_path / name)
        processor().save_pretrained(tmp_path / name)
    assert load_segmenter(str(tmp_path / "segmenter"))(FRAME).shape == (128, 128)
    assert load_depth_model(str(tmp_path / "depth"))(FRAME).shape == (32, 64)
    assert load_detector(str(tmp_path / "detector"))(FRAME).keys() == {"vehicle"}
    teacher, frame = load_differentiable(str(tmp_path / "detector")), unit_batch(FRAME).requires_grad_()
    height, width = teacher.view_shape(FRAME.shape)
    assert width / height == pytest.approx(2, abs=0.05)
    _, scores = teacher(frame, ["person", "vehicle"])
    assert scores[:, 0].max() == 0 < scores[:, 1].min()
    assert torch.autograd.grad(scores.sum(), frame)[0].abs().sum() > 0


@pytest.mark.parametrize(
    ("source", "cause"),
    [("missing.onnx", "cannot load"), ("json:nothing", "no function 'nothing'"), ("json:loads", "json:loads failed")],
)
def test_a_models_faults_are_named(source, cause):
    with pytest.raises(ModelError, match=cause):
        load_detector(source)(FRAME)

"""The exported graphs, under every runtime that works without a GPU."""

import numpy as np
import onnx
import pytest

from weather_i2i_ros.errors import BackendError
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.inference import backend
from weather_i2i_ros.inference.engine_build import build_engine
from weather_i2i_ros.inference.model import load_model
from weather_i2i_ros.inference.onnx_cpu import cpu_session, onnx_cpu
from weather_i2i_ros.inference.probe import initial_state
from weather_i2i_ros.inference.torch_cuda import TorchCuda

from support.pictures import difference
from support.rtx import build_with_rtx

MODEL = load_model()


def fp16_graph(model, _shape):
    session = cpu_session(model.frame_path, 1)

    def run(frame, *arguments):
        inputs = dict(zip(backend.FRAME_PATH_INPUTS, backend.frame_path_inputs(frame, *arguments), strict=True))
        return backend.frame_path_result(frame, *session.run(backend.FRAME_PATH_OUTPUTS, inputs))

    return run


def pytorch(model, shape):
    return TorchCuda(model, shape, device="cpu")


@pytest.mark.parametrize("shape", [(1080, 1920), (376, 1241), (2, 2)])
def test_tensorrt_builds_the_frame_path(shape):
    assert len(build_with_rtx(MODEL.frame_path, (1, *shape, 3))) > 100_000


def test_tensorrt_builds_the_network():
    assert len(build_with_rtx(MODEL.network, (1, 3, *MODEL.card.shape))) > 100_000


def test_tensorrt_errors_are_raised():
    with pytest.raises(BackendError, match="cannot parse"):
        build_with_rtx(MODEL.frame_path[:4000], (1, 8, 8, 3))
    pytest.importorskip("tensorrt_rtx_libs")
    with pytest.raises(BackendError, match="TensorRT cannot parse"):
        build_engine(pytest.importorskip("tensorrt_rtx_bindings"), b"no graph", (1, 8, 8, 3), strongly_typed=True)


def test_the_frame_path_is_8_bit_outside_and_fp16_inside():
    proto = onnx.load_model_from_string(MODEL.frame_path)
    weights = {tensor.name: tensor.data_type for tensor in proto.graph.initializer}
    assert {weights[n.input[1]] for n in proto.graph.node if n.op_type == "Conv"} == {onnx.TensorProto.FLOAT16}
    for tensor in (proto.graph.input[0], proto.graph.output[0]):
        assert tensor.type.tensor_type.elem_type == onnx.TensorProto.UINT8
    assert proto.opset_import[0].version in (17, 18)


@pytest.mark.parametrize("make", [fp16_graph, pytorch])
@pytest.mark.parametrize("bgr", [False, True])
@pytest.mark.parametrize("weather", [{"fog": 1}, {"dusk": 1}, {}])
def test_gpu_paths_match_the_cpu_over_a_stream(drive, make, bgr, weather):
    ours, cpu = make(MODEL, (180, 320)), onnx_cpu(MODEL)
    state = cpu_state = initial_state(MODEL)
    for number in range(3):
        frame = drive.frame(number / 30, **weather)
        frame = Frame(frame.to_bgr(), bgr=True) if bgr else frame
        result, state, amount = ours(frame, state, 0.9 * bool(number), 0.8)
        expected, cpu_state, cpu_amount = cpu(frame, cpu_state, 0.9 * bool(number), 0.8)
        assert difference(result.pixels, expected.pixels).mean() < 0.6
        assert amount == pytest.approx(cpu_amount, abs=0.02)


@pytest.mark.parametrize("make", [fp16_graph, pytorch, lambda model, _: onnx_cpu(model)])
def test_nan_is_an_error_and_not_a_black_frame(drive, make):
    with pytest.raises(BackendError, match="NaN"):
        make(MODEL, (180, 320))(drive.frame(0, fog=1), initial_state(MODEL) * np.nan, 0.5, 1.0)

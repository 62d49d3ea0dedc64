"""The PyTorch back end's operators, on graphs that the real exporter writes."""

import onnx
import pytest
import torch
from torch import nn
from torch.nn import functional

from offline_training.engine.export import export_model, save_onnx
from offline_training.networks.generator import Generator, always
from weather_i2i_ros.errors import BackendError
from weather_i2i_ros.inference import onnx_in_torch
from weather_i2i_ros.inference.model import Card, load_model
from weather_i2i_ros.inference.onnx_in_torch import OnnxInTorch
from weather_i2i_ros.inference.torch_cuda import TorchCuda


class EveryOperator(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.up = nn.Conv2d(4, 6, 3, 2, 1, groups=2), nn.ConvTranspose2d(4, 2, 3, 2, 1, 1)
        self.linear, self.plain = nn.Linear(4, 3), nn.Linear(4, 3, bias=False)
        self.norm = nn.InstanceNorm2d(4, affine=True)

    def forward(self, x):
        mean = x.mean((2, 3))
        return (
            *x.split([1, 3], 1), *x.chunk(3, 2), *mean.unbind(1), x[:, 1:, ::2, -3:], x.flip(1), x.flip(2, 3),
            x[:, 2], x[..., -1], x.index_select(1, torch.tensor([2, 0])), torch.cat([x, -x], 1),
            x.abs().sqrt().log(), x.exp().reciprocal(), x**2, x.abs() ** 0.4, 2**x, (x - 1) * x / (x + 9),
            torch.minimum(x, x.tanh()), torch.maximum(x, x.sigmoid()), x.clamp(min=0.1), x.clamp(max=0.1),
            x.clamp(-0.5, 0.5), x.relu(), functional.leaky_relu(x, 0.2), x.half().float(),
            mean[:, :, None, None].expand(-1, -1, 5, 7), x[:, :1].squeeze(1), x.flatten(2), x.permute(0, 2, 3, 1),
            x.mean(), x.amax(1, keepdim=True), x.amin((2, 3)), x.sum(1), x.max(), x.softmax(1),
            functional.avg_pool2d(x, 3, 1, 1), functional.avg_pool2d(x, (5, 3), 2, (2, 1), count_include_pad=False),
            functional.avg_pool2d(x, 4, ceil_mode=True), functional.pad(x, (1, 2, 3, 0), "replicate"),
            functional.pad(x, (1, 1, 2, 2), "reflect"), functional.pad(x, (1, 0, 0, 1), value=0.5),
            functional.interpolate(x, (5, 23), mode="bilinear"), functional.interpolate(x, scale_factor=2.0),
            functional.interpolate(x, scale_factor=2.0, mode="bilinear"),
            functional.interpolate(x, (5, 23), mode="bilinear", align_corners=True),
            self.conv(x), self.up(x), self.norm(x), self.linear(mean), self.plain(mean), mean.T @ mean,
        )  # fmt: skip


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    torch.manual_seed(0)
    module, x = EveryOperator().eval().requires_grad_(False), torch.randn(1, 4, 10, 14)
    path = tmp_path_factory.mktemp("operators") / "graph.onnx"
    save_onnx(module, (x,), path)
    return path.read_bytes(), x, module(x)


def test_every_operator_gives_what_pytorch_gave(exported):
    graph, x, expected = exported
    torch.testing.assert_close(OnnxInTorch(graph, torch.device("cpu"))(x), expected)
    used = {node.op_type for node in onnx.load_model_from_string(graph).graph.node}
    assert set(onnx_in_torch._OPERATORS) - {"Identity"} <= used


def test_no_operator_reads_a_value_back(exported):
    """A CUDA graph cannot hold such a read. Meta tensors have no values, so any read of one raises."""
    graph, x, expected = exported
    outputs = OnnxInTorch(graph, torch.device("meta"))(x.to("meta"))
    assert [(output.shape, output.is_meta) for output in outputs] == [(output.shape, True) for output in expected]


class Sine(Generator):
    def forward(self, image, state, keep):
        return image.sin(), image / 8, always(keep), state.clone()


def test_a_model_with_an_unknown_operator_is_exported_for_the_other_back_ends(tmp_path, caplog):
    export_model(Sine(), Card(format_version=1, name="sine", kind="fields", width=32, height=32), tmp_path / "model")
    assert "the torch back end will not serve this model" in caplog.text
    with pytest.raises(BackendError, match="Sin"):
        TorchCuda(load_model(tmp_path / "model"), (32, 32), "cpu")

"""Layers that the painting generators share."""

from torch import Tensor, nn
from torch.nn import functional


class Norm(nn.Module):
    """Instance norm whose statistics stay in FP32 inside an FP16 network."""

    def forward(self, x: Tensor) -> Tensor:
        return functional.instance_norm(x.float()).to(x.dtype)


def same(inputs: int, outputs: int, kernel: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, padding_mode="reflect")


def unit(conv: nn.Module) -> nn.Sequential:
    return nn.Sequential(conv, Norm(), nn.ReLU())


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(unit(same(width, width, 3)), same(width, width, 3), Norm())

    def forward(self, x: Tensor) -> Tensor:
        return x + self.body(x)

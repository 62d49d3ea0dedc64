"""One direction of Huang et al.'s MUNIT: one domain's content encoder, and the other's decoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from offline_training.networks.detail import detail_fields
from offline_training.networks.layers import Norm, Residual, same, unit
from offline_training.networks.styled import MIN_GAIN, STYLE_SIZE, Styled
from weather_i2i_ros.inference.fields_torch import resize

EPSILON = 1e-5  # As in PyTorch's norm layers.


class Munit(Styled):
    def __init__(self, channels: int, downsamplings: int, blocks: int) -> None:
        super().__init__()
        widths, wide = [channels << level for level in range(downsamplings)], channels << downsamplings
        self.encoder = nn.Sequential(
            unit(same(3, channels, 7)),
            *(unit(nn.Conv2d(width, 2 * width, 4, stride=2, padding=1, padding_mode="reflect")) for width in widths),
            *(Residual(wide) for _ in range(blocks)),
        )
        self.mapping = nn.Sequential(nn.Linear(STYLE_SIZE, wide), nn.ReLU(), nn.Linear(wide, wide), nn.ReLU())
        self.blocks = nn.ModuleList(_Adaptive(wide) for _ in range(2 * blocks))
        self.up = nn.ModuleList(nn.Sequential(same(2 * w, w, 5), _LayerNorm(w), nn.ReLU()) for w in widths[::-1])
        self.last = same(channels, 3, 7)

    def content(self, image: Tensor) -> Tensor:
        return self.encoder((2 * image - 1).to(self.last.weight.dtype))

    def decode(self, x: Tensor, style: Tensor) -> Tensor:
        style = self.mapping(style.to(self.last.weight.dtype))
        for first, second in zip(self.blocks[::2], self.blocks[1::2], strict=True):
            x = x + second(functional.relu(first(x, style)), style)
        for stage in self.up:
            x = stage(resize(x, (2 * x.shape[2], 2 * x.shape[3])))
        return (torch.tanh(self.last(x).float()) + 1) / 2

    def styled_fields(self, image: Tensor, style: Tensor) -> tuple[Tensor, Tensor]:
        return detail_fields(image, self.decode(self.content(image), style), MIN_GAIN)


class _Adaptive(nn.Module):
    """A convolution with adaptive instance norm: the style sets each channel's mean and deviation."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(same(width, width, 3), Norm())
        self.scale, self.shift = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, x: Tensor, style: Tensor) -> Tensor:
        return self.body(x) * (1 + self.scale(style)[..., None, None]) + self.shift(style)[..., None, None]


class _LayerNorm(nn.Module):
    """Over all channels together, which keeps what the style did to each."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.scale, self.shift = nn.Parameter(torch.ones(width, 1, 1)), nn.Parameter(torch.zeros(width, 1, 1))

    def forward(self, x: Tensor) -> Tensor:
        centred = x.float() - x.float().mean((1, 2, 3), keepdim=True)
        std = ((centred * centred).mean((1, 2, 3), keepdim=True) + EPSILON).sqrt()
        return (centred / std).to(x.dtype) * self.scale + self.shift

"""One direction of Huang et al.'s MUNIT: one domain's content encoder, and the other's decoder."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from offline_training.networks.detail import detail_fields
from offline_training.networks.gated_unet import split_channels
from offline_training.networks.layers import Norm, Residual, same, unit
from offline_training.networks.styled import MIN_GAIN, STYLE_SIZE, Styled
from weather_i2i_ros.inference.fields_torch import resize

EPSILON = 1e-5  # As in PyTorch's norm layers.
_CHANGE_CHANNELS = {"gain": 1, "bias": 3, "opacity": 1, "colour": 3}
MAX_LOG_GAIN = 1.5
# What each is multiplied by, which sets how far one optimiser step moves it. Quick chroma gives rainbow fringes.
GAIN_RATE, BIAS_RATE, CHROMA_RATE, OPACITY_RATE, COLOUR_RATE = 1 / 24, 1 / 24, 1 / 3, 3 / 4, 1 / 8
FIRST_OPACITY = 0.05  # Any less, and the layer gets too little gradient to be found.


class Munit(Styled):
    def __init__(self, channels: int, downsamplings: int, blocks: int, skip_connection: bool = False) -> None:
        """With `skip_connection`, the decoder gives a change to the input, and need not first learn to redraw it."""
        super().__init__()
        self.skip_connection = skip_connection
        widths, wide = [channels << level for level in range(downsamplings)], channels << downsamplings
        self.encoder = nn.Sequential(
            unit(same(3, channels, 7)),
            *(unit(nn.Conv2d(width, 2 * width, 4, stride=2, padding=1, padding_mode="reflect")) for width in widths),
            *(Residual(wide) for _ in range(blocks)),
        )
        self.mapping = nn.Sequential(nn.Linear(STYLE_SIZE, wide), nn.ReLU(), nn.Linear(wide, wide), nn.ReLU())
        self.blocks = nn.ModuleList(_Adaptive(wide) for _ in range(2 * blocks))
        self.up = nn.ModuleList(nn.Sequential(same(2 * w, w, 5), _LayerNorm(w), nn.ReLU()) for w in widths[::-1])
        self.last = same(channels, sum(_CHANGE_CHANNELS.values()) if skip_connection else 3, 7)
        for layer in self.modules():
            if isinstance(layer, nn.Linear):  # As its authors do. Under PyTorch's default, a style hardly shows.
                nn.init.kaiming_normal_(layer.weight)
                nn.init.zeros_(layer.bias)
        if skip_connection:
            for parameter in self.last.parameters():
                nn.init.zeros_(parameter)

    def content(self, image: Tensor) -> Tensor:
        return self.encoder((2 * image - 1).to(self.last.weight.dtype))

    def decode(self, x: Tensor, style: Tensor, image: Tensor) -> tuple[Tensor, Tensor]:
        """Gain and bias for the `image` whose content is `x`."""
        style = self.mapping(style.to(self.last.weight.dtype))
        for first, second in zip(self.blocks[::2], self.blocks[1::2], strict=True):
            x = x + second(functional.relu(first(x, style)), style)
        for stage in self.up:
            x = stage(resize(x, (2 * x.shape[2], 2 * x.shape[3])))
        output = self.last(x).float()
        if self.skip_connection:
            return _change_fields(**split_channels(output, _CHANGE_CHANNELS))
        return detail_fields(image, (torch.tanh(output) + 1) / 2, MIN_GAIN)

    def styled_fields(self, image: Tensor, style: Tensor) -> tuple[Tensor, Tensor]:
        return self.decode(self.content(image), style, image)


def _change_fields(gain: Tensor, bias: Tensor, opacity: Tensor, colour: Tensor) -> tuple[Tensor, Tensor]:
    """A gain about mid-grey and a bias change the scene's look, and a layer of paint may then cover it."""
    gain = torch.exp(MAX_LOG_GAIN * torch.tanh(GAIN_RATE * gain))
    grey = bias.mean(1, keepdim=True)
    bias = (1 - gain) / 2 + BIAS_RATE * (grey + CHROMA_RATE * (bias - grey))
    opacity = torch.sigmoid(OPACITY_RATE * opacity + math.log(FIRST_OPACITY / (1 - FIRST_OPACITY)))
    paint = torch.sigmoid(COLOUR_RATE * colour - 0.5)
    return ((1 - opacity) * gain).expand_as(bias), (1 - opacity) * bias + opacity * paint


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

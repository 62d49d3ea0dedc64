"""A generator that is a residual on its input: a global colour map, and a U-Net that changes what it leaves."""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional

from offline_training.networks.colour_map import ColourMap
from offline_training.networks.gated_unet import WIDTHS, Decoded, GatedUNet, conv_unit, split_channels
from weather_i2i_ros.inference.fields_torch import resize

MAX_LOG_GAIN = 1.5  # No band of detail is weakened or strengthened more than 4.5 times, so no edge is painted out.
PAINT_SCALE = 0.5  # So that one optimiser step moves the picture only a little.
CHROMA_SCALE, LOGIT_SCALE = 4.0, 4.0
_HEAD_CHANNELS = {"paint": 3, "fine": 1, "middle": 1}


class ResidualGenerator(GatedUNet):
    """Its fields are half the working size. It starts as its colour map, which starts as the identity."""

    def __init__(self) -> None:
        super().__init__()
        self.colour_map = ColourMap()
        self.last_up = conv_unit(WIDTHS[1], WIDTHS[0])
        head = nn.Conv2d(WIDTHS[0], sum(_HEAD_CHANNELS.values()), 1)
        self.local = nn.Sequential(conv_unit(WIDTHS[0], WIDTHS[0]), head)
        self.gate = _Gate()
        for parameter in head.parameters():
            nn.init.zeros_(parameter)

    def colour_map_alone(self) -> "ResidualGenerator":
        """A copy that applies only its colour map, behind the same gate."""
        plain = copy.deepcopy(self)
        for parameter in plain.local[-1].parameters():
            nn.init.zeros_(parameter)
        return plain

    def gate_logits(self, image: Tensor) -> Tensor:
        return self.gate(image)

    def _heads(self, image: Tensor, decoded: Decoded) -> tuple[Tensor, Tensor, Tensor]:
        x = resize(self.last_up(decoded.quarter), decoded.half.shape[2:]) + decoded.half
        hidden, head = self.local
        x = hidden(x).float()
        # Unbounded, the layers can drive a whole frame to black, from where no gradient leads back.
        x = x / ((x * x).mean(1, keepdim=True) + 1).sqrt()
        paint, *bands = split_channels(head(x.to(decoded.half.dtype)).float(), _HEAD_CHANNELS).values()
        fine, middle = (torch.exp(MAX_LOG_GAIN * torch.tanh(band / MAX_LOG_GAIN)) for band in bands)
        cells = functional.avg_pool2d(image, 2)
        mapped, slope = self.colour_map(cells)
        surround = resize(functional.avg_pool2d(mapped, 4), mapped.shape[2:])
        wanted = surround + middle * (mapped - surround) + PAINT_SCALE * paint
        gain = slope * fine  # Of the camera's detail within a cell.
        return gain, wanted - gain * cells, self.gate(image)


class _Gate(nn.Module):
    """The logit that a frame is adverse. It shares no layer with the U-Net, whose larger gradients would drown it."""

    def __init__(self) -> None:
        super().__init__()
        width = WIDTHS[1]
        self.layers = nn.Sequential(conv_unit(4, WIDTHS[0], 2), conv_unit(WIDTHS[0], width, 2), conv_unit(width, width))
        self.logit = nn.Linear(width, 1)
        for parameter in self.logit.parameters():
            nn.init.zeros_(parameter)

    def forward(self, image: Tensor) -> Tensor:
        small = functional.avg_pool2d(image, 4)
        grey = small.mean(1, keepdim=True)
        planes = torch.cat([2 * grey - 1, CHROMA_SCALE * (small - grey)], 1).to(self.logit.weight.dtype)
        return LOGIT_SCALE * self.logit(self.layers(2 * planes).mean((2, 3))).float()

"""The real-time generator: a small U-Net that predicts gain and bias fields at a quarter size."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from offline_training.networks.gated_unet import CONTEXT, WIDTHS, Decoded, GatedUNet, conv_unit, split_channels

SIZE_STEP = 32  # The working size is a multiple of this.
FIELD_STRIDE = 4  # The fields are this many times smaller than the working size.
MAX_GAIN = 6.0
MIN_GAIN = 0.5
MAX_TINT = 0.2  # Log ratio by which one channel's gain may differ from the shared gain.
MAX_LOCAL_TINT = 0.5  # The same, for local colour.
HEAD_SCALE = 4  # A head's output is divided by this, so that one optimiser step moves the picture only a little.
SURROUND = 5  # The side, in field cells, of the box filter that is applied twice for the local mean.


class _Local(NamedTuple):
    """The local head's maps, one channel each."""

    gain: Tensor
    pivot: Tensor
    bias: Tensor
    surround: Tensor
    """The logit of the share of the pivot that is the local mean."""


class _Global(NamedTuple):
    """The global head's values for a whole frame."""

    tint: Tensor
    pivot: Tensor
    bias: Tensor
    gain: Tensor
    adverse: Tensor


_LOCAL_CHANNELS = dict.fromkeys(_Local._fields, 1)
_GLOBAL_CHANNELS = {"tint": 3, "pivot": 3, "bias": 3, "gain": 1, "adverse": 1}
_PAINT_CHANNELS = {"tint": 3, "bias": 3}


class FieldGenerator(GatedUNet):
    """Without `local_colour`, colour is decided once for the whole frame and only brightness varies
    across it, so the fields cannot paint coloured blobs.
    """

    def __init__(self, local_colour: bool = False, min_gain: float = MIN_GAIN) -> None:
        super().__init__()
        self._min_gain = min_gain
        self.local = nn.Sequential(
            conv_unit(WIDTHS[1], WIDTHS[0]), nn.Conv2d(WIDTHS[0], sum(_LOCAL_CHANNELS.values()), 1)
        )
        self.shared = nn.Linear(CONTEXT, sum(_GLOBAL_CHANNELS.values()))
        self.paint = nn.Conv2d(WIDTHS[0], sum(_PAINT_CHANNELS.values()), 1) if local_colour else None
        for layer in filter(None, (self.local[-1], self.shared, self.paint)):
            for parameter in layer.parameters():
                nn.init.zeros_(parameter)  # Start as the identity.

    def _heads(self, image: Tensor, decoded: Decoded) -> tuple[Tensor, Tensor, Tensor]:
        hidden, head = self.local
        x = hidden(decoded.quarter)
        local = _Local(**split_channels(head(x).float(), _LOCAL_CHANNELS))
        frame = _Global(**split_channels(self.shared(decoded.context).float()[..., None, None], _GLOBAL_CHANNELS))
        gain, bias = self._gain_and_bias(image, decoded.mean, local, frame)
        if self.paint:
            paint = split_channels(self.paint(x).float() / HEAD_SCALE, _PAINT_CHANNELS)
            tint = torch.exp(MAX_LOCAL_TINT * torch.tanh(paint["tint"]))
            gain, bias = gain * tint, bias * tint + paint["bias"] / HEAD_SCALE
        return gain, bias, frame.adverse.flatten(1)

    def _gain_and_bias(self, image: Tensor, mean: Tensor, local: _Local, frame: _Global) -> tuple[Tensor, Tensor]:
        low, high = math.log(self._min_gain), math.log(MAX_GAIN)
        unit_gain = math.log(-low / high)  # The logit at which the gain is 1.
        share = torch.sigmoid(local.gain + frame.gain + unit_gain)
        gain = torch.exp(low + (high - low) * share + MAX_TINT * torch.tanh(frame.tint / HEAD_SCALE))
        # Contrast grows about a pivot, which is the airlight in fog and black at dusk.
        pivot = mean + (local.pivot + frame.pivot / HEAD_SCALE) / HEAD_SCALE
        local_mean = functional.avg_pool2d(image, FIELD_STRIDE)
        for _ in range(2):
            local_mean = functional.avg_pool2d(local_mean, SURROUND, 1, SURROUND // 2, count_include_pad=False)
        # Or it is what lies around, which brings out faint things without darkening their surroundings.
        pivot = pivot + torch.sigmoid(local.surround) * (local_mean - pivot)
        return gain, (1 - gain) * pivot + (local.bias + frame.bias / HEAD_SCALE) / HEAD_SCALE

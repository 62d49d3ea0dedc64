"""The real-time generator: a small U-Net that predicts gain and bias fields at a quarter size."""

import math
from itertools import accumulate, pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from offline_training.networks.generator import Generator
from weather_i2i_ros.inference.fields_torch import resize

SIZE_STEP = 32  # The working size is a multiple of this.
FIELD_STRIDE = 4  # The fields are this many times smaller than the working size.
MAX_GAIN = 6.0
MIN_GAIN = 0.5
MAX_TINT = 0.2  # Log ratio by which one channel's gain may differ from the shared gain.
MAX_LOCAL_TINT = 0.5  # The same, for local colour.
HEAD_SCALE = 4  # A head's output is divided by this, so that one optimiser step moves the picture only a little.
SURROUND = 5  # The side, in field cells, of the box filter that is applied twice for the local mean.

STRETCHED_CONTRAST = 0.5  # The contrast of the stretched copy of the input.
CONTRAST_FLOOR = 0.02  # Keeps a flat frame's noise from being stretched without limit.
USUAL_CONTRAST = 0.1
BLANK_CONTRAST = 0.003  # A frame with less is blank. Contrast is the mean distance from the mean colour.

WIDTHS = 16, 32, 48, 64, 64  # Of the U-Net's levels. Multiples of 16 fill the CPU's vector units.
NCE_LEVELS = 3  # PatchNCE compares this many of them.
LEAK = 0.1
CONTEXT = 64
THUMBNAIL = 2, 4  # Rows and columns of an RGB thumbnail, which tells a cut from motion.
STATE_SIZE = CONTEXT + 3 * math.prod(THUMBNAIL) + 1  # The last value is the amount.
SCENE_CUT = 0.06  # The thumbnail's mean change at which nothing of the old state is kept.
SURE = 3.0  # The gate's logit for 95%.
FADE = 0.5  # The amount's greatest change in one time constant of the smoothing.
STILL_KEEP = 1e-3  # A frame that keeps less than this of the state stands alone.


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
_STATE_CHANNELS = {"memory": STATE_SIZE - 1, "amount": 1}


def _split(tensor: Tensor, channels: dict[str, int]) -> dict[str, Tensor]:
    """Consecutive channels, by name."""
    ends = accumulate(channels.values())
    return {name: tensor[:, end - count : end] for (name, count), end in zip(channels.items(), ends, strict=True)}


def _standardised(levels: Tensor) -> Tensor:
    """Levels from 0 to 1, at about zero mean and unit variance."""
    return levels * 4 - 2


class Prediction(NamedTuple):
    gain: Tensor
    """(N, 3, H/4, W/4), before the gate."""
    bias: Tensor
    adverse: Tensor
    """(N, 1) logit that the frame needs correcting."""
    state: Tensor


def _conv(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, 3, stride, 1)
    nn.init.kaiming_normal_(conv.weight, nonlinearity="relu")
    return nn.Sequential(conv, nn.LeakyReLU(LEAK))


class FieldGenerator(Generator):
    """Without `local_colour`, colour is decided once for the whole frame and only brightness varies
    across it, so the fields cannot paint coloured blobs. There are no norm layers: training and serving agree.
    """

    kind = "fields"
    state_size = STATE_SIZE
    feature_widths = 3, *WIDTHS[:NCE_LEVELS]

    def __init__(self, local_colour: bool = False, min_gain: float = MIN_GAIN) -> None:
        super().__init__()
        self._min_gain = min_gain
        # Model folders and checkpoints store the weights under these attributes' names, and in this order.
        self.stem = _conv(2 * 3, WIDTHS[0], stride=2)  # The image and its stretched copy.
        self.down = nn.ModuleList(
            nn.Sequential(_conv(a, b, stride=2), *([_conv(b, b)] if level else []))
            for level, (a, b) in enumerate(pairwise(WIDTHS))
        )
        pooled = 2 * WIDTHS[-1] + 2 * 3  # The deepest level's mean and maximum, and the image's mean and contrast.
        self.summary = nn.Sequential(
            nn.Linear(pooled, 2 * CONTEXT), nn.LeakyReLU(LEAK), nn.Linear(2 * CONTEXT, CONTEXT), nn.LeakyReLU(LEAK)
        )
        self.spread = nn.Linear(CONTEXT, WIDTHS[-1])  # Broadcasts the context over the deepest level.
        self.up = nn.ModuleList(_conv(a, b) for a, b in pairwise(reversed(WIDTHS[1:])))
        self.local = nn.Sequential(_conv(WIDTHS[1], WIDTHS[0]), nn.Conv2d(WIDTHS[0], sum(_LOCAL_CHANNELS.values()), 1))
        self.shared = nn.Linear(CONTEXT, sum(_GLOBAL_CHANNELS.values()))
        self.paint = nn.Conv2d(WIDTHS[0], sum(_PAINT_CHANNELS.values()), 1) if local_colour else None
        for layer in filter(None, (self.local[-1], self.shared, self.paint)):
            for parameter in layer.parameters():
                nn.init.zeros_(parameter)  # Start as the identity.

    def _encode(self, image: Tensor, levels: int) -> tuple[list[Tensor], Tensor, Tensor]:
        """The first `levels` of the U-Net, and the image's mean and contrast."""
        mean = image.mean((2, 3), keepdim=True)
        centred = image - mean
        contrast = centred.abs().mean((2, 3), keepdim=True)
        # Dense fog and dusk span few levels, so the network also gets a stretched copy.
        stretched = centred * (STRETCHED_CONTRAST / (contrast.mean(1, keepdim=True) + CONTRAST_FLOOR))
        layers = [self.stem(torch.cat([_standardised(image), stretched], 1).to(self.spread.weight.dtype))]
        for stage in self.down[: levels - 1]:
            layers.append(stage(layers[-1]))
        return layers, mean, contrast

    def features(self, image: Tensor) -> list[Tensor]:
        layers, _mean, _contrast = self._encode(image, NCE_LEVELS)
        return [image * 2 - 1, *layers]

    def fields(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        gain, bias, adverse, _state = self.predict(image)
        return gain, bias, adverse

    def predict(
        self, image: Tensor, state: Tensor | None = None, keep: Tensor | None = None, style: Tensor | None = None
    ) -> Prediction:
        """`image` is (N, 3, H, W) RGB from 0 to 1, and `style` is added to the context.

        The layers may be FP16; statistics stay FP32.
        """
        precision = self.spread.weight.dtype
        skips, mean, contrast = self._encode(image, len(WIDTHS))
        x = skips.pop()
        statistics = torch.cat([_standardised(mean), contrast * (1 / USUAL_CONTRAST) - 1], 1).flatten(1).to(precision)
        context = self.summary(torch.cat([x.mean((2, 3)), x.amax((2, 3)), statistics], 1)).float()
        cell = [side // cells for side, cells in zip(image.shape[2:], THUMBNAIL, strict=True)]
        memory = torch.cat([context, functional.avg_pool2d(image, cell).flatten(1)], 1)
        if state is not None and keep is not None:
            moved = (memory - state)[:, CONTEXT:].abs().mean(1, keepdim=True)
            memory = memory + keep * (1 - moved / SCENE_CUT).clamp(0, 1) * (state - memory)
        context = memory[:, :CONTEXT].to(precision)
        if style is not None:
            context = context + style

        x = x + self.spread(context)[..., None, None]
        for stage in self.up:
            skip = skips.pop()
            x = resize(stage(x), skip.shape[2:]) + skip
        hidden, head = self.local
        x = hidden(x)
        local = _Local(**_split(head(x).float(), _LOCAL_CHANNELS))
        frame = _Global(**_split(self.shared(context).float()[..., None, None], _GLOBAL_CHANNELS))
        gain, bias = self._gain_and_bias(image, mean, local, frame)
        if self.paint:
            paint = _split(self.paint(x).float() / HEAD_SCALE, _PAINT_CHANNELS)
            tint = torch.exp(MAX_LOCAL_TINT * torch.tanh(paint["tint"]))
            gain, bias = gain * tint, bias * tint + paint["bias"] / HEAD_SCALE
        return Prediction(gain, bias, frame.adverse.flatten(1), memory)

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

    def forward(self, image: Tensor, state: Tensor, keep: Tensor) -> tuple[Tensor, ...]:
        """What is served: gain, bias, amount and next state. An amount of 0 is the exact identity."""
        memory, before = _split(state, _STATE_CHANNELS).values()
        gain, bias, adverse, memory = self.predict(image, memory, keep)
        # Alone, a frame is corrected from even odds up. In a stream the gate opens only when it is sure and
        # shuts only below even odds, and it fades, so a tunnel's mouth or a bridge cannot make it flap.
        in_stream = (keep * (1 / STILL_KEEP)).clamp(0, 1)
        wanted = (adverse / SURE + in_stream * (2 * before - 1)).clamp(0, 1)
        step = FADE * (1 - keep) / (keep + STILL_KEEP)
        amount = torch.minimum(torch.maximum(wanted, before - step), before + step)
        state = torch.cat([memory, amount], 1)
        # A frame with nothing in it, such as a covered lens, is not given a picture.
        contrast = (image - image.mean((2, 3), keepdim=True)).abs().mean((1, 2, 3))[:, None]
        amount = amount * (contrast / BLANK_CONTRAST - 1).clamp(0, 1)
        weight = amount[..., None, None]
        return 1 + weight * (gain - 1), weight * bias, amount, state

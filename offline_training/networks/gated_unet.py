"""What the generators of gain and bias fields share: a small U-Net, its memory of a stream, and its gate."""

import math
from itertools import accumulate, pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from offline_training.networks.generator import Generator
from weather_i2i_ros.inference.fields_torch import resize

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
_STATE_CHANNELS = {"memory": STATE_SIZE - 1, "amount": 1}


def split_channels(tensor: Tensor, channels: dict[str, int]) -> dict[str, Tensor]:
    """Consecutive channels, by name."""
    ends = accumulate(channels.values())
    return {name: tensor[:, end - count : end] for (name, count), end in zip(channels.items(), ends, strict=True)}


def _standardised(levels: Tensor) -> Tensor:
    """Levels from 0 to 1, at about zero mean and unit variance."""
    return levels * 4 - 2


class Decoded(NamedTuple):
    half: Tensor
    """The encoder's first level, at half the working size."""
    quarter: Tensor
    """The decoder's last level."""
    context: Tensor
    mean: Tensor
    """(N, 3, 1, 1), of the image."""


class Prediction(NamedTuple):
    gain: Tensor
    """(N, 3, h, w), before the gate."""
    bias: Tensor
    adverse: Tensor
    """(N, 1) logit that the frame needs correcting."""
    state: Tensor


def conv_unit(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, 3, stride, 1)
    nn.init.kaiming_normal_(conv.weight, nonlinearity="relu")
    return nn.Sequential(conv, nn.LeakyReLU(LEAK))


class GatedUNet(Generator):
    """There are no norm layers, so training and serving agree. A subclass adds the heads."""

    kind = "fields"
    state_size = STATE_SIZE
    feature_widths = 3, *WIDTHS[:NCE_LEVELS]

    def __init__(self) -> None:
        super().__init__()
        # Model folders and checkpoints store the weights under these attributes' names, and in this order.
        self.stem = conv_unit(2 * 3, WIDTHS[0], stride=2)  # The image and its stretched copy.
        self.down = nn.ModuleList(
            nn.Sequential(conv_unit(a, b, stride=2), *([conv_unit(b, b)] if level else []))
            for level, (a, b) in enumerate(pairwise(WIDTHS))
        )
        pooled = 2 * WIDTHS[-1] + 2 * 3  # The deepest level's mean and maximum, and the image's mean and contrast.
        self.summary = nn.Sequential(
            nn.Linear(pooled, 2 * CONTEXT), nn.LeakyReLU(LEAK), nn.Linear(2 * CONTEXT, CONTEXT), nn.LeakyReLU(LEAK)
        )
        self.spread = nn.Linear(CONTEXT, WIDTHS[-1])  # Broadcasts the context over the deepest level.
        self.up = nn.ModuleList(conv_unit(a, b) for a, b in pairwise(reversed(WIDTHS[1:])))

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
        return Prediction(*self._heads(image, Decoded(skips[0], x, context, mean)), memory)

    def _heads(self, image: Tensor, decoded: Decoded) -> tuple[Tensor, Tensor, Tensor]:
        """Gain, bias and the gate's logit."""
        raise NotImplementedError

    def forward(self, image: Tensor, state: Tensor, keep: Tensor) -> tuple[Tensor, ...]:
        """What is served: gain, bias, amount and next state. An amount of 0 is the exact identity."""
        memory, before = split_channels(state, _STATE_CHANNELS).values()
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

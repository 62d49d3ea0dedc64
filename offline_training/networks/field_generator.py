"""The real-time generator: a small U-Net that predicts gain and bias fields at a quarter size."""

import math
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from offline_training.networks.generator import Generator
from weather_i2i_ros.inference.fields_torch import resize

SIZE_STEP = 32  # The working size is a multiple of this.
MAX_GAIN = 6.0
MIN_GAIN = 0.5
MAX_TINT = 0.2  # Log ratio by which one channel's gain may differ from the shared gain.
BLANK = 0.003  # Mean distance from the mean colour below which a frame is blank.
CONTEXT = 64
STATE_SIZE = CONTEXT + 3 * 2 * 4 + 1  # The context, a 4×2 thumbnail that tells a cut from motion, and the amount.
SURE = 3.0  # The gate's logit for 95%.
FADE = 0.5  # The amount's greatest change in one time constant of the smoothing.
CUT = 0.06  # The thumbnail's mean change at which nothing of the old state is kept.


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
    return nn.Sequential(conv, nn.LeakyReLU(0.1))


class FieldGenerator(Generator):
    """Without `local_colour`, colour is decided once for the whole frame and only brightness varies
    across it, so the fields cannot paint coloured blobs. There are no norm layers: training and serving agree.
    """

    kind = "fields"
    state_size = STATE_SIZE
    feature_widths = 3, 16, 32, 48

    def __init__(self, local_colour: bool = False, min_gain: float = MIN_GAIN) -> None:
        super().__init__()
        self._min_gain = min_gain
        widths = 16, 32, 48, 64, 64  # Multiples of 16 fill the CPU's vector units.
        self.stem = _conv(6, widths[0], 2)
        self.down = nn.ModuleList(
            nn.Sequential(_conv(a, b, 2), *([_conv(b, b)] if level else []))
            for level, (a, b) in enumerate(pairwise(widths))
        )
        self.summary = nn.Sequential(
            nn.Linear(2 * widths[-1] + 6, 128), nn.LeakyReLU(0.1), nn.Linear(128, CONTEXT), nn.LeakyReLU(0.1)
        )
        self.spread = nn.Linear(CONTEXT, widths[-1])
        self.up = nn.ModuleList([_conv(64, 64), _conv(64, 48), _conv(48, 32)])
        self.local = nn.Sequential(_conv(32, 16), nn.Conv2d(16, 4, 1))
        self.shared = nn.Linear(CONTEXT, 11)
        self.paint = nn.Conv2d(16, 6, 1) if local_colour else None
        for layer in filter(None, (self.local[1], self.shared, self.paint)):
            for parameter in layer.parameters():
                nn.init.zeros_(parameter)  # Start as the identity.

    def _encode(self, image: Tensor, levels: int) -> tuple[list[Tensor], Tensor, Tensor]:
        """The stem's and `levels` more layers, and the image's mean and contrast."""
        mean = image.mean((2, 3), keepdim=True)
        centred = image - mean
        contrast = centred.abs().mean((2, 3), keepdim=True)
        # Dense fog and dusk span few levels, so the network also gets a stretched copy.
        stretched = centred * (0.5 / (contrast.mean(1, keepdim=True) + 0.02))
        layers = [self.stem(torch.cat([image * 4 - 2, stretched], 1).to(self.spread.weight.dtype))]
        for stage in self.down[:levels]:
            layers.append(stage(layers[-1]))
        return layers, mean, contrast

    def features(self, image: Tensor) -> list[Tensor]:
        return [image * 2 - 1, *self._encode(image, 2)[0]]

    def fields(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self.predict(image)[:3]

    def predict(
        self, image: Tensor, state: Tensor | None = None, keep: Tensor | None = None, style: Tensor | None = None
    ) -> Prediction:
        """`image` is (N, 3, H, W) RGB from 0 to 1, and `style` is added to the context.

        The layers may be FP16; statistics stay FP32.
        """
        precision = self.spread.weight.dtype
        skips, mean, contrast = self._encode(image, len(self.down))
        x = skips[-1]
        statistics = torch.cat([mean * 4 - 2, contrast * 10 - 1], 1).flatten(1).to(precision)
        context = self.summary(torch.cat([x.mean((2, 3)), x.amax((2, 3)), statistics], 1)).float()
        thumbnail = functional.avg_pool2d(image, (image.shape[2] // 2, image.shape[3] // 4))
        now = torch.cat([context, thumbnail.flatten(1)], 1)
        if state is not None and keep is not None:
            moved = (now - state)[:, CONTEXT:].abs().mean(1, keepdim=True)
            now = now + keep * (1 - moved / CUT).clamp(0, 1) * (state - now)
        context = now[:, :CONTEXT].to(precision)
        if style is not None:
            context = context + style

        x = skips.pop() + self.spread(context)[..., None, None]
        for stage in self.up:
            skip = skips.pop()
            x = resize(stage(x), skip.shape[2:]) + skip
        x = self.local[0](x)
        local = self.local[1](x).float()
        shared = self.shared(context).float()
        colour = shared[..., None, None]

        low, high = math.log(self._min_gain), math.log(MAX_GAIN)
        share = torch.sigmoid(local[:, :1] + colour[:, 9:10] + math.log(-low / high))
        gain = torch.exp(low + (high - low) * share + MAX_TINT * torch.tanh(colour[:, :3] / 4))
        # Contrast grows about a pivot, which is the airlight in fog and black at dusk.
        pivot = mean + (local[:, 1:2] + colour[:, 3:6] / 4) / 4
        around = functional.avg_pool2d(image, 4)
        for _ in range(2):
            around = functional.avg_pool2d(around, 5, 1, 2, count_include_pad=False)
        # Or it is what lies around, which brings out faint things without darkening their surroundings.
        pivot = pivot + torch.sigmoid(local[:, 3:]) * (around - pivot)
        bias = (1 - gain) * pivot + (local[:, 2:3] + colour[:, 6:9] / 4) / 4
        if self.paint:
            paint = self.paint(x).float() / 4
            tint = torch.exp(0.5 * torch.tanh(paint[:, :3]))
            gain, bias = gain * tint, bias * tint + paint[:, 3:] / 4
        return Prediction(gain, bias, shared[:, 10:], now)

    def forward(self, image: Tensor, state: Tensor, keep: Tensor) -> tuple[Tensor, ...]:
        """What is served: gain, bias, amount and next state. An amount of 0 is the exact identity."""
        before = state[:, -1:]
        gain, bias, adverse, state = self.predict(image, state[:, :-1], keep)
        # Alone, a frame is corrected from even odds up. In a stream the gate opens only when it is sure and
        # shuts only below even odds, and it fades, so a tunnel's mouth or a bridge cannot make it flap.
        wanted = (adverse / SURE + (1000 * keep).clamp(0, 1) * (2 * before - 1)).clamp(0, 1)
        step = FADE * (1 - keep) / (keep + 1e-3)
        amount = torch.minimum(torch.maximum(wanted, before - step), before + step)
        state = torch.cat([state, amount], 1)
        # A frame with nothing in it, such as a covered lens, is not given a picture.
        spread = (image - image.mean((2, 3), keepdim=True)).abs().mean((1, 2, 3))[:, None]
        amount = amount * (spread / BLANK - 1).clamp(0, 1)
        weight = amount[..., None, None]
        return 1 + weight * (gain - 1), weight * bias, amount, state

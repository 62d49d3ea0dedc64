"""A small network that reads an occlusion's parameters off one frame."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from weather_i2i_ros.inference.fields_torch import resize

FOCUS = 0.0, 1.0, 2.0, 5.0  # Each attention head starts out on the opacity to this power.
LOCAL_HEAD = FOCUS.index(2.0)  # The head that averages the local answers.
TEXTURE_FLOOR = 0.004  # One 8-bit level.


class Prediction(NamedTuple):
    mean: Tensor
    """(N, P): where each parameter lies in its range."""
    log_std: Tensor
    """(N, P): the logarithm of that answer's standard deviation."""
    opacity: Tensor
    """(N, 1, H/8, W/8) logits. Finding the occlusion is far easier to learn, and the rest builds on it."""
    local_mean: Tensor
    """(N, P, H/8, W/8): the parameters as read at each pixel, which gives training many answers a frame."""


def _conv(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)
    )


class ParameterRegressor(nn.Module):
    def __init__(self, parameters: int) -> None:
        super().__init__()
        # It takes RGB and a map of texture.
        self.fine = nn.Sequential(_conv(3 + 1, 16, 2), _conv(16, 32, 2), _conv(32, 48, 2), _conv(48, 48))
        # Each pixel is also told its two coordinates.
        self.coarse = nn.Sequential(_conv(48 + 2, 64, 2), _conv(64, 64), _conv(64, 48))
        self.joined = _conv(48, 64)
        self.opacity, self.attention = nn.Conv2d(64, 1, 1), nn.Conv2d(64, len(FOCUS), 1)
        self.local = nn.Conv2d(64, parameters, 1)
        self.answer = nn.Sequential(nn.Linear(64 * (len(FOCUS) + 1), 128), nn.GELU(), nn.Linear(128, 2 * parameters))

    def forward(self, images: Tensor) -> Prediction:
        _red, grey, _blue = images.split(1, 1)  # Green stands in for luma.
        # What covers the lens takes a share of the scene's fine texture, which the logarithm makes a difference.
        texture = functional.pad(grey.diff(dim=2)[..., 1:].abs() + grey.diff(dim=3)[:, :, 1:].abs(), (1, 0, 1, 0))
        # Both are scaled to about zero mean and unit deviation.
        inputs = torch.cat([4 * images - 2, torch.log(texture + TEXTURE_FLOOR) + 4], 1)
        fine = self.fine(inputs.contiguous(memory_format=torch.channels_last))
        down, across = (torch.linspace(-2, 2, side).to(fine) for side in fine.shape[2:])
        where = torch.stack(torch.meshgrid(down, across.abs(), indexing="ij")).expand(len(fine), -1, -1, -1)
        x = self.joined(fine + resize(self.coarse(torch.cat([fine, where], 1)), fine.shape[2:]))
        opacity, attention, local = (head(x).float() for head in (self.opacity, self.attention, self.local))
        with torch.autocast(images.device.type, enabled=False):
            attention = attention + functional.logsigmoid(opacity.detach()) * opacity.new_tensor(FOCUS)[:, None, None]
            weights, x = attention.flatten(2).softmax(2), x.float().flatten(2)
            pooled = torch.cat([(weights @ x.mT).flatten(1), x.mean(2)], 1)
            mean, log_std = self.answer(pooled).chunk(2, 1)
            mean = mean / 4 + (local.flatten(2) * weights[:, LOCAL_HEAD, None]).sum(2) / 2
        # Scaled so that it starts out at the middle of each range, with a deviation of e⁻².
        return Prediction(0.5 + mean, log_std / 2 - 2, opacity, 0.5 + local / 2)

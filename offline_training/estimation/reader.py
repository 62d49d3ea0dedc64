"""A small network that reads an occlusion's parameters off one frame."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from weather_i2i_ros.inference.fields_torch import resize

FOCUS = 0.0, 1.0, 2.0, 5.0  # Each attention head starts out on the opacity to this power.


class Reading(NamedTuple):
    places: Tensor
    """(N, P): where each parameter lies in its range."""
    log_spreads: Tensor
    """(N, P): how unsure it is."""
    opacity: Tensor
    """(N, 1, H/8, W/8) logits. Finding the occlusion is far easier to learn, and the rest builds on it."""
    local_places: Tensor
    """(N, P, H/8, W/8): the parameters as read at each place, which gives training many answers a frame."""


def _conv(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)
    )


class Reader(nn.Module):
    def __init__(self, parameters: int) -> None:
        super().__init__()
        self.fine = nn.Sequential(_conv(4, 16, 2), _conv(16, 32, 2), _conv(32, 48, 2), _conv(48, 48))
        self.coarse = nn.Sequential(_conv(50, 64, 2), _conv(64, 64), _conv(64, 48))
        self.joined = _conv(48, 64)
        self.opacity, self.attention = nn.Conv2d(64, 1, 1), nn.Conv2d(64, len(FOCUS), 1)
        self.local = nn.Conv2d(64, parameters, 1)
        self.answer = nn.Sequential(nn.Linear(64 * (len(FOCUS) + 1), 128), nn.GELU(), nn.Linear(128, 2 * parameters))

    def forward(self, images: Tensor) -> Reading:
        grey = images[:, 1:2]
        # What covers the lens takes a share of the scene's fine texture, which the logarithm makes a difference.
        texture = functional.pad(grey.diff(dim=2)[..., 1:].abs() + grey.diff(dim=3)[:, :, 1:].abs(), (1, 0, 1, 0))
        inputs = torch.cat([4 * images - 2, torch.log(texture + 0.004) + 4], 1)
        fine = self.fine(inputs.contiguous(memory_format=torch.channels_last))
        down, across = (torch.linspace(-2, 2, side).to(fine) for side in fine.shape[2:])
        where = torch.stack(torch.meshgrid(down, across.abs(), indexing="ij")).expand(len(fine), -1, -1, -1)
        x = self.joined(fine + resize(self.coarse(torch.cat([fine, where], 1)), fine.shape[2:]))
        opacity, attention, local = (head(x).float() for head in (self.opacity, self.attention, self.local))
        with torch.autocast(images.device.type, enabled=False):
            attention = attention + functional.logsigmoid(opacity.detach()) * opacity.new_tensor(FOCUS)[:, None, None]
            weights, x = attention.flatten(2).softmax(2), x.float().flatten(2)
            pooled = torch.cat([(weights @ x.mT).flatten(1), x.mean(2)], 1)
            places, log_spreads = self.answer(pooled).chunk(2, 1)
            places = places / 4 + (local.flatten(2) * weights[:, 2:3]).sum(2) / 2
        return Reading(0.5 + places, log_spreads / 2 - 2, opacity, 0.5 + local / 2)

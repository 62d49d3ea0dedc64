"""A small network that reads an occlusion's parameters off one frame."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from weather_i2i_ros.inference.curves import LUMA
from weather_i2i_ros.inference.fields_torch import resize
from weather_i2i_ros.occlusions.light import DAYLIGHT_LEVEL

STRIDE = 8  # Of the maps that it predicts.
FOCUS = 0.0, 1.0, 2.0, 5.0  # Each attention head starts out on the opacity to this power.
LOCAL_HEAD = FOCUS.index(2.0)  # The head that averages the local answers.
TEXTURE_FLOOR = 0.004  # One 8-bit level.
STEM = 16, 32  # Channels at a half and a quarter of the size.
FINE, COARSE, HIDDEN = 48, 64, 128  # Channels at an eighth and a sixteenth of the size, and of the last MLP.
# About the mean and deviation of each input.
RGB_MEAN, RGB_STD, LOG_TEXTURE_MEAN = 0.5, 0.25, -4.0
COORDINATE_LIMIT = 2.0
DARKEST, BRIGHTEST = 0.1, 2.0  # Limits on a frame's share of daylight, and on a level once it is brightened.
# The heads' outputs are scaled down, so that training starts at the middle of each range and at this deviation.
MIDDLE, FIRST_LOG_STD = 0.5, -2.0
GLOBAL_SCALE, LOCAL_SCALE, LOG_STD_SCALE = 0.25, 0.5, 0.5


class Prediction(NamedTuple):
    mean: Tensor
    """(N, P): where each parameter lies in its range."""
    log_std: Tensor
    """(N, P): the logarithm of that answer's standard deviation."""
    opacity: Tensor
    """(N, 1, H/8, W/8) logits. Finding the occlusion is far easier to learn, and the rest builds on it."""
    local_mean: Tensor
    """(N, P, H/8, W/8): the parameters as read at each pixel, which gives training many answers a frame."""
    features: Tensor
    """(N, HIDDEN): what the answers are read from."""


def _conv(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)
    )


class ParameterRegressor(nn.Module):
    def __init__(self, parameters: int, grey: bool) -> None:
        """If `grey`, it is blind to colour."""
        super().__init__()
        self._grey = grey
        first, second = STEM
        # It takes RGB and a map of texture.
        self.fine = nn.Sequential(
            _conv(3 + 1, first, 2), _conv(first, second, 2), _conv(second, FINE, 2), _conv(FINE, FINE)
        )
        # Each pixel is also told its two coordinates.
        self.coarse = nn.Sequential(_conv(FINE + 2, COARSE, 2), _conv(COARSE, COARSE), _conv(COARSE, FINE))
        self.joined = _conv(FINE, COARSE)
        self.opacity, self.attention = nn.Conv2d(COARSE, 1, 1), nn.Conv2d(COARSE, len(FOCUS), 1)
        self.local = nn.Conv2d(COARSE, parameters, 1)
        self.hidden = nn.Sequential(nn.Linear(COARSE * (len(FOCUS) + 1), HIDDEN), nn.GELU())
        self.answer = nn.Linear(HIDDEN, 2 * parameters)

    def forward(self, images: Tensor) -> Prediction:
        if self._grey:
            images = (images * images.new_tensor(LUMA)[:, None, None]).sum(1, True).expand_as(images)
        # Occlusions dim with the scene, so a dark frame that is brightened to a day's level shows them as a day does.
        daylight = (images.mean((1, 2, 3), keepdim=True) / DAYLIGHT_LEVEL).clamp(DARKEST, 1)
        images = (images / daylight).clamp(max=BRIGHTEST)
        _red, grey, _blue = images.split(1, 1)  # Green stands in for luma.
        # What covers the lens takes a share of the scene's fine texture, which the logarithm makes a difference.
        texture = functional.pad(grey.diff(dim=2)[..., 1:].abs() + grey.diff(dim=3)[:, :, 1:].abs(), (1, 0, 1, 0))
        inputs = torch.cat([(images - RGB_MEAN) / RGB_STD, torch.log(texture + TEXTURE_FLOOR) - LOG_TEXTURE_MEAN], 1)
        fine = self.fine(inputs.contiguous(memory_format=torch.channels_last))
        down, across = (torch.linspace(-COORDINATE_LIMIT, COORDINATE_LIMIT, side).to(fine) for side in fine.shape[2:])
        where = torch.stack(torch.meshgrid(down, across.abs(), indexing="ij")).expand(len(fine), -1, -1, -1)
        x = self.joined(fine + resize(self.coarse(torch.cat([fine, where], 1)), fine.shape[2:]))
        opacity, attention, local = (head(x).float() for head in (self.opacity, self.attention, self.local))
        with torch.autocast(images.device.type, enabled=False):
            attention = attention + functional.logsigmoid(opacity.detach()) * opacity.new_tensor(FOCUS)[:, None, None]
            weights, x = attention.flatten(2).softmax(2), x.float().flatten(2)
            features = self.hidden(torch.cat([(weights @ x.mT).flatten(1), x.mean(2)], 1))
            mean, log_std = self.answer(features).chunk(2, 1)
            mean = GLOBAL_SCALE * mean + LOCAL_SCALE * (local.flatten(2) * weights[:, LOCAL_HEAD, None]).sum(2)
        log_std = FIRST_LOG_STD + LOG_STD_SCALE * log_std
        return Prediction(MIDDLE + mean, log_std, opacity, MIDDLE + LOCAL_SCALE * local, features)

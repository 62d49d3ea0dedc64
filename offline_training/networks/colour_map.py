"""One tone curve for each channel, from histogram matching, as gain and bias fields."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from weather_i2i_ros.images.frame import Array

LEVELS = np.arange(256) / 255
SEGMENTS = 16
KNOTS = np.linspace(0, 1, SEGMENTS + 1) ** 2  # Closer in the shadows, where a dark frame's levels are.
MAX_SLOPE = 12.0  # Any steeper, and it would only show noise.


def channel_histograms(rgb: Array) -> Array:
    """(3, 256) counts of (…, 3) uint8 pixels."""
    return np.stack([np.bincount(channel, minlength=256) for channel in rgb.reshape(-1, 3).T])


def matching_curves(source: Array, target: Array) -> Array:
    """(3, 256) levels from 0 to 1 that turn one set of `channel_histograms` into the other."""
    curves = []
    for ours, theirs in zip(source + 1e-3, target + 1e-3, strict=True):
        ranks = ((counts.cumsum() - counts / 2) / counts.sum() for counts in (ours, theirs))
        curves.append(np.interp(next(ranks), next(ranks), LEVELS))
    return np.array(curves)


def apply_matching(curves: Array, rgb: Array) -> Array:
    """Histogram matching itself, on H×W×3 uint8."""
    return cv2.LUT(rgb, np.ascontiguousarray((255 * curves.T).round(), np.uint8)[None])


class ColourMap(nn.Module):
    """It is fitted once, and not trained.

    A curve and its slope are each a line through `KNOTS`: a start, plus the rise of each segment times the share
    of it that lies below the pixel. That is one matrix product, which every back end runs.
    """

    rises: Tensor
    starts: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("rises", torch.zeros(3, 2, SEGMENTS))
        self.register_buffer("starts", torch.zeros(3, 2, 1))
        self.fit(np.tile(LEVELS, (3, 1)))

    def fit(self, curves: Array) -> None:
        """To `matching_curves`."""
        values, widths = np.array([np.interp(KNOTS, LEVELS, curve) for curve in curves]), np.diff(KNOTS)
        rises = np.diff(values).clip(0, MAX_SLOPE * widths)
        slopes = np.pad(rises / widths, ((0, 0), (1, 1)), "edge")
        lines = np.stack([np.c_[values[:, :1], rises].cumsum(1), (slopes[:, 1:] + slopes[:, :-1]) / 2], 1)
        self.rises.copy_(torch.from_numpy(np.diff(lines)))
        self.starts.copy_(torch.from_numpy(lines[..., :1]))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """The curves' value and slope at each pixel of (N, 3, H, W) images."""
        scale, shift = (image.new_tensor(part / np.diff(KNOTS))[:, None] for part in (1, -KNOTS[:-1]))
        with torch.autocast(image.device.type, enabled=False):
            passed = (image.contiguous().flatten(2)[:, :, None] * scale + shift).clamp(0, 1)
            lines = self.rises.float() @ passed + self.starts.float()
        return lines[:, :, :1].reshape(image.shape), lines[:, :, 1:].reshape(image.shape)

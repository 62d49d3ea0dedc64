"""Reducing a frame, and the frame pass of gain and bias fields, in PyTorch: for training, export and the GPU."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from weather_i2i_ros.inference.fused_loop import MIN_ROOM


def resize(images: Tensor, shape: tuple[int, ...]) -> Tensor:
    return functional.interpolate(images, size=shape, mode="bilinear", align_corners=False)


def reduce(images: Tensor, shape: tuple[int, int]) -> Tensor:
    """(N, 3, H, W) images at the network's size; see `fields.reduce`."""
    return functional.avg_pool2d(resize(images, (2 * shape[0], 2 * shape[1])), 2)


def apply_fields(images: Tensor, gain: Tensor, bias: Tensor, reach: float = 1.0, part: Any = ...) -> Tensor:
    """The slice `part` of (N, 3, H, W) images from 0 to 1, moved by (N, 3, h, w) fields; see `fields`."""
    gain, bias = (resize(field, images.shape[2:])[part] for field in (gain - 1, bias))
    images = images[part]
    move = images * gain + bias
    room = torch.where(move > 0, 1 - images, images) + MIN_ROOM / 255
    used = (move.abs() / room).amax(1, keepdim=True)
    return images + move * (reach / used.clamp(min=reach))

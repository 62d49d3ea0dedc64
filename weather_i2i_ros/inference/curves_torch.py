"""The frame pass of a model of kind `curves`, in PyTorch: for training, export and the GPU."""

from typing import Any

import torch
from torch import Tensor

from weather_i2i_ros.inference.curves import LUMA, MAX_LIFT, PLANES, UPWARD_REACH
from weather_i2i_ros.inference.fields_torch import resize
from weather_i2i_ros.inference.fused_loop import MIN_ROOM


def luma_of(images: Tensor, bgr: Tensor | float = 0.0) -> Tensor:
    """(N, 3, H, W) to (N, 1, H, W). `bgr` is 0 for RGB and 1 for BGR."""
    (red, green, blue), (first, second, third) = LUMA, images.chunk(3, 1)
    return (red + bgr * (blue - red)) * first + green * second + (blue + bgr * (red - blue)) * third


def apply_curves(images: Tensor, curves: Tensor, reach: float, part: Any = ...) -> Tensor:
    """The slice `part` of (N, 3, H, W) RGB from 0 to 1, under (N, 7, h, w) curves; see `curves.apply_curves`."""
    return images[part] + curve_moves(images[part], resize(curves, images.shape[2:])[part], reach)


def curve_moves(images: Tensor, curves: Tensor, reach: float, bgr: Tensor | float = 0.0, leak: float = 0.0) -> Tensor:
    """How far each channel of each pixel moves, under curves of the images' own size.

    A pixel that has stopped at its limit has no gradient. `leak` gives it that share of one, and changes no value.
    """
    pivot, lift, slope, contrast, fall_off, saturation, sky = curves.chunk(PLANES, 1)
    luma = luma_of(images, bgr)
    d = luma - pivot
    common = lift + d * (slope + contrast / (1 + fall_off * d * d).sqrt()) - saturation * luma
    high, low = images.amax(1, keepdim=True), images.amin(1, keepdim=True)
    upward_reach = UPWARD_REACH + sky * (reach - UPWARD_REACH)
    headroom = torch.minimum(upward_reach * (1 - high), MAX_LIFT * high) + MIN_ROOM / 255
    up = (common + saturation * high) / headroom
    down = -(common + saturation * low) / (reach * low + MIN_ROOM / 255)
    excess = torch.maximum(up, down).clamp(min=1)
    return (common + saturation * images) / (excess.lerp(excess.detach(), leak) if leak else excess)

"""The two passes over a full frame, in PyTorch: for training, export and the GPU."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from weather_i2i_ros.inference.model import Card


def resize(images: Tensor, shape: tuple[int, ...]) -> Tensor:
    return functional.interpolate(images, size=shape, mode="bilinear", align_corners=False)


def reduce(images: Tensor, shape: tuple[int, int]) -> Tensor:
    """(N, 3, H, W) images at the network's size; see `fields.reduce`."""
    return functional.avg_pool2d(resize(images, (2 * shape[0], 2 * shape[1])), 2)


def apply_fields(images: Tensor, gain: Tensor, bias: Tensor, reach: float = 1.0, part: Any = ...) -> Tensor:
    """The slice `part` of (N, 3, H, W) images from 0 to 1, moved by (N, 3, h, w) fields; see the twin."""
    gain, bias = (resize(field, images.shape[2:])[part] for field in (gain - 1, bias))
    images = images[part]
    move = images * gain + bias
    room = torch.where(move > 0, 1 - images, images) + 0.4 / 255
    used = (move.abs() / room).amax(1, keepdim=True)
    return images + move * (reach / used.clamp(min=reach))


class FramePath(nn.Module):
    """A camera's 8-bit frame to the 8-bit result, with a model's network in the middle."""

    def __init__(self, network: Callable[..., Any], card: Card) -> None:
        super().__init__()
        self.network = network
        self.card = card

    def forward(self, frame: Tensor, state: Tensor, controls: Tensor) -> tuple[Tensor, ...]:
        """`frame` is (1, H, W, 3) uint8; `controls` is strength, keep and 1 for BGR or 0 for RGB.

        Returns the result, the next state and the amount. The amount is NaN if any field is: the
        cast to 8 bits would hide that.
        """
        strength, keep, bgr = controls[0], controls[1:2], controls[2]

        def swap(images: Tensor) -> Tensor:
            return images + bgr * (images.flip(1) - images)

        images = frame.float().permute(0, 3, 1, 2) / 255  # TensorRT takes UINT8 only into a cast.
        image = swap(reduce(images, self.card.shape))
        if self.card.kind == "fields":
            gain, bias, amount, state = self.network(image, state, keep)
        else:  # A painted image is a bias field under no gain.
            low, high = self.card.value_range
            painted = self.network(image * (high - low) + low)
            painted = ((painted[0] if isinstance(painted, tuple) else painted) - low) / (high - low)
            gain, bias, amount, state = torch.zeros_like(painted), painted.clamp(0, 1), state + 1, state * 0
        result = images + strength * (apply_fields(images, swap(gain), swap(bias), self.card.reach) - images)
        output = (255 * result + 0.5).clamp(0, 255).permute(0, 2, 3, 1).to(torch.uint8)
        # Not `0 * total`, which an optimiser may fold away.
        return output, state, amount + 1e-20 * (gain + bias).mean()

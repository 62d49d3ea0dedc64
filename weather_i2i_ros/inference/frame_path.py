"""The whole of a frame's way through a model, in PyTorch. It is what a GPU runs, exported or as it is."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from weather_i2i_ros.inference.curves_torch import curve_moves
from weather_i2i_ros.inference.fields_torch import apply_fields, reduce, resize
from weather_i2i_ros.inference.model import Card


class FramePath(nn.Module):
    """A camera's 8-bit frame to the 8-bit result, with a model's network in the middle."""

    def __init__(self, network: Callable[..., Any], card: Card) -> None:
        super().__init__()
        self.network = network
        self.card = card

    def forward(self, frame: Tensor, state: Tensor, controls: Tensor) -> tuple[Tensor, ...]:
        """`frame` is (1, H, W, 3) uint8; `controls` is strength, keep and 1 for BGR or 0 for RGB.

        Returns the result, the next state and the amount. The amount is NaN if any of the network's maps is: the
        cast to 8 bits would hide that.
        """
        strength, keep, bgr = controls[0], controls[1:2], controls[2]

        def swap(images: Tensor) -> Tensor:
            return images + bgr * (images.flip(1) - images)

        images = frame.float().permute(0, 3, 1, 2) / 255  # TensorRT takes UINT8 only into a cast.
        image = swap(reduce(images, self.card.shape))
        if self.card.kind == "curves":
            maps, amount, state = self.network(image, state, keep)
            moves = curve_moves(images, resize(maps, images.shape[2:]), self.card.reach, bgr)
            strength = strength * amount[..., None, None]
        else:
            gain, bias, amount, state = self._fields(image, state, keep)
            maps, moves = gain + bias, apply_fields(images, swap(gain), swap(bias), self.card.reach) - images
        output = (255 * (images + strength * moves) + 0.5).clamp(0, 255).permute(0, 2, 3, 1).to(torch.uint8)
        # Not `0 * mean`, which an optimiser may fold away.
        return output, state, amount + 1e-20 * maps.mean()

    def _fields(self, image: Tensor, state: Tensor, keep: Tensor) -> tuple[Tensor, ...]:
        if self.card.kind == "fields":
            return tuple(self.network(image, state, keep))
        low, high = self.card.value_range  # A painted image is a bias field under no gain.
        painted = self.network(image * (high - low) + low)
        painted = ((painted[0] if isinstance(painted, tuple) else painted) - low) / (high - low)
        return torch.zeros_like(painted), painted.clamp(0, 1), state + 1, state * 0

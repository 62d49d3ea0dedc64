"""The two passes over a full frame, in PyTorch: for training, export and the GPU."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from weather_i2i_ros.inference.model import Card

Network = Callable[[Tensor, Tensor, Tensor], tuple[Tensor, ...]]


def resize(images: Tensor, shape: tuple[int, ...]) -> Tensor:
    return functional.interpolate(images, size=shape, mode="bilinear", align_corners=False)


def reduce(images: Tensor, shape: tuple[int, int]) -> Tensor:
    """(N, 3, H, W) images at the network's size; see `fields.reduce`."""
    return functional.avg_pool2d(resize(images, (2 * shape[0], 2 * shape[1])), 2)


def apply_fields(images: Tensor, gain: Tensor, bias: Tensor, reach: float = 1.0) -> Tensor:
    """(N, 3, H, W) images from 0 to 1, moved by (N, 3, h, w) fields; see `fields.apply_fields`."""
    move = images * resize(gain - 1, images.shape[2:]) + resize(bias, images.shape[2:])
    room = torch.where(move > 0, 1 - images, images) + 0.4 / 255
    used = (move.abs() / room).amax(1, keepdim=True)
    return images + move * (reach / used.clamp(min=reach))


class FramePath(nn.Module):
    """A camera's 8-bit frame to the 8-bit result, with a field network in the middle."""

    def __init__(self, network: Network, card: Card) -> None:
        super().__init__()
        self.network = network
        self.shape, self.reach = card.shape, card.reach

    def forward(self, frame: Tensor, state: Tensor, controls: Tensor) -> tuple[Tensor, ...]:
        """`frame` is (1, H, W, 3) uint8; `controls` is strength, keep and 1 for BGR or 0 for RGB.

        Returns the result, the next state and the amount. The amount is NaN if any field is: the
        cast to 8 bits would hide that.
        """
        strength, keep, bgr = controls[0], controls[1:2], controls[2]

        def swap(images: Tensor) -> Tensor:
            return images + bgr * (images.flip(1) - images)

        images = frame.float().permute(0, 3, 1, 2) / 255  # TensorRT takes UINT8 only into a cast.
        gain, bias, amount, state = self.network(swap(reduce(images, self.shape)), state, keep)
        result = images + strength * (apply_fields(images, swap(gain), swap(bias), self.reach) - images)
        output = (255 * result + 0.5).clamp(0, 255).permute(0, 2, 3, 1).to(torch.uint8)
        # Not `0 * total`, which an optimiser may fold away.
        return output, state, amount + 1e-20 * (gain + bias).mean()

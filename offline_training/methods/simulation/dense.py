"""The dense teacher: a frozen network that compares a frame with its target all over, as a segmenter sees them."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from weather_i2i_ros.perception.pretrained import frozen, normalised


def dense_teacher(backbone: str) -> Callable[[Tensor, Tensor], Tensor]:
    """A loss of (N, 3, H, W) images and their targets, from 0 to 1."""
    network = frozen(backbone, features_only=True, out_indices=(1, 2, 3))

    def loss(images: Tensor, targets: Tensor) -> Tensor:
        pairs = zip(network(normalised(images)), network(normalised(targets)), strict=True)
        return torch.stack([functional.l1_loss(ours, wanted) / wanted.abs().mean() for ours, wanted in pairs]).mean()

    return loss

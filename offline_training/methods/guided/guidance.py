"""Disentanglement Guidance (section 3.3.3): where on the frame the occlusion may be put in."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from offline_training.methods.guided.method import Guide
from offline_training.networks.discriminator import Discriminator
from offline_training.networks.losses import REAL, lsgan_loss
from weather_i2i_ros.inference.fields_torch import resize

CELL = 8  # The map has one value for each square of this many pixels.


def guidance_map(discriminator: Discriminator, sources: Iterable[Tensor]) -> Tensor:
    """Equation 6: Grad-CAM of "fake", averaged over layers and frames; (h, w) from 0 to 1.

    It is 1 only where every layer's map peaks in every frame, so domains that differ nowhere in particular have no
    high place.
    """
    layers: list[Tensor] = []
    hooks = [
        module.register_forward_hook(lambda _module, _inputs, output: layers.append(output))
        for module in discriminator.modules()
        if isinstance(module, nn.LeakyReLU)
    ]
    total, count = torch.zeros(()), 0
    for images in sources:
        layers.clear()
        fakeness = lsgan_loss(discriminator(discriminator.scale_inputs(images.clone().requires_grad_())), REAL)
        for layer, gradient in zip(layers, torch.autograd.grad(fakeness, layers), strict=True):
            cam = (gradient.mean((2, 3), keepdim=True) * layer.detach()).sum(1, keepdim=True).relu()
            cam = nn.functional.avg_pool2d(resize(cam, images.shape[2:]), CELL)
            total = total + (cam / (cam.amax((2, 3), keepdim=True) + 1e-20)).sum((0, 1)).cpu()
            count += len(cam)
    for hook in hooks:
        hook.remove()
    return total / count


def where_allowed(guide: Guide, guidance: Tensor, gamma: float) -> Guide:
    """`guide`, only where the map is below `gamma`: nowhere at 0, and everywhere at 1."""
    allowed = ((guidance < gamma) | (gamma >= 1)).float()[None, None]

    def guided(images: Tensor, depth: Tensor) -> Tensor:
        return torch.lerp(images, guide(images, depth), resize(allowed.to(images), images.shape[2:]))

    return guided

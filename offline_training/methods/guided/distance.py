"""How far apart two unpaired sets of frames look, and how much of its scene a translated frame has lost."""

import functools
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional

from weather_i2i_ros.inference.fields_torch import resize
from weather_i2i_ros.perception.pretrained import frozen, normalised

BACKBONE = "resnet18.tv_in1k"  # Not the weights of any preset's discriminator, which a generator learns to fool.
STAGES = 1, 2, 3
OCTAVES, WINDOW = 4, 8
_FLAT_VARIANCE = 1e-8


class FeatureDistance:
    """The gap between two sets' textures: each channel's mean and deviation over a frame, in a frozen network's stages.

    Pixel statistics hardly notice blur, smears or spots when the colours are right. KID does, but it takes one sample
    from a frame and sees nothing finer than 299 pixels.
    """

    def __init__(self, reference: Iterable[Tensor]) -> None:
        self._reference = _statistics(reference)

    def __call__(self, batches: Iterable[Tensor]) -> float:
        """In the reference's deviations, as a mean over the stages."""
        gaps = [
            (ours - theirs).abs().mean(1).sum() / theirs[1].mean()
            for ours, theirs in zip(_statistics(batches), self._reference, strict=True)
        ]
        return torch.stack(gaps).mean().item()


def lost_structure(images: Tensor, results: Tensor) -> float:
    """1 less the local correlation of input and result, in the octave of detail where that is worst.

    A change of light, colour or contrast leaves it near 0. Blur, noise and painting over the scene raise it.
    """
    fine, lost = torch.cat([images.mean(1, keepdim=True), results.mean(1, keepdim=True)], 1), []
    for _ in range(OCTAVES):
        coarse = functional.avg_pool2d(fine, 2)
        before, after = (fine - resize(coarse, fine.shape[2:])).chunk(2, 1)
        products = torch.cat([before * before, after * after, before * after], 1)
        own, theirs, shared = (functional.avg_pool2d(products, WINDOW, ceil_mode=True) + _FLAT_VARIANCE).unbind(1)
        # Each window counts by the input's deviation in it, since a flat sky has nothing to lose.
        lost.append(1 - (shared / theirs.sqrt()).sum() / own.sqrt().sum())
        fine = coarse
    return torch.stack(lost).max().item()


@functools.cache
def backbone() -> nn.Module:
    network: nn.Module = frozen(BACKBONE, features_only=True, out_indices=STAGES)
    return network


@torch.no_grad()
def _statistics(batches: Iterable[Tensor]) -> list[Tensor]:
    """(2, channels) for each stage: the mean and the deviation, averaged over the frames."""
    network, found = backbone(), []
    for images in batches:
        stages = network(normalised(images.to(next(network.parameters()).device)))
        found.append([torch.stack([stage.mean((2, 3)), stage.std((2, 3))], 1).cpu() for stage in stages])
    return [torch.cat(stage).mean(0) for stage in zip(*found, strict=True)]

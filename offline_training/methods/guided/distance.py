"""How far apart two unpaired sets of frames look, with no pretrained network."""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor
from torch.nn import functional

from offline_training.methods.guided.styles import luma_and_chroma
from weather_i2i_ros.inference.fields_torch import resize

LEVELS, PATCH, DIRECTIONS, QUANTILES = 4, 3, 48, 64
PATCHES = 256  # About this many of each frame, at each level.
MIN_DEVIATION = 1 / 255  # A grey target has no chroma to measure by.


class PatchDistance:
    """The sliced Wasserstein distance between patches of Laplacian pyramids (Karras et al., Progressive Growing).

    Both sets are measured in the reference's deviations, so that a difference in colour or contrast counts.
    """

    def __init__(self, reference: Iterable[Tensor]) -> None:
        directions = torch.randn(3 * PATCH**2, DIRECTIONS, generator=torch.Generator().manual_seed(0))
        self._directions = functional.normalize(directions, dim=0)
        levels = _patches(reference)
        self._deviations = [level.std((0, 2), keepdim=True).clamp(min=MIN_DEVIATION) for level in levels]
        self._reference = self._quantiles(levels)

    def __call__(self, batches: Iterable[Tensor]) -> float:
        return (self._quantiles(_patches(batches)) - self._reference).abs().mean().item()

    def _quantiles(self, levels: list[Tensor]) -> Tensor:
        found = []
        for level, deviation in zip(levels, self._deviations, strict=True):
            ordered = ((level / deviation).flatten(1) @ self._directions).sort(0).values
            found.append(ordered[((torch.arange(QUANTILES) + 0.5) * len(ordered) / QUANTILES).long()])
        return torch.stack(found)


def _patches(batches: Iterable[Tensor]) -> list[Tensor]:
    """(patches, 3, pixels) for each level."""
    return [torch.cat(level) for level in zip(*map(_pyramid_patches, batches), strict=True)]


def _pyramid_patches(images: Tensor) -> Iterator[Tensor]:
    fine = luma_and_chroma(images)
    for level in range(LEVELS):
        coarse = functional.avg_pool2d(fine, 2)
        band = fine - resize(coarse, fine.shape[2:]) if level < LEVELS - 1 else fine
        stride = max(1, round((band[0, 0].numel() / PATCHES) ** 0.5))
        yield functional.unfold(band, PATCH, stride=stride).mT.reshape(-1, 3, PATCH**2).cpu()
        fine = coarse

"""Style codes that span the looks of the real target frames."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional

from offline_training.networks.styled import STYLE_SIZE

TONES = -1.0, 0.0, 1.5  # Shadows, midtones and highlights, in deviations from the frame's mean luma.
CHROMA_WEIGHT = 3.0  # Frames differ far less in chroma than in luma, and it shows as much.
_YCBCR = (0.299, 0.587, 0.114), (-0.169, -0.331, 0.5), (0.5, -0.419, -0.081)  # BT.601.


def luma_and_chroma(images: Tensor) -> Tensor:
    """(N, 3, H, W) RGB as Y, Cb and Cr, with grey at a chroma of 0."""
    with torch.autocast(images.device.type, enabled=False):
        return functional.conv2d(images, images.new_tensor(_YCBCR)[..., None, None])


def colour_statistics(images: Tensor) -> Tensor:
    """(N, 9): the mean of Y, Cb and Cr in each of the `TONES`."""
    planes = luma_and_chroma(functional.avg_pool2d(images, 4))
    planes = planes * planes.new_tensor([1, CHROMA_WEIGHT, CHROMA_WEIGHT])[:, None, None]
    tone = functional.instance_norm(planes[:, :1].detach())
    shares = (-(tone - tone.new_tensor(TONES)[:, None, None]).square()).flatten(2).softmax(2)
    return (shares[:, :, None] * planes.flatten(2)[:, None]).sum(3).flatten(1)


class StyleSpace:
    """The principal components of the target frames' colour statistics, in standard deviations.

    A learnt encoder lets the generator hide the code in a pattern too faint to see. This one reads only what shows.
    """

    def __init__(self, targets: Iterable[Tensor]) -> None:
        statistics = torch.cat([colour_statistics(images) for images in targets])
        self._mean = statistics.mean(0)
        variances, axes = (part[..., -STYLE_SIZE:] for part in torch.linalg.eigh(statistics.T.cov()))
        # An eigenvector's sign is arbitrary, and a resumed run must find the same one.
        self._axes = axes * axes.gather(0, axes.abs().argmax(0, keepdim=True)).sign()
        self._deviations = variances.clamp(min=1e-6).sqrt()

    def encode(self, images: Tensor) -> Tensor:
        """(N, STYLE_SIZE) codes, which have zero mean and unit variance over the target's frames."""
        with torch.autocast(images.device.type, enabled=False):
            return (colour_statistics(images) - self._mean.to(images)) @ (self._axes / self._deviations).to(images)

    def diversity_loss(self, results: Tensor, styles: Tensor) -> Tensor:
        """Two styles of one frame must differ as the real frames with those codes do.

        The second half of `results` shows the same frames as the first.
        """
        with torch.autocast(results.device.type, enabled=False):
            wanted = (styles * self._deviations.to(styles)) @ self._axes.to(styles).T
            first, second = (colour_statistics(results) - wanted).chunk(2)
            return (first - second).square().sum(1).mean() / (4 * self._deviations.square().sum())

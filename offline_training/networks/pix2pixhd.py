"""The coarse-to-fine generator of Wang et al.'s pix2pixHD, which CAPIT uses."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from offline_training.networks.detail import detail_fields
from offline_training.networks.generator import Generator, always
from offline_training.networks.layers import Residual, same, unit

ENHANCER_BLOCKS = 3
NCE_DOWNSAMPLINGS = 2  # PatchNCE compares the enhancer's layers, and this many of the global generator's.


def _down(width: int) -> nn.Sequential:
    return unit(nn.Conv2d(width, 2 * width, 3, stride=2, padding=1))


def _up(width: int) -> nn.Sequential:
    return unit(nn.ConvTranspose2d(2 * width, width, 3, stride=2, padding=1, output_padding=1))


class Pix2PixHD(Generator):
    """A global generator at half size, inside one local enhancer. The two are trained together."""

    kind = "fields"

    def __init__(self, channels: int, downsamplings: int, blocks: int) -> None:
        super().__init__()
        widths = [2 * channels << level for level in range(downsamplings)]
        self.coarse_down = nn.ModuleList([unit(same(3, widths[0], 7)), *map(_down, widths)])
        self.coarse_up = nn.Sequential(*(Residual(2 * widths[-1]) for _ in range(blocks)), *map(_up, widths[::-1]))
        self.fine_down = nn.ModuleList([unit(same(3, channels, 7)), _down(channels)])
        self.fine_up = nn.Sequential(
            *(Residual(widths[0]) for _ in range(ENHANCER_BLOCKS)), _up(channels), same(channels, 3, 7)
        )
        self.feature_widths = 3, channels, widths[0], *(2 * width for width in widths[:NCE_DOWNSAMPLINGS])

    def _encode(self, image: Tensor, levels: int) -> tuple[list[Tensor], list[Tensor]]:
        """The enhancer's input and layers, and the global generator's input and first `levels` layers."""
        image = (2 * image - 1).to(next(self.parameters()).dtype)
        fine, coarse = [image], [functional.avg_pool2d(image, 2)]
        for layers, outputs in ((self.fine_down, fine), (self.coarse_down[:levels], coarse)):
            for layer in layers:
                outputs.append(layer(outputs[-1]))
        return fine, coarse

    def features(self, image: Tensor) -> list[Tensor]:
        fine, (_half_size, _stem, *downsampled) = self._encode(image, 1 + NCE_DOWNSAMPLINGS)
        return fine + downsampled

    def fields(self, image: Tensor) -> tuple[Tensor, Tensor, None]:
        fine, coarse = self._encode(image, len(self.coarse_down))
        painted = (torch.tanh(self.fine_up(fine[-1] + self.coarse_up(coarse[-1])).float()) + 1) / 2
        return *detail_fields(image, painted), None

    def forward(self, image: Tensor, state: Tensor, keep: Tensor) -> tuple[Tensor, ...]:
        """What is served. It has no gate, and remembers nothing."""
        gain, bias, _gate = self.fields(image)
        return gain, bias, always(keep), state.clone()

"""The multi-scale patch discriminator of pix2pixHD."""

from torch import Tensor, nn
from torch.nn import functional


def _patches(inputs: int, channels: int) -> nn.Sequential:
    layers: list[nn.Module] = [nn.Conv2d(inputs, channels, 4, 2, 2), nn.LeakyReLU(0.2)]
    for level, stride in enumerate((2, 2, 1)):
        width = channels << level
        layers += [
            nn.Conv2d(width, 2 * width, 4, stride, 2),
            nn.InstanceNorm2d(2 * width),
            nn.LeakyReLU(0.2),
        ]
    return nn.Sequential(*layers, nn.Conv2d(8 * channels, 1, 4, 1, 2))


class Discriminator(nn.Module):
    def __init__(self, inputs: int, channels: int, scales: int) -> None:
        super().__init__()
        self.scales = nn.ModuleList(_patches(inputs, channels) for _ in range(scales))

    def forward(self, images: Tensor) -> list[Tensor]:
        """A map of scores for each scale, from images that run from 0 to 1."""
        x, scores = 2 * images - 1, []
        for index, scale in enumerate(self.scales):
            x = functional.avg_pool2d(x, 2) if index else x
            scores.append(scale(x).float())
        return scores

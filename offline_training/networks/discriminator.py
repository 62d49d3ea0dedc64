"""Multi-scale patch discriminators: that of pix2pixHD, and one on pretrained features."""

from torch import Tensor, nn
from torch.nn import functional

LEAK = 0.2
STRIDES = 2, 2, 1  # Of the PatchGAN's middle layers, each of which doubles the channels.
BACKBONE_STAGES = 3  # In a ResNet, those at a quarter, an eighth and a sixteenth of the size.


def _patches(inputs: int, channels: int, normalised: bool) -> nn.Sequential:
    """pix2pix's 70×70 PatchGAN."""
    layers: list[nn.Module] = [nn.Conv2d(inputs, channels, 4, stride=2, padding=2), nn.LeakyReLU(LEAK)]
    for level, stride in enumerate(STRIDES):
        width = channels << level
        layers += [
            nn.Conv2d(width, 2 * width, 4, stride, padding=2),
            nn.InstanceNorm2d(2 * width) if normalised else nn.Identity(),
            nn.LeakyReLU(LEAK),
        ]
    return nn.Sequential(*layers, nn.Conv2d(channels << len(STRIDES), 1, 4, padding=2))


class Discriminator(nn.Module):
    """Looks at images from 0 to 1 at several scales, and gives a map of scores for each."""

    def __init__(self, images: int, channels: int, scales: int, normalised: bool = True) -> None:
        """`images` is 2 for a conditional discriminator. One that is `normalised` hardly sees brightness."""
        super().__init__()
        self.scales = nn.ModuleList(_patches(3 * images, channels, normalised) for _ in range(scales))

    def scale_inputs(self, images: Tensor) -> list[Tensor]:
        """What `forward` takes, one for each scale. It has no trained weights, so one result serves both losses."""
        views = [2 * images - 1]
        while len(views) < len(self.scales):
            views.append(functional.avg_pool2d(views[-1], 2))
        return views

    def forward(self, views: list[Tensor]) -> list[Tensor]:
        return [scale(view).float() for scale, view in zip(self.scales, views, strict=True)]


class ProjectedDiscriminator(Discriminator):
    """Its scales are a frozen ImageNet network's stages (Sauer et al., Projected GANs Converge Faster).

    It knows what photographs look like before the first step, which a few hundred pairs cannot teach.
    """

    def __init__(self, images: int, channels: int, backbone: str, stages: int = BACKBONE_STAGES) -> None:
        from weather_i2i_ros.perception.pretrained import frozen, normalised

        super().__init__(images, channels, scales=0)
        network = frozen(backbone, features_only=True, out_indices=range(1, 1 + stages))
        self._stages = lambda batch: network(normalised(batch))  # Not a submodule: it is neither trained nor saved.
        hidden = 4 * channels  # As wide as a PatchGAN's third layer.
        self.scales.extend(
            nn.Sequential(nn.Conv2d(images * width, hidden, 1), nn.LeakyReLU(LEAK), nn.Conv2d(hidden, 1, 3, padding=1))
            for width in network.feature_info.channels()
        )

    def scale_inputs(self, images: Tensor) -> list[Tensor]:
        return list(self._stages(images))


class JointDiscriminator(Discriminator):
    """The scales of several discriminators, as one."""

    def __init__(self, *parts: Discriminator) -> None:
        super().__init__(images=1, channels=1, scales=0)
        self._inputs = [part.scale_inputs for part in parts]
        self.scales.extend(scale for part in parts for scale in part.scales)

    def scale_inputs(self, images: Tensor) -> list[Tensor]:
        return [view for inputs in self._inputs for view in inputs(images)]

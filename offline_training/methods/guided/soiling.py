"""The GAN guide (section 4.3), after Uřičář et al.'s DirtyGAN: a VAE draws masks, and a translator soils them."""

from typing import NamedTuple

import torch
from numpy.random import Generator as Rng
from torch import Tensor, nn
from torch.nn import functional

from offline_training.engine.frames import Frames
from offline_training.engine.method import Losses, Method, on_device
from offline_training.methods.guided.config import GuidedConfig
from offline_training.networks.discriminator import LEAK, Discriminator
from offline_training.networks.losses import FAKE, REAL, lsgan_loss
from weather_i2i_ros.inference.fields_torch import resize

LATENT, LATENT_CELL = 4, 16  # A grid of codes, so that each part of the frame gets blobs of its own.
KL_WEIGHT, PAINT_WEIGHT = 0.02, 10.0
SHARPNESS = 3.0  # A VAE hedges between outlines, where a real mask has one.
NARROW, WIDE = 16, 32  # Channels.


def _conv(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, 3, stride, 1, padding_mode="replicate")
    nn.init.kaiming_normal_(conv.weight)
    return nn.Sequential(conv, nn.LeakyReLU(LEAK))


def _doubled(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Upsample(scale_factor=2, mode="bilinear"), _conv(inputs, outputs))


def _translator() -> nn.Sequential:
    """It takes RGB, the mask and the brightness, and paints RGB and an opacity."""
    body = nn.Sequential(_conv(3 + 1 + 1, NARROW, 2), _conv(NARROW, WIDE), _conv(WIDE, WIDE), _doubled(WIDE, NARROW))
    return nn.Sequential(body, nn.Conv2d(NARROW, 3 + 1, 1))


def _layer(translator: nn.Module, images: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
    """The colour that the translator lays on the images, and its opacity, which is 0 outside the masks.

    No gradient passes through what it sees, so the network before it cannot learn to steer it by hidden signs.
    """
    seen = functional.avg_pool2d(torch.cat([images.detach(), masks], 1), 2) * 2 - 1
    rgb, mask = seen.split([3, 1], 1)
    # It is told the frame's brightness too, which is the light that falls on the soiling.
    seen = torch.cat([seen, rgb.mean((1, 2, 3), keepdim=True).expand_as(mask)], 1)
    colour, opacity = torch.sigmoid(resize(translator(seen).float(), images.shape[2:])).split([3, 1], 1)
    return colour, masks * opacity


def _painted(translator: nn.Module, images: Tensor, masks: Tensor) -> Tensor:
    return torch.lerp(images, *_layer(translator, images, masks))


class Soiling(nn.Module):
    """Everything works at half the frame's size: soiling is out of focus."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            _conv(1, NARROW, 2), _conv(NARROW, WIDE, 2), _conv(WIDE, WIDE, 2), nn.Conv2d(WIDE, 2 * LATENT, 1)
        )
        self.decoder = nn.Sequential(
            _conv(LATENT, WIDE),
            _conv(WIDE, WIDE),
            _doubled(WIDE, WIDE),
            _doubled(WIDE, NARROW),
            _doubled(NARROW, NARROW),
            nn.Conv2d(NARROW, 1, 1),
        )
        self.translator, self.paint = _translator()

    def masks(self, like: Tensor) -> Tensor:
        """New (N, 1, H, W) masks."""
        codes = torch.randn(len(like), LATENT, like.shape[2] // LATENT_CELL, like.shape[3] // LATENT_CELL)
        return resize(torch.sigmoid(SHARPNESS * self.decoder(codes.to(like)).float()), like.shape[2:])

    def soil(self, images: Tensor, masks: Tensor) -> Tensor:
        return _painted(nn.Sequential(self.translator, self.paint), images, masks)

    def forward(self, images: Tensor, shape: tuple[int, int]) -> Tensor:
        """Images of any size under new soiling. It is drawn at `shape`, since its blobs have a size in pixels."""
        seen = functional.adaptive_avg_pool2d(images, shape)
        layer = _layer(nn.Sequential(self.translator, self.paint), seen, self.masks(seen))
        return torch.lerp(images, *(resize(part, images.shape[2:]) for part in layer))


class Batch(NamedTuple):
    soiled: Tensor
    masks: Tensor
    others: Tensor
    """Other frames, whose clean parts are soiled."""
    other_masks: Tensor


class SoilingMethod(Method[Soiling]):
    title = "soiling"
    betas = 0.5, 0.999

    def __init__(self, config: GuidedConfig, frames: Frames) -> None:
        self._config, self._frames = config, frames
        self._cycle_weight = config.guided.cycle_weight
        self.discriminator = self._soiled = self._new_discriminator()
        if self._cycle_weight:  # As in CycleGAN, a second translator cleans, and a second discriminator judges it.
            self.auxiliary, self._clean = _translator(), self._new_discriminator()
            self.discriminator = nn.ModuleDict({"soiled": self._soiled, "clean": self._clean})

    def _new_discriminator(self) -> Discriminator:
        return Discriminator(images=2, channels=self._config.guided.critic_channels, scales=1, normalised=False)

    def batch(self, rng: Rng) -> Batch:
        return Batch(*self._frames.draw(self._config.batch_size, rng), *self._frames.draw(self._config.batch_size, rng))

    def losses(self, generator: Soiling, batch: Batch) -> Losses:
        # The discriminator sees only what lies under this mask and clear of the other frame's own soiling.
        shown = batch.masks * (1 - batch.other_masks)

        def gan_loss(discriminator: Discriminator, images: Tensor, target: float) -> Tensor:
            views = torch.cat([images * shown, shown * images.mean((1, 2, 3), keepdim=True).expand_as(images)], 1)
            return lsgan_loss(discriminator(discriminator.scale_inputs(views)), target)

        fake = generator.soil(batch.others, batch.masks)
        terms, judged = _vae_terms(generator, batch.masks), [(self._soiled, fake, batch.soiled)]
        # The fourth power leaves out soft edges, where the two frames' scenes show through.
        terms["paint"] = PAINT_WEIGHT * ((fake - batch.soiled).abs() * shown**4).mean()
        if self._cycle_weight:
            cleaned = _painted(self.auxiliary, batch.soiled, batch.masks)
            judged.append((self._clean, cleaned, batch.others))
            soiled_again = (generator.soil(cleaned, batch.masks) - batch.soiled).abs().mean()
            cleaned_again = ((_painted(self.auxiliary, fake, batch.masks) - batch.others).abs() * shown).mean()
            terms["cycle"] = self._cycle_weight * (soiled_again + cleaned_again)
        terms["gan"] = torch.stack([gan_loss(judge, made, REAL) for judge, made, _ in judged]).sum()

        def discriminator_loss() -> Tensor:
            each = [gan_loss(judge, real, REAL) + gan_loss(judge, made.detach(), FAKE) for judge, made, real in judged]
            return torch.stack(each).sum()

        return Losses(terms, discriminator_loss)

    def validate(self, generator: Soiling) -> dict[str, float]:
        images, masks = self._frames.tensors(self._frames.held_out[: self._config.validation_size])
        batch = on_device(Batch(images, masks, images, masks), generator)
        figures = _vae_terms(generator, batch.masks)
        figures |= {"cover": batch.masks.mean(), "drawn_cover": generator.masks(batch.masks).mean()}
        return {name: value.item() for name, value in figures.items()}


def _vae_terms(network: Soiling, masks: Tensor) -> dict[str, Tensor]:
    masks = functional.avg_pool2d(masks, 2)
    mean, log_variance = network.encoder(2 * masks - 1).float().chunk(2, 1)
    codes = mean + torch.randn_like(mean) * torch.exp(log_variance / 2)
    divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum(1).mean() / 2
    error = functional.binary_cross_entropy_with_logits(resize(network.decoder(codes).float(), masks.shape[2:]), masks)
    return {"mask": error, "divergence": KL_WEIGHT * divergence}

"""Unpaired translation with LSGAN, with an occlusion put in before the discriminator (section 3.1)."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import torch
from numpy.random import Generator as Rng
from torch import Tensor, nn
from torch.nn import functional

from offline_training.engine.frames import cropped, stacked
from offline_training.engine.method import UNTRANSLATED, Losses, as_rgb, on_device
from offline_training.methods.guided.config import GuidedConfig
from offline_training.methods.guided.distance import FeatureDistance, lost_structure
from offline_training.methods.guided.domains import Batch, Domains
from offline_training.methods.guided.styles import StyleSpace
from offline_training.methods.translation import TranslationMethod
from offline_training.networks.discriminator import Discriminator, JointDiscriminator
from offline_training.networks.generator import at_working_size
from offline_training.networks.losses import FAKE, REAL, lsgan_loss
from offline_training.networks.munit import Munit
from offline_training.networks.styled import STYLE_SIZE, Styled, StyleEncoder
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.inference.fields_torch import apply_fields, resize
from weather_i2i_ros.recordings.recording import evenly

Guide = Callable[[Tensor, Tensor], Tensor]
"""Images and their depth in; the images under a fresh occlusion out. W of equation 4."""

MAX_STYLE_FRAMES, MIN_SCORED = 2000, 24
OVERSHOOT_WEIGHT = 5.0
PAINTED_OVER = 0.1  # So much structure is free without a guide, since the occlusion is then the generator's to paint.
STYLE_0_SHARE = 0.25
LOST_WEIGHT = 3.0  # A result that loses a third of the structure must halve the distance to break even.
SHIFT = 16  # The discriminator's view moves by up to this, so that it cannot learn few frames by heart.


def target_discriminator(config: GuidedConfig) -> Discriminator:
    settings = config.guided
    discriminator = settings.discriminator(normalised=False)
    if settings.critic_backbone and settings.critic_pixels:
        return JointDiscriminator(discriminator, replace(settings, critic_backbone="").discriminator(normalised=False))
    return discriminator


class GuidedMethod(TranslationMethod[GuidedConfig, Styled]):
    """Without a `guide`, this is the entangled baseline."""

    betas = 0.5, 0.999

    def __init__(self, config: GuidedConfig, domains: Domains, generator: Styled, guide: Guide | None) -> None:
        super().__init__(config)
        self._settings, self._domains, self._guide = config.guided, domains, guide
        self.discriminator_rate = config.guided.critic_rate
        self.title = "guided" if guide else "entangled"
        discriminators: dict[str, nn.Module] = {"target": target_discriminator(config)}
        auxiliary: dict[str, nn.Module] = {"target_style": StyleEncoder(self._settings.critic_channels)}
        if isinstance(generator, Munit):  # It learns both directions at once.
            discriminators["source"] = target_discriminator(config)
            auxiliary |= {
                "back": copy.deepcopy(generator),
                "source_style": StyleEncoder(self._settings.critic_channels),
            }
        self.discriminator: nn.ModuleDict = nn.ModuleDict(discriminators)
        self.auxiliary: nn.ModuleDict = nn.ModuleDict(auxiliary)
        target = domains.target
        frames = (target.tensors([number])[0] for number in evenly(target.train, MAX_STYLE_FRAMES))
        self._styles = StyleSpace(frames) if self._settings.diversity_weight else None
        self._distance = FeatureDistance(stacked([rgb]) for rgb in domains.held_out_targets)

    def batch(self, rng: Rng) -> Batch:
        if not self._settings.diversity_weight:
            return self._domains.batch(self._config.batch_size, rng)
        # Each source frame comes twice, to be given two styles.
        source, depth, target = self._domains.batch(2 * math.ceil(self._config.batch_size / 2), rng)
        return Batch(torch.cat([source[::2]] * 2), torch.cat([depth[::2]] * 2), target)

    def losses(self, generator: Styled, batch: Batch) -> Losses:
        style = torch.randn(len(batch.source), STYLE_SIZE).to(batch.source)
        if self._styles:  # A frame's two styles are a real frame's and its opposite.
            real = self._styles.encode(batch.target[::2])
            style = torch.cat([real, -real])
        elif isinstance(generator, Munit):  # Style 0 is served by default, and no normal draw comes near it.
            style = style * (torch.rand(len(style), 1) > STYLE_0_SHARE).to(style)
        terms, fakes = (self._munit if isinstance(generator, Munit) else self._fields)(generator, batch, style)
        if self._styles:
            diversity = self._styles.diversity_loss(fakes["target"], self._settings.style_spread * style)
            terms["diversity"] = self._settings.diversity_weight * diversity
        if self._guide:
            with torch.autocast(batch.source.device.type, enabled=False):
                fakes["target"] = self._guide(fakes["target"], batch.depth)
        discriminators = {
            name: discriminator
            for name, discriminator in self.discriminator.items()
            if isinstance(discriminator, Discriminator)
        }
        fake_inputs = {
            name: discriminator.scale_inputs(_shifted(fakes[name])) for name, discriminator in discriminators.items()
        }

        def discriminator_loss() -> Tensor:  # Equation 3.
            total = style.new_zeros(())
            for name, discriminator in discriminators.items():
                total = total + lsgan_loss(discriminator([view.detach() for view in fake_inputs[name]]), FAKE)
                total = total + lsgan_loss(
                    discriminator(discriminator.scale_inputs(_shifted(getattr(batch, name)))), REAL
                )
            return total

        terms |= {
            f"gan_{name}": self._settings.gan_weight * lsgan_loss(discriminator(fake_inputs[name]), REAL)
            for name, discriminator in discriminators.items()
        }
        return Losses(terms, discriminator_loss)

    def _fields(self, generator: Styled, batch: Batch, style: Tensor) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        """Fields keep every edge where it is, so one direction does, with a mild pull on the scene's layout."""
        fields = generator.styled_fields(at_working_size(batch.source, self._config.shape), style)
        fake, overshoot = self._applied(batch.source, *fields)
        # Only the average of opposite styles is held near the input, or this loss would pull them together.
        average = torch.lerp(fake, fake.roll(len(fake) // 2, 0), 0.5) if self._settings.diversity_weight else fake
        terms = {
            "overshoot": overshoot,
            "change": self._settings.change_weight * functional.l1_loss(average, batch.source),
            "content": self._settings.content_weight * functional.l1_loss(_layout(fake), _layout(batch.source)),
        }
        if weight := self._settings.style_weight:
            terms["style"] = weight * functional.l1_loss(self.auxiliary["target_style"](fake), style)
        return terms, {"target": fake}

    def _munit(self, forward: Styled, batch: Batch, style: Tensor) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        back, settings = self.auxiliary["back"], self._settings
        assert isinstance(forward, Munit) and isinstance(back, Munit)
        terms, fakes = dict.fromkeys(("image", "content", "style", "change", "overshoot"), style.new_zeros(())), {}
        for domain, other_domain, outward, inward in (
            ("source", "target", forward, back),
            ("target", "source", back, forward),
        ):
            frames = getattr(batch, domain)
            image = at_working_size(frames, self._config.shape)
            content = outward.content(image)
            gain, bias = outward.decode(content, style, image)
            painted = (gain * image + bias).clamp(0, 1)
            # As it is served, and in the frames' own shape, for the guide and the discriminator.
            fakes[other_domain], overshoot = self._applied(frames, gain, bias)
            terms["overshoot"] = terms["overshoot"] + overshoot
            # Under a skip connection, to reconstruct is to change nothing. Given the frame's own code, the decoder
            # would learn to change nothing for any code like the encoder's, and style 0 is one.
            own_style = style if inward.skip_connection else self.auxiliary[f"{domain}_style"](image)
            gain, bias = inward.decode(content, own_style, image)
            for name, weight, found, wanted in (
                ("image", settings.image_weight, gain * image + bias, image),
                ("change", settings.change_weight, painted, image),
                ("content", settings.content_weight, inward.content(painted), content),
                ("style", settings.style_weight, self.auxiliary[f"{other_domain}_style"](painted), style),
            ):
                terms[name] = terms[name] + weight * functional.l1_loss(found.float(), wanted.float())
        return terms, fakes

    def _applied(self, frames: Tensor, *fields: Tensor) -> tuple[Tensor, Tensor]:
        """The result, and a loss on what is stopped at black or white, since that gives no other gradient."""
        gain, bias = (resize(field, frames.shape[2:]) for field in fields)
        fake = apply_fields(frames, gain, bias, self._config.reach)
        return fake, OVERSHOOT_WEIGHT * functional.l1_loss(gain * frames + bias, fake.detach())

    def validate(self, generator: Styled) -> dict[str, float]:
        """`distance` is from the held-out target frames, once the guide's occlusion is put in.

        `score` raises it by the structure that was `lost`: a dark or hazy target is also neared by smearing the scene.
        """
        codes = torch.Generator().manual_seed(0)
        changes, differences, losses = [], [], []

        def results() -> Iterator[Batch]:
            for number, batch in enumerate(self._held_out()):
                source = batch.source.expand(2, -1, -1, -1)
                styles = torch.cat([torch.zeros(1, STYLE_SIZE), torch.randn(1, STYLE_SIZE, generator=codes)])
                fields = generator.styled_fields(at_working_size(source, self._config.shape), styles.to(source))
                both = apply_fields(source, *fields, self._config.reach)
                changes.append((both[0] - source[0]).abs().mean().item())
                differences.append((both[1] - both[0]).abs().mean().item())
                losses.append(lost_structure(batch.source, both[number % 2, None]))
                yield batch._replace(source=both[number % 2, None])

        distance, lost = self._distance_under_guide(results()), float(np.mean(losses))
        charged = lost if self._guide else max(0, lost - PAINTED_OVER)
        return {
            "score": distance * (1 + LOST_WEIGHT * charged),
            "distance": distance,
            "lost": lost,
            "change": float(np.mean(changes)),
            "style_change": float(np.mean(differences)),
        }

    def baselines(self) -> dict[str, dict[str, float]]:
        return {UNTRANSLATED: {"score": self._distance_under_guide(self._held_out())}}

    def _held_out(self) -> Iterator[Batch]:
        """A few frames come several times, to average over styles and occlusions."""
        count = min(max(self._domains.held_out_count, MIN_SCORED), self._config.validation_size)
        return (on_device(self._domains.held_out(index), self.discriminator) for index in range(count))

    def _distance_under_guide(self, batches: Iterator[Batch]) -> float:
        with torch.random.fork_rng(devices=[]):  # The same occlusions every time.
            torch.default_generator.manual_seed(0)
            return self._distance(self._guide(b.source, b.depth) if self._guide else b.source for b in batches)

    def examples(self) -> Iterator[tuple[Array, Array]]:
        for source, _depth, target in map(self._domains.held_out, range(3)):
            yield as_rgb(source[0]), cropped(as_rgb(target[0]), source.shape[2:])


def _layout(images: Tensor) -> Tensor:
    """Where a frame is light and dark, whatever its colour, exposure and contrast."""
    return functional.instance_norm(images.mean(1, keepdim=True), eps=1e-3)


def _shifted(images: Tensor) -> Tensor:
    top, left = torch.randint(SHIFT + 1, (2,)).tolist()
    return images[..., top : top + images.shape[2] - SHIFT, left : left + images.shape[3] - SHIFT]

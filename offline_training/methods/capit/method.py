"""CAPIT's objective (section III-C), and its ablations and baselines."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator as Rng
from torch import Tensor
from torch.nn import functional

from offline_training.config import Config
from offline_training.engine.method import Losses, Method, as_rgb, on_device
from offline_training.methods.capit.losses import PatchNce, least_squares, tolerant_l1
from offline_training.methods.capit.pairs import Batch, Pairs
from offline_training.networks.discriminator import Discriminator, build_discriminator
from offline_training.networks.generator import Generator
from offline_training.pairing.table import Pair, read_pairs
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.inference.fields_torch import reduce
from weather_i2i_ros.recordings.shots import evenly

GATE_WEIGHT = 0.1


class CapitMethod(Method[Generator]):
    betas = 0.5, 0.999

    def __init__(self, config: Config, data: Path, generator: Generator, pairs: list[Pair] | None = None) -> None:
        self._config, self._settings = config, config.capit
        settings, self._pairs = config.capit, Pairs(data, pairs or read_pairs(data), config.capit)
        self.helpers = PatchNce(generator.feature_widths, settings.patches, settings.temperature)
        images = 2 if settings.gan == "conditional" else 1
        self.critic: Discriminator = build_discriminator(
            images, settings.critic_channels, settings.critic_scales, settings.critic_backbone, normalised=True
        )
        self._held_out = evenly(range(len(self._pairs.val)), config.validation_size)

    def batch(self, rng: Rng) -> Batch:
        return self._pairs.batch(self._config.batch_size, rng)

    def losses(self, generator: Generator, batch: Batch) -> Losses:
        config, settings, terms = self._config, self._settings, {}
        # The generator sees whole frames, as it will when served. The losses see a part, at the frames' own scale.
        # Drawn past the frame's edges and pushed back in, or the edges would hardly ever be seen.
        top, left = (
            int(torch.randint(-crop // 2, whole - crop // 2 + 1, ()).clamp(0, whole - crop))
            for whole, crop in zip(settings.frame_shape, settings.crop, strict=True)
        )
        part = np.s_[..., top : top + settings.crop[0], left : left + settings.crop[1]]
        fake, gate = generator.translate(batch.adverse, config.shape, config.reach, part)
        adverse, sunny, background, other = (tensor[part] for tensor in batch)

        if settings.l1_weight:
            terms["l1"] = settings.l1_weight * tolerant_l1(fake, sunny, background, settings.window)
        if settings.nce_weight or settings.input_nce_weight:
            queries = generator.features(fake)
        for name, weight, image, mask in (
            ("nce", settings.nce_weight, sunny, background),
            ("input_nce", settings.input_nce_weight, adverse, torch.ones_like(background)),
        ):
            if weight:
                with torch.no_grad():
                    keys = generator.features(image)
                terms[name] = weight * self.helpers(queries, keys, mask)
        if gate is not None:  # So that sunny frames pass through unchanged.
            sunny_gate = generator.fields(reduce(batch.other, config.shape))[2]
            assert sunny_gate is not None
            logits = torch.cat([gate, sunny_gate])
            wanted = torch.cat([torch.ones_like(gate), torch.zeros_like(gate)])
            terms["gate"] = GATE_WEIGHT * functional.binary_cross_entropy_with_logits(logits, wanted)
        if not settings.gan_weight:
            return Losses(terms)

        seen = self.critic.look(fake)
        given = self.critic.look(adverse) if settings.gan == "conditional" else None

        def scores(views: list[Tensor]) -> list[Tensor]:
            return list(
                self.critic([torch.cat(pair, 1) for pair in zip(views, given, strict=True)] if given else views)
            )

        def critic() -> Tensor:
            real = self.critic.look(other if settings.gan == "unpaired" else sunny)
            return (least_squares(scores(real), 1) + least_squares(scores([view.detach() for view in seen]), 0)) / 2

        return Losses(terms | {"gan": settings.gan_weight * least_squares(scores(seen), 1)}, critic)

    def validate(self, generator: Generator) -> dict[str, float]:
        errors, fakes = [], []
        for index in self._held_out:
            batch = on_device(self._pairs.validation(index), generator)
            fake = generator.translate(batch.adverse, self._config.shape, self._config.reach)[0]
            errors.append(tolerant_l1(fake, batch.sunny, batch.background, self._settings.window).item())
            fakes.append(as_rgb(fake[0]))
        figures = {"l1": float(np.mean(errors))}
        if self._settings.select_by == "kid" and len(fakes) > 1:
            from weather_i2i_ros.evaluation.measures.realism import kid

            features, sunny = self._inception
            figures["kid"] = kid(np.array([features(fake) for fake in fakes]), sunny)(np.ones(len(fakes)))
        return figures | {"score": figures.get("kid", figures["l1"])}

    @functools.cached_property
    def _inception(self) -> tuple[Callable[[Array], Array], Array]:
        from weather_i2i_ros.evaluation.measures.realism import inception

        features = inception()
        return features, np.array(
            [features(as_rgb(self._pairs.validation(index).other[0])) for index in self._held_out]
        )

    def pictures(self) -> Iterator[tuple[Array, Array]]:
        for pair in evenly(self._pairs.val, 3):
            adverse = self._pairs.read(pair.adverse)
            yield adverse, cv2.resize(self._pairs.read(pair.sunny), adverse.shape[1::-1])

"""CAPIT's objective (section III-C), and its ablations and baselines."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator as Rng
from torch import Tensor

from offline_training.engine.method import Losses, as_rgb, on_device
from offline_training.methods.capit.config import CapitConfig
from offline_training.methods.capit.losses import tolerant_l1
from offline_training.methods.capit.pairs import Batch, Pairs
from offline_training.methods.cut import GATE_WEIGHT, ValidationKid, random_crop
from offline_training.methods.translation import TranslationMethod
from offline_training.networks.discriminator import Discriminator
from offline_training.networks.generator import Generator
from offline_training.networks.losses import FAKE, REAL, PatchNce, gate_loss, lsgan_loss
from offline_training.pairing.table import read_pairs
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.recordings.recording import evenly


class CapitMethod(TranslationMethod[CapitConfig, Generator]):
    betas = 0.5, 0.999

    def __init__(self, config: CapitConfig, data: Path, generator: Generator) -> None:
        super().__init__(config)
        self._settings = settings = config.capit
        self._pairs = Pairs(data, read_pairs(data), settings)
        self.auxiliary: PatchNce = PatchNce(generator.feature_widths, settings.patches, settings.temperature)
        self.discriminator: Discriminator = settings.discriminator(conditional=settings.gan == "conditional")
        self._held_out = evenly(range(len(self._pairs.val)), config.validation_size)
        self._kid = ValidationKid(as_rgb(self._pairs.validation(index).unpaired_sunny[0]) for index in self._held_out)

    def batch(self, rng: Rng) -> Batch:
        return self._pairs.batch(self._config.batch_size, rng)

    def losses(self, generator: Generator, batch: Batch) -> Losses:
        settings, terms, crop = self._settings, {}, random_crop(self._settings)
        fake, gate = self.translate(generator, batch.adverse, crop)
        adverse, sunny, background, unpaired_sunny = (tensor[crop] for tensor in batch)

        if settings.l1_weight:
            terms["l1"] = settings.l1_weight * tolerant_l1(fake, sunny, background, settings.window)
        if settings.nce_weight or settings.input_nce_weight:
            queries = generator.features(fake)
        if settings.nce_weight:
            terms["nce"] = settings.nce_weight * self.auxiliary.against(generator, queries, sunny, background)
        if settings.input_nce_weight:
            nce = self.auxiliary.against(generator, queries, adverse, torch.ones_like(background))
            terms["input_nce"] = settings.input_nce_weight * nce
        if gate is not None:
            terms["gate"] = GATE_WEIGHT * gate_loss(generator, gate, batch.unpaired_sunny, self._config.shape)
        if not settings.gan_weight:
            return Losses(terms)

        fake_inputs = self.discriminator.scale_inputs(fake)
        condition = self.discriminator.scale_inputs(adverse) if settings.gan == "conditional" else None

        def scores(views: list[Tensor]) -> list[Tensor]:
            return list(
                self.discriminator(
                    [torch.cat(pair, 1) for pair in zip(views, condition, strict=True)] if condition else views
                )
            )

        def discriminator_loss() -> Tensor:
            real = self.discriminator.scale_inputs(unpaired_sunny if settings.gan == "unpaired" else sunny)
            return (
                lsgan_loss(scores(real), REAL) + lsgan_loss(scores([view.detach() for view in fake_inputs]), FAKE)
            ) / 2

        return Losses(terms | {"gan": settings.gan_weight * lsgan_loss(scores(fake_inputs), REAL)}, discriminator_loss)

    def validate(self, generator: Generator) -> dict[str, float]:
        errors, fakes = [], []
        for index in self._held_out:
            batch = on_device(self._pairs.validation(index), generator)
            fake = self.translate(generator, batch.adverse)[0]
            errors.append(tolerant_l1(fake, batch.sunny, batch.background, self._settings.window).item())
            fakes.append(as_rgb(fake[0]))
        figures = {"l1": float(np.mean(errors))}
        if self._settings.select_by == "kid" and len(fakes) > 1:
            figures["kid"] = self._kid(fakes)
        return figures | {"score": figures.get("kid", figures["l1"])}

    def examples(self) -> Iterator[tuple[Array, Array]]:
        for pair in evenly(self._pairs.val, 3):
            adverse = self._pairs.read(pair.adverse)
            yield adverse, cv2.resize(self._pairs.read(pair.sunny), adverse.shape[1::-1])

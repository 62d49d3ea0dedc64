"""CAPIT's objective (section III-C), and its ablations and baselines."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator as Rng
from torch import Tensor

from offline_training.engine.frames import stacked
from offline_training.engine.method import UNTRANSLATED, Losses, as_rgb
from offline_training.methods.capit.config import CapitConfig
from offline_training.methods.capit.losses import feature_match, mean_l1, tolerant_l1
from offline_training.methods.capit.pairs import Batch, Pairs
from offline_training.methods.cut import random_crop
from offline_training.methods.likeness import Likeness
from offline_training.methods.other_conditions import OtherConditions
from offline_training.methods.translation import TranslationMethod
from offline_training.networks.colour_map import apply_matching, matching_curves
from offline_training.networks.discriminator import Discriminator
from offline_training.networks.generator import Generator
from offline_training.networks.losses import FAKE, REAL, PatchNce, lsgan_loss
from offline_training.networks.residual import ResidualGenerator
from offline_training.pairing.table import read_pairs
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.recordings.recording import evenly


class CapitMethod(TranslationMethod[CapitConfig, Generator]):
    def __init__(self, config: CapitConfig, data: Path, generator: Generator) -> None:
        super().__init__(config)
        self._settings = settings = config.capit
        self.betas, self.discriminator_rate = (settings.momentum, 0.999), settings.critic_rate
        self._pairs = pairs = Pairs(data, read_pairs(data), settings)
        self.trained_on = f"{len(pairs.train)} pairs"
        self._curves = matching_curves(*pairs.histograms())
        if isinstance(generator, ResidualGenerator) and not config.generator.start_from:
            generator.colour_map.fit(self._curves)
        self.auxiliary: PatchNce = PatchNce(generator.feature_widths, settings.patches, settings.temperature)
        self.discriminator: Discriminator = settings.discriminator(conditional=settings.gan == "conditional")
        self._other_conditions = OtherConditions(config, generator, settings.retention_weight)
        self._held_out = evenly(range(len(pairs.val)), config.validation_size)
        self._likeness = Likeness(as_rgb(pairs.validation(index).unpaired_sunny[0]) for index in self._held_out)

    def batch(self, rng: Rng) -> Batch:
        return self._pairs.batch(self._config.batch_size, rng)

    def losses(self, generator: Generator, batch: Batch) -> Losses:
        settings, crop = self._settings, random_crop(self._settings)
        fake, gate = self.translate(generator, batch.adverse, crop)
        cropped = Batch(*(tensor[crop] for tensor in batch))
        terms = self._pixel_losses(fake, cropped) | self._nce_losses(generator, fake, cropped)
        terms |= self._other_conditions.losses(generator, gate, batch.unpaired_sunny)
        if not (settings.gan_weight or settings.matches):
            return Losses(terms)

        views = functools.cache(self.discriminator.scale_inputs)
        if settings.matches:  # The finest stage has too many cells to compare each with each.
            stages = zip(views(fake)[1:], views(cropped.sunny)[1:], strict=True)
            matches = [feature_match(*stage, cropped.background, settings.match_radius) for stage in stages]
            terms["match"] = settings.match_weight * torch.stack(matches).mean()
        if not settings.gan_weight:
            return Losses(terms)

        def scores(inputs: list[Tensor]) -> list[Tensor]:
            if settings.gan == "conditional":
                inputs = [torch.cat(pair, 1) for pair in zip(inputs, views(cropped.adverse), strict=True)]
            return list(self.discriminator(inputs))

        def discriminator_loss() -> Tensor:
            real = views(cropped.unpaired_sunny if settings.gan == "unpaired" else cropped.sunny)
            fakes = [view.detach() for view in views(fake)]
            return (lsgan_loss(scores(real), REAL) + lsgan_loss(scores(fakes), FAKE)) / 2

        return Losses(terms | {"gan": settings.gan_weight * lsgan_loss(scores(views(fake)), REAL)}, discriminator_loss)

    def _pixel_losses(self, fake: Tensor, batch: Batch) -> dict[str, Tensor]:
        settings, terms = self._settings, {}
        if settings.l1_weight:
            terms["l1"] = settings.l1_weight * tolerant_l1(fake, batch.sunny, batch.background, settings.window)
        if settings.mean_weight:
            terms["mean"] = settings.mean_weight * mean_l1(fake, batch.sunny, batch.background)
        if settings.colour_map_weight:
            mapped = stacked([apply_matching(self._curves, as_rgb(frame)) for frame in batch.adverse]).to(fake.device)
            terms["colour_map"] = settings.colour_map_weight * (fake - mapped).abs().mean()
        return terms

    def _nce_losses(self, generator: Generator, fake: Tensor, batch: Batch) -> dict[str, Tensor]:
        settings, terms = self._settings, {}
        if settings.nce_weight or settings.input_nce_weight:
            queries = generator.features(fake)
        if settings.nce_weight:
            nce = self.auxiliary.against(generator, queries, batch.sunny, batch.background)
            terms["nce"] = settings.nce_weight * nce
        if settings.input_nce_weight:
            nce = self.auxiliary.against(generator, queries, batch.adverse, torch.ones_like(batch.background))
            terms["input_nce"] = settings.input_nce_weight * nce
        return terms

    def validate(self, generator: Generator) -> dict[str, float]:
        return self._figures(functools.partial(self.served, generator))

    def baselines(self) -> dict[str, dict[str, float]]:
        return {UNTRANSLATED: self._figures(np.copy)}

    def rivals(self) -> dict[str, dict[str, float]]:
        return {"histogram matching": self._figures(functools.partial(apply_matching, self._curves))}

    def colour_map_alone(self, generator: Generator) -> Generator | None:
        if isinstance(generator, ResidualGenerator) and self._settings.colour_map_weight:
            return generator.colour_map_alone()
        return None

    def _figures(self, change: Callable[[Array], Array]) -> dict[str, float]:
        errors, fakes = [], []
        for batch in map(self._pairs.validation, self._held_out):
            fakes.append(fake := change(as_rgb(batch.adverse[0])))
            errors.append(tolerant_l1(stacked([fake]), batch.sunny, batch.background, self._settings.window).item())
        figures = dict.fromkeys(("l1", "score"), float(np.mean(errors)))
        return figures | (self._likeness(fakes) if self._settings.select_by == "kid" and len(fakes) > 1 else {})

    def examples(self) -> Iterator[tuple[Array, Array]]:
        for pair in evenly(self._pairs.val, 3):
            adverse = self._pairs.read(pair.adverse)
            yield adverse, cv2.resize(self._pairs.read(pair.sunny), adverse.shape[1::-1])

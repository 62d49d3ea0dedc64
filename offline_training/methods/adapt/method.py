"""Adapting a model to one camera, from unpaired frames, and optionally through a frozen downstream model."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator as Rng
from torch import Tensor

from offline_training.engine.method import UNTRANSLATED, Losses
from offline_training.methods.adapt.config import AdaptConfig
from offline_training.methods.adapt.frames import Batch, UnpairedFrames
from offline_training.methods.adapt.teachers import load_teacher
from offline_training.methods.cut import random_crop
from offline_training.methods.likeness import Likeness
from offline_training.methods.other_conditions import OtherConditions
from offline_training.methods.translation import TranslationMethod
from offline_training.networks.discriminator import Discriminator
from offline_training.networks.generator import Generator
from offline_training.networks.losses import FAKE, REAL, PatchNce, lsgan_loss
from weather_i2i_ros.images.frame import Array, at_width
from weather_i2i_ros.perception.labels import CocoLabels
from weather_i2i_ros.perception.pretrained import unit_batch
from weather_i2i_ros.recordings.recording import evenly


class Adaptation(TranslationMethod[AdaptConfig, Generator]):
    """CUT's losses, a GAN and PatchNCE against the input, and the teacher's."""

    betas = 0.5, 0.999

    def __init__(self, config: AdaptConfig, data: Path, generator: Generator) -> None:
        super().__init__(config)
        settings, cut = config.adapt, config.cut
        self._frames = frames = UnpairedFrames(data, cut.frame_size)
        self.auxiliary: PatchNce = PatchNce(generator.feature_widths, cut.patches, cut.temperature)
        self.discriminator: Discriminator = cut.discriminator()
        self._held_out = evenly(frames.val.adverse, config.validation_size)
        self._likeness = Likeness(frames.resized[name] for name in evenly(frames.val.sunny, config.validation_size))
        self._other_conditions = OtherConditions(config, generator, cut.retention_weight)
        self.trained_on = f"{len(set(frames.train.adverse))} adverse and {len(set(frames.train.sunny))} sunny frames"
        self._teacher = load_teacher(settings.teacher, settings.task) if settings.teacher else None
        names = {*frames.train.adverse, *frames.val.adverse}
        self._labels = CocoLabels(data / settings.labels, names) if settings.labels else None

    def batch(self, rng: Rng) -> Batch:
        return self._frames.batch(self._config.batch_size, rng)

    def losses(self, generator: Generator, batch: Batch) -> Losses:
        cut, terms, crop = self._config.cut, {}, random_crop(self._config.cut)
        fake, gate = self.translate(generator, batch.adverse, crop)
        if cut.input_nce_weight:
            everywhere = torch.ones_like(fake[:, :1], dtype=torch.bool)
            nce = self.auxiliary.against(generator, generator.features(fake), batch.adverse[crop], everywhere)
            terms["input_nce"] = cut.input_nce_weight * nce
        terms |= self._other_conditions.losses(generator, gate, batch.sunny)
        if cut.gan_weight:
            fake_inputs = self.discriminator.scale_inputs(fake)
            terms["gan"] = cut.gan_weight * lsgan_loss(self.discriminator(fake_inputs), REAL)
        if self._teacher:  # One whole frame a step, since it costs more than all the rest.
            names = self._frames.train.adverse
            name = names[int(torch.randint(len(names), ()))]
            loss = self._teacher_loss(name, lambda rgb: self.translate(generator, unit_batch(rgb))[0])
            terms["teacher"] = self._config.adapt.weight * loss

        def discriminator_loss() -> Tensor:
            real = lsgan_loss(self.discriminator(self.discriminator.scale_inputs(batch.sunny[crop])), REAL)
            return (real + lsgan_loss(self.discriminator([view.detach() for view in fake_inputs]), FAKE)) / 2

        return Losses(terms, discriminator_loss if cut.gan_weight else None)

    def validate(self, generator: Generator) -> dict[str, float]:
        return self._figures(functools.partial(self.served, generator))

    def baselines(self) -> dict[str, dict[str, float]]:
        return {UNTRANSLATED: self._figures(np.copy)}

    def _figures(self, change: Callable[[Array], Array]) -> dict[str, float]:
        figures = {}
        if self._config.adapt.kid and len(self._held_out) > 1:
            figures = self._likeness([change(self._frames.resized[name]) for name in self._held_out])
        if self._teacher:
            losses = [self._teacher_loss(name, lambda rgb: unit_batch(change(rgb))).item() for name in self._held_out]
            figures["teacher"] = figures["score"] = float(np.mean(losses))
        return figures

    def examples(self) -> Iterator[tuple[Array, Array]]:
        for names in zip(*(evenly(side, 3) for side in self._frames.val), strict=True):
            adverse, sunny = map(self._frames.read, names)
            yield adverse, cv2.resize(sunny, adverse.shape[1::-1])

    def _teacher_loss(self, name: str, translate: Callable[[Array], Tensor]) -> Tensor:
        assert self._teacher
        rgb = at_width(self._frames.read(name), self._config.adapt.width, enlarge=True)
        boxes = self._labels.boxes(name, rgb.shape) if self._labels and name in self._labels else None
        return self._teacher(translate(rgb), unit_batch(rgb), boxes)

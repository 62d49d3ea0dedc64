"""The method behind the default model: simulated weather over clear photographs, judged by frozen teachers."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator as Rng
from torch import Tensor
from torch.nn import functional

from offline_training.engine.method import UNTRANSLATED, Losses, as_rgb, on_device
from offline_training.engine.progress import reported
from offline_training.methods.detection import detection_loss
from offline_training.methods.simulation import batches
from offline_training.methods.simulation.batches import Frames, Lesson
from offline_training.methods.simulation.config import SimulationConfig
from offline_training.methods.simulation.dense import dense_teacher
from offline_training.methods.simulation.labels import CLASSES, NO_LABELS, Labeller
from offline_training.methods.simulation.photographs import Photograph, in_good_daylight, prepared
from offline_training.methods.simulation.scenes import Scenes
from offline_training.methods.translation import TranslationMethod
from offline_training.networks.curve_generator import CurveGenerator
from offline_training.networks.field_generator import FieldGenerator
from offline_training.networks.generator import Generator
from weather_i2i_ros.errors import FrameError, TrainingError
from weather_i2i_ros.images.compressed import read_image
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.inference.curves_torch import apply_curves
from weather_i2i_ros.perception.differentiable import load_differentiable
from weather_i2i_ros.perception.pretrained import best_device
from weather_i2i_ros.recordings.suffixes import IMAGE_SUFFIXES

logger = logging.getLogger(__name__)

SCENE_WEIGHT, SKY_WEIGHT, CONDITION_WEIGHT = 0.5, 1.0, 0.1
SIGN_COST = 8.0  # Of taking a lit sign for the sky, against any other mistake about the sky.
MISS_COST = 2.0  # Of leaving weather uncorrected, against correcting daylight, which does a detector no harm.
STEADY_CELL = 8  # Corrections are compared as means of squares with this side.


class Batch(NamedTuple):
    frames: Frames
    lesson: Lesson | None


class SimulatedWeather(TranslationMethod[SimulationConfig, Generator]):
    def __init__(self, config: SimulationConfig, data: Path, _generator: Generator | None = None) -> None:
        super().__init__(config)
        self._settings = settings = config.simulation
        taught = batches.taught_shares(settings.conditions)
        self._teacher = load_differentiable(settings.teacher) if settings.teacher and taught else None
        self._fast_teacher = load_differentiable(settings.fast_teacher) if settings.fast_teacher else None
        self._dense = dense_teacher(settings.dense_teacher) if settings.dense_teacher and taught else None
        labeller = Labeller(settings.teacher) if self._teacher else None
        train, held_out = [], []
        for pattern in settings.photographs:
            usable = read_photographs(data, pattern, labeller)
            cut = len(usable) * 9 // 10
            train += usable[:cut]
            held_out += usable[cut:]
        if not train:
            raise TrainingError(f"{data} needs at least two photographs in good daylight")
        self.trained_on = f"{len(train)} photographs"
        self._scenes = {False: Scenes(train), True: Scenes(held_out)}

    def batch(self, rng: Rng, validation: bool = False) -> Batch:
        scenes, shares, config = self._scenes[validation], self._settings.conditions, self._config
        frames = batches.draw_frames(scenes, shares, config.batch_size, config.shape, rng)
        return Batch(frames, batches.draw_lesson(scenes, shares, rng) if self._teacher or self._dense else None)

    def losses(self, generator: Generator, batch: Batch) -> Losses:
        """The correction is judged before the gate, so a wrong gate does little harm."""
        with torch.autocast(batch.frames.images.device.type, enabled=False):  # So small a network is only slowed by it.
            terms = self._frame_losses(generator, batch.frames)
        return Losses(terms | (self._lesson_losses(generator, batch.lesson) if batch.lesson else {}))

    def _frame_losses(self, generator: Generator, frames: Frames) -> dict[str, Tensor]:
        settings, terms, counts = self._settings, {}, [len(frames.images), len(frames.disturbed)]
        images = torch.cat([frames.images, frames.disturbed])
        gate: Tensor | None
        if isinstance(generator, CurveGenerator):
            curves, gate, scene_logit, sky_logit, condition_logits = generator.predict(images)
            results = apply_curves(images, curves, self._config.reach)
            scene = torch.cat([torch.ones_like(frames.images[:, :1]), frames.scene])
            scene = functional.adaptive_avg_pool2d(scene, _grid(scene_logit)) ** 2  # An edge is not scene.
            terms["scene"] = SCENE_WEIGHT * functional.binary_cross_entropy_with_logits(scene_logit, scene)
            terms["sky"] = SKY_WEIGHT * _sky_loss(sky_logit[: counts[0]], frames.dim_sky)
            conditions = torch.cat([frames.conditions, frames.conditions[: counts[1]]])
            terms["condition"] = CONDITION_WEIGHT * functional.cross_entropy(condition_logits, conditions)
        else:
            results, gate = self.translate(generator, images)
        terms["pixels"], edges = _target_errors(results[: counts[0]], frames.targets, frames.fidelity)
        terms["edges"] = settings.edge_weight * edges
        if settings.steady_weight:
            # In a drive, a correction that changes when the frame moves is flicker.
            moves, disturbed_moves = (results - images).split(counts)
            change = frames.scene * (disturbed_moves - batches.shifted(moves[: counts[1]], frames.shift).detach())
            terms["steady"] = settings.steady_weight * functional.avg_pool2d(change, STEADY_CELL).abs().mean()
        if gate is not None:
            adverse = torch.cat([frames.adverse, frames.adverse[: counts[1]]])
            errors = functional.binary_cross_entropy_with_logits(gate, adverse, pos_weight=gate.new_tensor(MISS_COST))
            terms["gate"] = settings.gate_weight * errors
        return terms

    def _lesson_losses(self, generator: Generator, lesson: Lesson) -> dict[str, Tensor]:
        settings, target = self._settings, lesson.target[lesson.crop]
        with torch.autocast(target.device.type, enabled=False):
            result = self.translate(generator, lesson.image, lesson.crop)[0]
        # Only a large frame shows what becomes of fine detail and noise.
        pixels, edges = _target_errors(result, target, lesson.fidelity)
        terms = {"large": (pixels + settings.edge_weight * edges) / self._config.batch_size}
        if teacher := self._teacher if lesson.lot < settings.teacher_share else self._fast_teacher:
            terms["detection"] = settings.teacher_weight * detection_loss(*teacher(result, CLASSES), lesson.labels)
        if self._dense and lesson.known_truth:
            terms["dense"] = settings.dense_weight * self._dense(result, target)
        return terms

    def _held_out(self, index: int) -> Batch:
        return self.batch(np.random.default_rng(index), validation=True)

    def validate(self, generator: Generator) -> dict[str, float]:
        count = math.ceil(self._config.validation_size / self._config.batch_size)
        figures: dict[str, float] = defaultdict(float)
        for index in range(count):
            for name, term in self.losses(generator, on_device(self._held_out(index), generator)).terms.items():
                figures[name] += term.item() / count
        return {**figures, "score": sum(figures.values())}

    def baselines(self) -> dict[str, dict[str, float]]:
        identity = CurveGenerator() if self._config.generator.kind == "curves" else FieldGenerator()
        return {UNTRANSLATED: self.validate(identity.to(best_device()))}

    def examples(self) -> Iterator[tuple[Array, Array]]:
        frames = self._held_out(0).frames
        return zip(map(as_rgb, frames.images[:4]), map(as_rgb, frames.targets[:4]), strict=True)


def read_photographs(data: Path, pattern: str, labeller: Labeller | None) -> list[Photograph]:
    paths = sorted(path for path in data.glob(pattern) if path.suffix.lower() in IMAGE_SUFFIXES)
    if not paths:
        raise TrainingError(f"no image in {data} matches {pattern!r}")
    usable = []
    for path in reported(paths, pattern, len(paths)):
        try:
            if in_good_daylight(rgb := read_image(path).to_rgb()):
                usable.append(prepared(rgb, labeller(rgb) if labeller else NO_LABELS))
        except FrameError as error:
            logger.warning("skipped %s: %s", path, error)
    logger.info("%s: %d of %d are in good daylight", pattern, len(usable), len(paths))
    return usable


def _grid(maps: Tensor) -> tuple[int, int]:
    return maps.shape[2], maps.shape[3]


def _sky_loss(logits: Tensor, dim_sky: Tensor) -> Tensor:
    """Planes are resized smoothly, so a cell that reaches a sign counts as the sign, and one beside the sky as sky."""
    near, masks = max(1, dim_sky.shape[3] // logits.shape[3] // 2), torch.cat([dim_sky > 0.5, dim_sky < 0], 1).float()
    masks = functional.adaptive_max_pool2d(functional.max_pool2d(masks, 2 * near + 1, 1, near), _grid(logits))
    sky, sign = masks.chunk(2, 1)
    sky = functional.max_pool2d(sky, 3, 1, 1) * (1 - sign)
    return functional.binary_cross_entropy_with_logits(logits, sky, 1 + (SIGN_COST - 1) * sign)


def _target_errors(results: Tensor, targets: Tensor, fidelity: Tensor) -> tuple[Tensor, Tensor]:
    """L1 of the pixels, and of their differences. The first is content with the right brightness; the second is not."""
    error = fidelity * (results - targets)
    scales = error, functional.avg_pool2d(error, 4)
    return error.abs().mean(), torch.stack([e.diff(dim=axis).abs().mean() for e in scales for axis in (2, 3)]).sum()

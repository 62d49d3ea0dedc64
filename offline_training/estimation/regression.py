"""The default estimator: learn to read parameters off rendered frames, then read the real ones.

A discriminator's loss is lowest near the right parameters only by luck. Here the user's clear frames are rendered
with known ones, which gives a regressor exact labels. Its bias is then taken out: the answer is the values whose
rendered frames read, on average, as the real frames do (indirect inference).
"""

import math
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator as Rng
from torch import Tensor
from torch.nn import functional

from offline_training.engine.config import LoopConfig
from offline_training.engine.frames import Frames, stacked
from offline_training.engine.loop import Trainer
from offline_training.engine.method import Losses, Method, on_device
from offline_training.engine.ranks import Ranks
from offline_training.estimation.fit import Fit, Plot, Search
from offline_training.estimation.regressor import STRIDE, ParameterRegressor
from offline_training.estimation.scenes import Scenes
from weather_i2i_ros.images.frame import Array, at_width

BATCH, CHECKED_BATCHES = 8, 20
# In shares of a parameter's range. Real frames that no rendering matches would draw a correction on for ever.
MAX_CORRECTION, WORST_ERROR = 0.2, 0.35
TRAINING_SHARE = 0.88
ROUNDS, MIN_ROUNDS, ROUND_FRAMES = 12, 3, 100
QUANTILES = np.linspace(5, 95, 19)


class _Recipe(NamedTuple):
    width: int
    opacity_weight: float
    prior_stds: tuple[float, ...]
    """Of the other parameters about their usual values, in shares of their ranges."""


# Drops are many and easy to find, and their blur needs fine detail. Faint dirt is hard to find at all.
_RECIPES = {
    "raindrops": _Recipe(512, 1.0, (0.15, 0.35, 1.0)),
    "dirt": _Recipe(256, 8.0, (0.06, 0.15, 0.35)),
    "fog": _Recipe(192, 8.0, (1.0,)),
}


def estimate(search: Search, clear: Frames, occluded: Frames, minutes: float, device: torch.device) -> Fit:
    deadline = time.monotonic() + 60 * minutes
    scenes = Scenes(clear, occluded.rgb)
    return Regression(search, scenes).train(TRAINING_SHARE * minutes, device).fit(scenes, occluded.rgb, deadline)


class Batch(NamedTuple):
    images: Tensor
    opacity: Tensor
    normalised: Tensor


class Readings(NamedTuple):
    normalised: Array
    """(N, P), for N frames."""
    weights: Array
    """(N, P): how far each is trusted. They sum to 1 for each parameter."""
    features: Tensor

    @property
    def mean(self) -> Array:
        return (self.normalised * self.weights).sum(0)


class Regression(Method[ParameterRegressor]):
    title = "training the regressor"

    def __init__(self, search: Search, scenes: Scenes, *, paper: bool = False, seed: int = 0) -> None:
        self._search, self._scenes, self._unknowns, self.seed = search, scenes, search.unknowns(paper), seed
        self._recipe, self._paper = _RECIPES[search.kind], paper
        width = min(self._recipe.width, max(128, scenes.width))
        self.size = width, STRIDE * round(width * np.clip(scenes.aspect, 0.2, 2) / STRIDE)
        self._usual = np.array(Search(search.kind, {}).normalised_start(self._unknowns))
        self._gains: dict[str, float] = {}
        torch.manual_seed(seed)
        self.regressor = ParameterRegressor(len(self._unknowns), scenes.grey)

    @property
    def device(self) -> torch.device:
        return next(self.regressor.parameters()).device

    def train(self, minutes: float | None, device: torch.device, steps: int = 1) -> "Regression":
        """For `steps` if there are no `minutes`."""
        config = LoopConfig(
            seed=self.seed, minutes=minutes, steps=steps,
            learning_rate=4e-3, max_gradient=5, average_decay=0.98, validate_every=1 << 30,
        )  # fmt: skip
        with tempfile.TemporaryDirectory() as folder:
            self.regressor, self._gains = Trainer(config, self.regressor, self, Ranks(0, 1, device), Path(folder)).run()
        self.regressor.eval().requires_grad_(False)
        return self

    def batch(self, rng: Rng) -> Batch:
        normalised, images, opacities = self._sample_prior(rng), [], []
        for row in normalised:
            values = self._search.values(self._unknowns, row.tolist())
            scene = self._scenes.varied(rng, self.size)
            image, opacity = self._search.rendered(values, *scene, int(rng.integers(1 << 62)))
            images.append(image)
            opacities.append(cv2.resize(opacity, None, fx=1 / STRIDE, fy=1 / STRIDE, interpolation=cv2.INTER_AREA))
        return Batch(
            stacked(images), torch.from_numpy(np.stack(opacities))[:, None] / 255, torch.tensor(normalised).float()
        )

    def _sample_prior(self, rng: Rng) -> Array:
        """The first parameter is equally likely anywhere. The others are more likely near their usual values,
        so that one that the frames say little about comes out usual, and does not drag the first with it.
        """
        anywhere = rng.random((BATCH, len(self._unknowns)))
        near = self._usual + rng.choice(self._recipe.prior_stds, (BATCH, 1)) * rng.standard_normal(anywhere.shape)
        near[:, 0] = -1  # Out of range, so the first is always drawn from `anywhere`.
        return np.where((near > 0) & (near < 1), near, anywhere)

    def losses(self, generator: ParameterRegressor, batch: Batch) -> Losses:
        prediction = generator(batch.images)
        std = prediction.log_std.exp()
        # Gaussian NLL, weighted by the deviation so that hard frames are not given up on.
        nll = ((prediction.mean - batch.normalised) / std).square() / 2 + prediction.log_std
        opacity = functional.binary_cross_entropy_with_logits(prediction.opacity, batch.opacity)
        covered = batch.opacity / (batch.opacity.mean((2, 3), keepdim=True) + 0.01)
        local = ((prediction.local_mean - batch.normalised[..., None, None]).abs() * covered).mean()
        return Losses(
            {
                "nll": (nll * std.detach()).mean(),
                "opacity": self._recipe.opacity_weight * opacity,
                "local": local,
            }
        )

    def validate(self, generator: ParameterRegressor) -> dict[str, float]:
        """For each parameter, how much of a change in it shows in the reading."""
        if self._paper:  # A discriminator needs only the features.
            return {}
        batches = (on_device(self.batch(np.random.default_rng(seed)), generator) for seed in range(CHECKED_BATCHES))
        true, read = torch.cat([torch.stack([b.normalised, generator.eval()(b.images).mean]) for b in batches], 1).cpu()
        gains = ((true - true.mean(0)) * read).mean(0) / true.var(0)
        return {f"{unknown.label} gain": gain for unknown, gain in zip(self._unknowns, gains.tolist(), strict=True)}

    @torch.no_grad()
    def read(self, frames: Iterable[Array]) -> Readings:
        images = (stacked([at_width(rgb, self.size[0], enlarge=True)]) for rgb in frames)
        predictions = (self.regressor(image.to(self.device)) for image in images)
        means, log_stds, features = map(
            torch.cat, zip(*((p.mean, p.log_std, p.features) for p in predictions), strict=True)
        )
        return Readings(means.cpu().double().numpy(), (-2 * log_stds).softmax(0).cpu().double().numpy(), features)

    def _read_rendered(self, scenes: Scenes, normalised: Array, first: int) -> Readings:
        values, rng = (
            self._search.values(self._unknowns, normalised.tolist()),
            np.random.default_rng([self.seed, first]),
        )
        return self.read(
            self._search.rendered(values, *scenes.whole(turn, rng), int(rng.integers(1 << 62)))[0]
            for turn in range(first, first + ROUND_FRAMES)
        )

    def fit(self, scenes: Scenes, occluded: Sequence[Array], deadline: float = math.inf) -> Fit:
        real = self.read(occluded)
        wanted = real.mean
        normalised = wanted.clip(0, 1)
        for number in range(ROUNDS):
            rendered = self._read_rendered(scenes, normalised, number * ROUND_FRAMES)
            # Each round draws new occlusions, and shrinking steps average their luck away.
            normalised = normalised + (wanted - rendered.mean) * min(1, 3 / (number + 1))
            normalised = normalised.clip(wanted - MAX_CORRECTION, wanted + MAX_CORRECTION).clip(0, 1)
            if number + 1 >= MIN_ROUNDS and time.monotonic() > deadline:
                break
        # The clear frames' scenes are a sample too.
        variance = np.square(real.weights * (real.normalised - wanted)).sum(0)
        errors = np.sqrt(variance * (1 + len(occluded) / len(scenes)))
        errors = (errors / np.maximum(list(self._gains.values()), 0.02)).clip(max=WORST_ERROR)
        plots = []
        for index, unknown in enumerate(self._unknowns):
            sides = {"raw": real.normalised, "model": rendered.normalised}
            curves = {
                name: unknown.denormalise(np.percentile(side[:, index], QUANTILES)).tolist()
                for name, side in sides.items()
            }
            plots.append(Plot(f"{unknown.label} as read from single frames", QUANTILES.tolist(), curves, "percentile"))
        return Fit(
            dict(zip(self._unknowns, normalised.tolist(), strict=True)),
            {unknown: error * unknown.span for unknown, error in zip(self._unknowns, errors.tolist(), strict=True)},
            plots,
            "Black is the real frames and blue the rendered ones. In a good fit the two lie on each other.",
        )

"""The default estimator: learn to read parameters off rendered frames, then read the real ones.

A discriminator's loss is lowest near the right parameters only by luck. Here the user's clear frames are rendered
with known ones, which gives a regressor exact labels. Its bias is then taken out: the answer is the values whose
rendered frames read, on average, as the real frames do (indirect inference).
"""

import math
import tempfile
import time
from collections.abc import Iterable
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
from weather_i2i_ros.images.frame import Array

BATCH, CHECKED_BATCHES = 8, 20
# In shares of a parameter's range. Real frames that no rendering matches would draw a correction on for ever.
MAX_CORRECTION, WORST_ERROR = 0.2, 0.35
TRAINING_SHARE = 0.88
ROUNDS, MIN_ROUNDS, ROUND_FRAMES = 12, 3, 100
QUANTILES = np.linspace(5, 95, 19)
_SHUFFLE = 7919  # A prime step through the clear frames, so that a round is not of neighbours.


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
    return Regression(search, clear).train(TRAINING_SHARE * minutes, device).fit(occluded.rgb, deadline)


class Batch(NamedTuple):
    images: Tensor
    opacity: Tensor
    normalised: Tensor


class Regression(Method[ParameterRegressor]):
    title = "training the regressor"

    def __init__(self, search: Search, clear: Frames) -> None:
        self._search, self._clear, self._unknowns = search, clear, search.unknowns(paper=False)
        self._recipe = _RECIPES[search.kind]
        aspect = np.median([len(rgb) / rgb.shape[1] for rgb in clear.rgb]).clip(0.2, 2)
        width = min(self._recipe.width, max(128, clear.rgb[0].shape[1]))
        self._size = width, STRIDE * round(width * aspect / STRIDE)
        self._usual = np.array(Search(search.kind, {}).normalised_start(self._unknowns))
        self._gains: dict[str, float] = {}
        torch.manual_seed(0)
        self.regressor = ParameterRegressor(len(self._unknowns))

    def train(self, minutes: float, device: torch.device) -> "Regression":
        config = LoopConfig(
            minutes=minutes, learning_rate=4e-3, max_gradient=5, average_decay=0.98, validate_every=1 << 30
        )
        with tempfile.TemporaryDirectory() as folder:
            self.regressor, self._gains = Trainer(config, self.regressor, self, Ranks(0, 1, device), Path(folder)).run()
        return self

    def batch(self, rng: Rng) -> Batch:
        normalised, images, opacities = self._sample_prior(rng), [], []
        for row in normalised:
            values = self._search.values(self._unknowns, row.tolist())
            image, opacity = self._search.rendered(values, *self._scene(rng), int(rng.integers(1 << 62)))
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

    def _scene(self, rng: Rng) -> tuple[Array, Array | None]:
        """A clear frame and its depth, changed enough that a few dozen cannot be learnt by heart."""
        number, zoom = rng.integers(len(self._clear.rgb)), rng.uniform(0.55, 1)
        rgb, step = self._clear.rgb[number], rng.choice([1, -1])
        tall, wide = (math.ceil(side * zoom) for side in rgb.shape[:2])
        top, left = rng.integers(len(rgb) - tall + 1), rng.integers(rgb.shape[1] - wide + 1)
        part = np.s_[top : top + tall, left : left + wide]
        scene = cv2.resize(rgb[part], self._size, interpolation=cv2.INTER_LINEAR)
        gamma, gains = np.exp(rng.normal(0, 0.15)), np.exp(rng.normal(0, 0.1) + rng.normal(0, 0.04, 3))
        levels = (255 * gains * np.linspace(0, 1, 256)[:, None, None] ** gamma).clip(0, 255).round().astype(np.uint8)
        scene = cv2.LUT(scene if step == 1 else cv2.flip(scene, 1), levels)
        return scene, self._clear.maps[number][part][:, ::step].copy() if self._clear.maps else None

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
        batches = (on_device(self.batch(np.random.default_rng(seed)), generator) for seed in range(CHECKED_BATCHES))
        true, read = torch.cat([torch.stack([b.normalised, generator.eval()(b.images).mean]) for b in batches], 1).cpu()
        gains = ((true - true.mean(0)) * read).mean(0) / true.var(0)
        return {f"{unknown.label} gain": gain for unknown, gain in zip(self._unknowns, gains.tolist(), strict=True)}

    @torch.no_grad()
    def _predict(self, frames: Iterable[Array]) -> tuple[Array, Array]:
        """(N, P) normalised values, and the weight of each, which sum to 1 for each parameter."""
        device, rows = next(self.regressor.eval().parameters()).device, []
        for rgb in frames:
            size = self._size[0], max(16, round(self._size[0] * len(rgb) / rgb.shape[1]))
            prediction = self.regressor(stacked([cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)]).to(device))
            rows.append(torch.cat([prediction.mean, prediction.log_std]).cpu().numpy())
        normalised, log_std = np.stack(rows, 1).astype(float)
        weights = np.exp(-2 * log_std)
        return normalised, weights / weights.sum(0)

    def _predict_rendered(self, normalised: Array, first: int) -> tuple[Array, Array]:
        values, clear = self._search.values(self._unknowns, normalised.tolist()), self._clear
        numbers = ((seed, seed * _SHUFFLE % len(clear.rgb)) for seed in range(first, first + ROUND_FRAMES))
        return self._predict(
            self._search.rendered(values, clear.rgb[n], clear.maps[n] if clear.maps else None, seed)[0]
            for seed, n in numbers
        )

    def fit(self, occluded: list[Array], deadline: float = math.inf) -> Fit:
        real, weights = self._predict(occluded)
        wanted = (real * weights).sum(0)
        normalised = wanted.clip(0, 1)
        for number in range(ROUNDS):
            rendered, shares = self._predict_rendered(normalised, number * ROUND_FRAMES)
            # Each round draws new occlusions, and shrinking steps average their luck away.
            normalised = normalised + (wanted - (rendered * shares).sum(0)) * min(1, 3 / (number + 1))
            normalised = normalised.clip(wanted - MAX_CORRECTION, wanted + MAX_CORRECTION).clip(0, 1)
            if number + 1 >= MIN_ROUNDS and time.monotonic() > deadline:
                break
        # The clear frames' scenes are a sample too.
        errors = np.sqrt((np.square(weights * (real - wanted))).sum(0) * (1 + len(real) / len(self._clear.rgb)))
        errors = (errors / np.maximum(list(self._gains.values()), 0.02)).clip(max=WORST_ERROR)
        plots = []
        for index, unknown in enumerate(self._unknowns):
            sides = {"raw": real, "model": rendered}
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

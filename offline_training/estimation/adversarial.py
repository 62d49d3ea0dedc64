"""The paper's estimator (sections 3.3.1 and 3.3.2): the parameters whose renderings fool a discriminator.

The paper trains a PatchGAN and freezes it. A few dozen real frames cannot teach one what to look at, and it rewards
ever more occlusion. So this discriminator stands on the regressor's features, as a projected one does on ImageNet's,
and is fitted anew to the latest renderings at every step.
"""

import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from offline_training.engine.frames import Frames, stacked
from offline_training.estimation.evolution import cma_strategy
from offline_training.estimation.fit import DIFFERENTIABLE, Fit, Plot, Search
from offline_training.estimation.regression import Regression
from offline_training.estimation.scenes import Scenes
from offline_training.networks.losses import FAKE, REAL, lsgan_loss
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.occlusions.occlusion import Occlusion

TRAINING_SHARE = 0.8  # Of the time, for the discriminator's features.
SAMPLES = 4  # Frames in one value of the loss.
REMEMBERED = 4  # The discriminator is fitted to the renderings of this many steps.
RIDGE = 1.0  # As a multiple of the features' mean variance.
FIRST_STEP, LAST_STEP = 0.08, 0.004  # Of a parameter's range.
TURN, POPULATION, FIRST_SPREAD = 10, 10, 0.1  # CMA-ES has one generation after each turn of gradient steps.
SETTLING = 0.5  # The answer is the mean of the steps after this share of the search.
PLOTTED = 100


def estimate(search: Search, clear: Frames, occluded: Frames, minutes: float, device: torch.device) -> Fit:
    scenes = Scenes(clear, occluded.rgb)
    regression = Regression(search, scenes, paper=True).train(TRAINING_SHARE * minutes, device)
    return fit(search, regression, scenes, occluded.rgb, _timed(60 * (1 - TRAINING_SHARE) * minutes))


def _timed(seconds: float) -> Iterator[float]:
    began = time.monotonic()
    while (used := (time.monotonic() - began) / seconds) < 1:
        yield used
    yield 1.0


class LinearDiscriminator:
    """LSGAN's loss is least squares, so on fixed features the best discriminator is one linear solve."""

    def __init__(self, real: Tensor) -> None:
        self._real = real
        self._fakes: deque[Tensor] = deque(maxlen=REMEMBERED)

    def learn(self, fake: Tensor) -> None:
        """Equation 3, with the two sides weighted alike."""
        self._fakes.append(fake.detach())
        real, fake = self._real, torch.cat([*self._fakes])
        self._centre = (real.mean(0) + fake.mean(0)) / 2
        weighted = torch.cat([(side - self._centre) / (2 * len(side)) ** 0.5 for side in (real, fake)])
        covariance = weighted.T @ weighted
        ridge = (RIDGE * covariance.diagonal().mean() + 1e-9) * torch.eye(real.shape[1]).to(real)
        self._weights = torch.linalg.solve(covariance + ridge, (REAL - FAKE) * (real.mean(0) - fake.mean(0)) / 4)

    def loss(self, fake: Tensor) -> Tensor:
        """Equation 5."""
        return lsgan_loss([(REAL + FAKE) / 2 + (fake - self._centre) @ self._weights], REAL)


def fit(
    search: Search, regression: Regression, scenes: Scenes, occluded: Sequence[Array], progress: Iterable[float]
) -> Fit:
    """Gradients and CMA-ES take turns. There is one step for each of `progress`, which runs from 0 to 1."""
    unknowns, device = search.unknowns(paper=True), regression.device
    differentiable = [unknown for unknown in unknowns if unknown.name in DIFFERENTIABLE]
    non_differentiable = [unknown for unknown in unknowns if unknown.name not in DIFFERENTIABLE]
    occlusion = Occlusion(search.kind, **search.start)
    by_gradient = torch.tensor(search.normalised_start(differentiable), device=device, requires_grad=True)
    by_evolution = search.normalised_start(non_differentiable)

    def features(evolved: Iterable[float], draw: int) -> Tensor:
        rng, rows = np.random.default_rng([regression.seed, draw]), []
        values = search.values(differentiable, by_gradient) | search.values(non_differentiable, map(float, evolved))
        for number in range(draw * SAMPLES, (draw + 1) * SAMPLES):
            rgb, depth = scenes.whole(number, rng, regression.size[0])
            metres = None if depth is None else torch.from_numpy(depth)[None]
            image = occlusion.differentiable(stacked([rgb]).to(device), int(rng.integers(1 << 62)), metres, **values)[0]
            rows.append(regression.regressor(image).features)
        return torch.cat(rows)

    discriminator = LinearDiscriminator(regression.read(occluded).features)
    with torch.no_grad():
        discriminator.learn(features(by_evolution, 0))
    optimiser = torch.optim.Adam([by_gradient], betas=(0.0, 0.9))
    strategy = cma_strategy(by_evolution, FIRST_SPREAD, popsize=POPULATION, bounds=[0, 1]) if by_evolution else None
    history, settled = [], []
    for step, used in enumerate(progress, 1):
        fake = features(by_evolution, step)
        loss = discriminator.loss(fake)
        discriminator.learn(fake)
        if differentiable:
            optimiser.param_groups[0]["lr"] = FIRST_STEP * (LAST_STEP / FIRST_STEP) ** used
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            by_gradient.data.clamp_(1e-4, 1 - 1e-4)
        if strategy and step % TURN == 0:
            with torch.no_grad():
                # One draw for the whole generation, so that it is ranked by its parameters and not by its luck.
                candidates = strategy.ask()
                strategy.tell(candidates, [discriminator.loss(features(each, step + 1)).item() for each in candidates])
            by_evolution = strategy.result.xfavorite.tolist()
        history.append([*by_gradient.tolist(), *by_evolution, loss.item()])
        if used >= SETTLING:
            settled.append(history[-1][:-1])

    every = len(history) // PLOTTED + 1
    *paths, losses = np.array(history[::every]).T
    steps, searched = [float(step) for step in range(1, len(history) + 1, every)], differentiable + non_differentiable
    plots = [Plot("The discriminator's loss", steps, {"model": losses.tolist()}, "step")]
    plots += [
        Plot(unknown.label, steps, {"model": unknown.denormalise(path).tolist()}, "step")
        for unknown, path in zip(searched, paths, strict=True)
    ]
    legend = "In a good fit each value has levelled out. A discriminator that is fooled has a loss of 0.25."
    return Fit(dict(zip(searched, np.mean(settled, 0).tolist(), strict=True)), None, plots, legend)

"""The paper's estimator (sections 3.3.1 and 3.3.2): the parameters that best fool a frozen entangled discriminator."""

import itertools
import time
from typing import Any

import numpy as np
import torch
from torch import Tensor

from offline_training.engine.frames import Frames
from offline_training.estimation.evolution import cma_strategy
from offline_training.estimation.fit import DIFFERENTIABLE, Fit, Plot, Search
from offline_training.networks.discriminator import Discriminator
from offline_training.networks.losses import REAL, lsgan_loss
from weather_i2i_ros.occlusions.occlusion import Occlusion

SAMPLES = 8  # Frames in one value of the loss.
GRADIENT_STEPS, GENERATIONS, POPULATION = 40, 4, 10  # In one turn.
FIRST_STEP = 0.03  # Of a parameter's range.
SETTLED = 0.004


def estimate(search: Search, discriminator: Discriminator, clear: Frames, minutes: float) -> Fit:
    """Gradients and CMA-ES take turns until a turn moves nothing, or the time is up."""
    deadline, device = time.monotonic() + 60 * minutes, next(discriminator.parameters()).device
    unknowns = search.unknowns(paper=True)
    differentiable = [unknown for unknown in unknowns if unknown.name in DIFFERENTIABLE]
    non_differentiable = [unknown for unknown in unknowns if unknown.name not in DIFFERENTIABLE]
    occlusion, draws = Occlusion(search.kind, **search.start), itertools.count()
    by_gradient = torch.tensor(search.normalised_start(differentiable), device=device, requires_grad=True)
    by_evolution = search.normalised_start(non_differentiable)

    def loss(evolved: Any, draw: int) -> Tensor:  # Equation 5.
        images, depth = (t.to(device) for t in clear.draw(SAMPLES, np.random.default_rng(draw)))
        values = search.values(differentiable, by_gradient) | search.values(non_differentiable, map(float, evolved))
        occluded = occlusion.differentiable(images, draw, depth[:, 0] if len(depth) else None, **values)[0]
        return lsgan_loss(discriminator(discriminator.scale_inputs(occluded)), REAL)

    def state() -> list[float]:
        with torch.no_grad():
            return [*by_gradient.tolist(), *by_evolution, loss(by_evolution, 0).item()]

    optimiser = torch.optim.Adam([by_gradient])
    strategy = cma_strategy(by_evolution, 0.2, popsize=POPULATION, bounds=[0, 1]) if non_differentiable else None
    history = [state()]
    for turn in itertools.count(1):
        optimiser.param_groups[0]["lr"] = FIRST_STEP / turn
        for _ in range(GRADIENT_STEPS if differentiable else 0):
            optimiser.zero_grad()
            loss(by_evolution, next(draws)).backward()
            optimiser.step()
            by_gradient.data.clamp_(1e-4, 1 - 1e-4)
        with torch.no_grad():
            for draw in itertools.islice(draws, GENERATIONS if strategy else 0):
                assert strategy
                # One draw for the whole generation, so that it is ranked by its parameters and not by its luck.
                strategy.tell(
                    candidates := strategy.ask(), [loss(normalised, draw).item() for normalised in candidates]
                )
                by_evolution = strategy.result.xfavorite.tolist()
        history.append(state())
        if np.abs(np.subtract(history[-1], history[-2]))[:-1].max() < SETTLED or time.monotonic() > deadline:
            break

    *paths, losses = np.array(history).T
    turns = [float(number) for number in range(len(history))]
    plots = [Plot("The discriminator's loss", turns, {"model": losses.tolist()}, "turn")]
    plots += [
        Plot(u.label, turns, {"model": u.denormalise(p).tolist()}, "turn")
        for u, p in zip(differentiable + non_differentiable, paths, strict=True)
    ]
    return Fit(
        dict(zip(differentiable + non_differentiable, history[-1], strict=False)),
        None,
        plots,
        "A good fit has levelled out.",
    )

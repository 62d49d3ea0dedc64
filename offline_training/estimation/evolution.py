"""CMA-ES, for what has no gradient."""

import warnings
from typing import Any

import numpy as np


def cma_strategy(start: list[float], step: float, **options: Any) -> Any:
    """Quiet, and seeded apart from NumPy's global generator."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # It warns that it cannot plot.
        import cma

    rng = np.random.default_rng(0)
    seeded = {"verbose": -9, "seed": np.nan, "randn": lambda *shape: rng.standard_normal(shape)}
    return cma.CMAEvolutionStrategy(start, step, seeded | options)

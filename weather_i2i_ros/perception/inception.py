"""Inception's features, and the distances between two sets of them: FID and KID."""

import math
from collections.abc import Callable

import cv2
import numpy as np
import torch

from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.perception.pretrained import as_batch, frozen

INCEPTION = "inception_v3.tv_in1k"


def inception_input(rgb: Array) -> torch.Tensor:
    return as_batch(cv2.resize(rgb, (299, 299), interpolation=cv2.INTER_AREA))


def inception() -> Callable[[Array], Array]:
    """An RGB frame's 2,048 pooled features."""
    network = frozen(INCEPTION, num_classes=0)

    def features(rgb: Array) -> Array:
        with torch.inference_mode():
            return np.asarray(network(inception_input(rgb))[0].cpu(), np.float64)

    return features


def fid(a: Array, b: Array) -> float:
    """The trace of the root is taken between the samples, which is exact with fewer frames than features."""
    x, y = ((part - part.mean(axis=0)) / math.sqrt(len(part) - 1) for part in (a, b))
    shared = np.linalg.svd(x @ y.T, compute_uv=False).sum()
    return float(
        np.square(a.mean(axis=0) - b.mean(axis=0)).sum() + np.square(x).sum() + np.square(y).sum() - 2 * shared
    )


def kid(a: Array, b: Array) -> Callable[[Array], float]:
    """The unbiased estimate, as a function of how often each row of `a` counts."""
    own, theirs, across = ((x @ y.T / a.shape[1] + 1) ** 3 for x, y in ((a, a), (b, b), (a, b)))
    np.fill_diagonal(own, 0)
    fixed, towards = (theirs.sum() - theirs.trace()) / (len(b) * (len(b) - 1)), across.mean(axis=1)

    def weighted(weights: Array) -> float:
        pairs = weights.sum() ** 2 - weights @ weights
        return (
            float(weights @ own @ weights / pairs + fixed - 2 * weights @ towards / weights.sum())
            if pairs
            else math.nan
        )

    return weighted

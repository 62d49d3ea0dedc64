"""How far translated validation frames are from the sunny ones, as two sets."""

import functools
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from offline_training.networks.colour_map import channel_histograms
from weather_i2i_ros.images.frame import Array

KID_OF_A_LEVEL = 0.001


class Likeness:
    """KID hardly sees a colour cast or a wrong exposure, so the score adds the distance between the histograms.

    Inception is loaded, and the sunny frames are read, at the first call.
    """

    def __init__(self, sunny: Iterable[Array]) -> None:
        self._sunny = sunny

    @functools.cached_property
    def _reference(self) -> tuple[Callable[[Array], Array], Array, Array]:
        from weather_i2i_ros.perception.inception import inception

        features, sunny = inception(), list(self._sunny)
        return features, np.array([features(rgb) for rgb in sunny]), _cumulative(sunny)

    def __call__(self, frames: Sequence[Array]) -> dict[str, float]:
        """`levels` is the earth mover's distance, in 8-bit levels, as a mean over the channels."""
        from weather_i2i_ros.perception.inception import kid

        features, sunny, cumulative = self._reference
        distance = kid(np.array([features(rgb) for rgb in frames]), sunny)(np.ones(len(frames)))
        levels = float(np.abs(_cumulative(frames) - cumulative).sum(1).mean())
        return {"kid": distance, "levels": levels, "score": distance + KID_OF_A_LEVEL * levels}


def _cumulative(frames: Sequence[Array]) -> Array:
    counts = np.sum([channel_histograms(rgb) for rgb in frames], 0).cumsum(1)
    return np.asarray(counts / counts[:, -1:])

"""How far two drives' positions are off, in space and in time, from the frames that look most alike.

A receiver is often metres off for a whole drive, or its clock is not the camera's. Along a straight road no geometry
shows either. A clock's error in metres changes with speed and turns with the road, so it is not a bias.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.recordings.matching.likeness import Likeness
from weather_i2i_ros.recordings.track import Places

MAX_BIAS_M, MAX_LAG_S, LAG_STEP_S = 10.0, 5.0, 0.1
AGREE_M = 2.0
MIN_AGREEING, MIN_AGREEING_SHARE = 6, 0.25
BIAS_COST, LAG_COST = 3.0, 3.5
"""How many more samples a correction must explain than none does."""


class Offsets(NamedTuple):
    bias: Array
    """To add to the adverse positions."""
    adverse_lag_s: float
    """To add to a frame's time before its position is looked up."""
    sunny_lag_s: float

    def __str__(self) -> str:
        parts = [f"its positions to be {np.linalg.norm(self.bias):.1f} m off"] if self.bias.any() else []
        for whose, lag in (("its", self.adverse_lag_s), ("the sunny drive's", self.sunny_lag_s)):
            if lag:
                parts.append(f"{whose} positions' clock to be {abs(lag):.1f} s {'ahead' if lag > 0 else 'behind'}")
        return " and ".join(parts)


def tolerance_m(sunny: Places) -> float:
    """How near a place the nearest sunny frame can be expected."""
    steps = np.linalg.norm(np.diff(sunny.points, axis=0), axis=1)
    steps = steps[np.isfinite(steps)]
    return max(AGREE_M, float(np.quantile(steps, 0.75))) if len(steps) else AGREE_M


def find_offsets(samples: list[Likeness], adverse: Places, sunny: Places) -> Offsets | None:
    """The simplest correction that brings many samples to their best match; None if none is needed or found."""
    if len(samples) < MIN_AGREEING:
        return None
    best, agree_m = np.array([sample.best for sample in samples]), tolerance_m(sunny)
    our_times, their_times = adverse.times[[sample.frame for sample in samples]], sunny.times[best]

    lags = np.arange(-round(MAX_LAG_S / LAG_STEP_S), round(MAX_LAG_S / LAG_STEP_S) + 1) * LAG_STEP_S
    ours = np.stack([adverse.track.at(our_times + lag) for lag in lags])
    theirs = np.stack([sunny.track.at(their_times + lag) for lag in lags])
    gaps = (theirs[None] - ours[:, None]).astype(np.float32)  # By adverse lag, sunny lag, sample and axis.
    # Of two clocks that explain as much, the adverse drive's is blamed, and the lesser lag chosen.
    lag_costs = LAG_COST * (lags != 0) + 0.1 * np.abs(lags)
    lag_costs = lag_costs[:, None] + 1.1 * lag_costs

    def tried(biases: Array, cost: float) -> tuple[float, Array]:
        misfits = np.fmin(np.square((gaps - biases[:, :, None]) / agree_m).sum(axis=-1), 1).sum(axis=-1)
        costs = np.where(np.linalg.norm(biases, axis=-1) <= MAX_BIAS_M, misfits + lag_costs + cost, np.inf)
        row, column = np.unravel_index(costs.argmin(), costs.shape)
        return costs[row, column], np.r_[biases[row, column], lags[row], lags[column]]

    # Each sample in turn proposes the bias that would put it exactly right.
    proposals = [tried(np.zeros_like(gaps[:, :, 0]), 0)] + [tried(gaps[:, :, n], BIAS_COST) for n in range(len(best))]
    values = min(proposals, key=lambda proposal: proposal[0])[1]
    free = np.r_[[values[:3].any()] * 3, values[3:] != 0]

    def misses(chosen: Array) -> Array:
        values[free] = chosen
        return sunny.track.at(their_times + values[4]) - adverse.track.at(our_times + values[3]) - values[:3]

    agreeing = np.linalg.norm(misses(values[free]), axis=1) < agree_m
    # One sunny frame that looks like everything is one piece of evidence.
    if not free.any() or len(set(best[agreeing])) < max(MIN_AGREEING, MIN_AGREEING_SHARE * len(samples)):
        return None
    start = values[free]
    # At a steady speed a lag and a bias can stand for each other, so the fit is held near its start.
    values[free] = least_squares(
        lambda chosen: np.r_[np.nan_to_num(misses(chosen)[agreeing]).ravel(), 0.1 * (chosen - start)],
        start,
        diff_step=1e-3,
    ).x
    return Offsets(values[:3], float(values[3]), float(values[4]))

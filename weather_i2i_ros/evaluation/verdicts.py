"""Helps, hurts or inconclusive, from a paired bootstrap over segments of the drive."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import stats

from weather_i2i_ros.evaluation.sample import CEILING, RAW
from weather_i2i_ros.evaluation.task import Task
from weather_i2i_ros.images.frame import Array

HELPS, HURTS, INCONCLUSIVE = "helps", "hurts", "inconclusive"
RESAMPLES = 1000
MIN_SEGMENTS = 5
SEGMENTS = 20
SEGMENT_S = 2.0, 30.0  # The shortest and longest.


def segments(stamps: Sequence[float | None]) -> Array:
    """A segment's number for each frame. Neighbouring frames show the same things, so they count
    as one piece of evidence; unrelated stills each count alone.
    """
    if None in stamps:
        return np.arange(len(stamps))
    elapsed = np.r_[0, np.diff(np.array(stamps, float)).clip(0).cumsum()]  # Time may go back.
    return ((elapsed + 1e-3) // np.clip((elapsed[-1] + 0.01) / SEGMENTS, *SEGMENT_S)).astype(int)


def judge(task: Task, methods: Sequence[str], segment_of: Array) -> dict[str, Any]:
    """Each method's figure, and its difference from raw with a 95% interval and a verdict."""
    everything = np.ones(len(segment_of))
    scores = {method: task.score(method, everything) for method in (*methods, CEILING)}
    results: dict[str, Any] = {method: {"score": s} for method, s in scores.items() if not math.isnan(s)}
    used = np.unique(segment_of[task.frames])
    outcome = {"stretches": len(used), "methods": results}  # The stored format's name for the segments.
    if task.kind == "figure" or RAW not in results:
        return outcome

    compared = [method for method in results if method not in (RAW, CEILING)]
    for method in compared:
        results[method] |= {"difference": scores[method] - scores[RAW], "verdict": INCONCLUSIVE}
    if len(used) < MIN_SEGMENTS:
        return outcome

    rng, differences = np.random.default_rng(0), []
    for _ in range(RESAMPLES):
        weights = np.bincount(rng.choice(used, len(used)), minlength=segment_of.max() + 1)[segment_of].astype(float)
        raw = task.score(RAW, weights)
        differences.append([task.score(method, weights) - raw for method in compared])
    # Plain percentiles are too narrow on few segments; this is the expanded percentile interval.
    count = len(used)
    tail = stats.norm.cdf(-math.sqrt(count / (count - 1)) * stats.t.ppf(0.975, count - 1))
    for method, drawn in zip(compared, np.array(differences).T, strict=True):
        low, high = np.nanquantile(drawn, [tail, 1 - tail]).tolist()
        worst, best = (low, high) if task.higher_is_better else (-high, -low)
        results[method]["interval"] = [low, high]
        if best < -task.tolerance - 1e-9:
            results[method]["verdict"] = HURTS
        elif worst > 1e-9 and task.kind == "benefit":
            results[method]["verdict"] = HELPS
    return outcome


def verdicts_of(judged: dict[str, Any]) -> dict[str, dict[str, str]]:
    """By task and method."""
    return {
        key: verdicts
        for key, task in judged.items()
        if (verdicts := {m: result["verdict"] for m, result in task["methods"].items() if "verdict" in result})
    }

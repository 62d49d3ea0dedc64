"""Where a score gives way as severity rises, and how sure that is."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from weather_i2i_ros.evaluation.task import quotient
from weather_i2i_ros.evaluation.verdicts import expanded_interval
from weather_i2i_ros.images.frame import Array

BROKEN = 0.8  # A model has broken once it keeps less than this share of its clean score.


def shares_kept(scores: Array, clean: Array, segments: int) -> dict[str, Any]:
    """`scores` is (steps, 1 + resamples): the figure itself, then its resamples, if any. `clean` is one such row."""
    kept = quotient(scores, np.broadcast_to(clean, scores.shape))
    return {
        "scores": _known(scores[:, 0]),
        "kept": _known(kept[:, 0]),
        "intervals": [expanded_interval(row[1:], segments) if len(row) > 1 else None for row in kept],
    }


def breaking_point(scores: Array, clean: Array, segments: int, amount: Callable[[float], str]) -> dict[str, Any]:
    """For scores at severities 0, 1, 2 and so on. `amount` puts a severity in physical terms."""
    kept = quotient(scores, np.broadcast_to(clean, scores.shape))
    crossings, highest = _crossings(kept), len(kept) - 1

    def point(severity: float) -> dict[str, Any] | None:
        return {"severity": severity, "amount": amount(severity)} if severity <= highest else None

    ends = expanded_interval(crossings[1:], segments) if len(crossings) > 1 else None
    broken = np.flatnonzero(kept[:, 0] < BROKEN)
    return {
        "breaks_at": int(broken[0]) if len(broken) else None,
        "breaking_point": point(float(crossings[0])),
        "breaking_interval": [point(end) for end in ends] if ends else None,
    }


def in_words(curve: dict[str, Any], highest: str) -> str:
    """`highest` is the amount at the highest severity."""
    if not any(share is not None for share in curve["kept"]):
        return "has no clean score to lose"
    if curve["breaks_at"] == 0:
        return f"keeps under {BROKEN:.0%} even on clean frames"
    point, (first, last) = curve["breaking_point"], curve["breaking_interval"] or (None, None)
    if not point:
        return f"holds to {highest}" + (f" (it may break from {first['amount']})" if first else "")
    doubt = f"; 95% interval {first['amount']} to {last['amount'] if last else f'beyond {highest}'}" if first else ""
    return f"breaks at {point['amount']} (severity {point['severity']:.1f}{doubt})"


def _crossings(kept: Array) -> Array:
    """For each column, the severity at which the line through its shares first falls below `BROKEN`.

    It is far past the last severity if the line never does, and NaN without a clean score.
    """
    broken, columns = kept < BROKEN, np.arange(kept.shape[1])
    first = broken.argmax(axis=0)
    before, after = kept[np.maximum(first - 1, 0), columns], kept[first, columns]
    crossings = first - np.nan_to_num(quotient(BROKEN - after, before - after))
    return np.where(np.isnan(kept[0]), np.nan, np.where(broken.any(axis=0), crossings, 1e9))


def _known(values: Sequence[float] | Array) -> list[float | None]:
    return [None if np.isnan(value) else float(value) for value in values]

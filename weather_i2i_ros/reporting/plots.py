"""The geometry of the report's line plots; the template draws it as SVG."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

WIDTH, HEIGHT, LEFT, BOTTOM, MARGIN = 520, 190, 46, 22, 10
MAX_POINTS = 40  # Single frames are too noisy to read, so neighbours are averaged.


def _ticks(low: float, high: float) -> list[float]:
    rough = (high - low) / 4 or 1.0
    unit = 10 ** np.floor(np.log10(rough))
    step = unit * next(factor for factor in (1, 2, 5, 10) if factor * unit >= rough)
    first = np.floor(low / step)
    return [float(step * n) + 0.0 for n in np.arange(first, max(np.ceil(high / step), first + 1) + 1)]


def line_plot(positions: Sequence[float], series: Mapping[str, Sequence[float | None]]) -> dict[str, Any] | None:
    """Points and ticks in SVG units, or None if there is no line to draw."""
    groups = np.array_split(np.argsort(positions, kind="stable"), min(MAX_POINTS, len(positions)))
    lines = {}
    for name, values in series.items():
        known = [[(positions[n], values[n]) for n in group if values[n] is not None] for group in groups]
        if len(points := [np.mean(np.array(pairs, float), axis=0) for pairs in known if pairs]) > 1:
            lines[name] = np.array(points)
    if not lines:
        return None
    everything = np.vstack(list(lines.values()))
    across, up = (_ticks(axis.min(), axis.max()) for axis in everything.T)

    def x(value: float) -> float:
        return round(float(np.interp(value, [across[0], across[-1]], [LEFT, WIDTH - 2 * MARGIN])), 1)

    def y(value: float) -> float:
        return round(float(np.interp(value, [up[0], up[-1]], [HEIGHT - BOTTOM, MARGIN])), 1)

    return {
        "width": WIDTH,
        "height": HEIGHT,
        "left": LEFT,
        "lines": {name: " ".join(f"{x(a)},{y(b)}" for a, b in points) for name, points in lines.items()},
        "x_ticks": [(x(tick), f"{tick:g}") for tick in across],
        "y_ticks": [(y(tick), f"{tick:g}") for tick in up],
    }

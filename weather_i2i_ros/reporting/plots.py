"""The geometry of the pages' plots; the templates draw it as SVG."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

WIDTH, HEIGHT, LEFT, BOTTOM, MARGIN = 520, 190, 46, 22, 10
MAX_POINTS = 40  # Single frames are too noisy to read, so neighbours are averaged.
INTERVALS_WIDTH, NAMES_WIDTH, ROW_HEIGHT = 400, 125, 34
BAR_SHARE = 0.8
FLAT = 1e-6

Scale = Callable[[float], float]


def _ticks(low: float, high: float) -> list[float]:
    rough = (high - low) / 4 or 1.0
    unit = 10 ** np.floor(np.log10(rough))
    step = unit * next(factor for factor in (1, 2, 5, 10) if factor * unit >= rough)
    first = np.floor(low / step)
    return [float(step * n) + 0.0 for n in np.arange(first, max(np.ceil(high / step), first + 1) + 1)]


def _scale(values: Sequence[float], first: float, last: float) -> Scale:
    return lambda value: round(float(np.interp(value, [values[0], values[-1]], [first, last])), 1)


def _text(tick: float) -> str:
    return f"{tick:g}".replace("-", "−")


def _axes(across: Sequence[float], up: Sequence[float], x: Scale, y: Scale) -> dict[str, Any]:
    return {
        "width": WIDTH,
        "height": HEIGHT,
        "left": LEFT,
        "x_ticks": [(x(tick), _text(tick)) for tick in across],
        "y_ticks": [(y(tick), _text(tick)) for tick in up],
    }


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
    x, y = _scale(across, LEFT, WIDTH - 2 * MARGIN), _scale(up, HEIGHT - BOTTOM, MARGIN)
    points_of = {name: " ".join(f"{x(a)},{y(b)}" for a, b in points) for name, points in lines.items()}
    return _axes(across, up, x, y) | {"lines": points_of}


def bar_plot(
    edges: Sequence[float], series: Mapping[str, Sequence[float | None]], limit: float | None = None
) -> dict[str, Any] | None:
    """Bars from zero, side by side between each two edges, and a line at `limit`. None if every bar would be flat."""
    known = [value for values in series.values() for value in values if value is not None]
    if not any(abs(value) > FLAT for value in known):
        return None
    up = _ticks(min(0, *known), max(0, limit or 0, *known))
    across = [tick for tick in _ticks(edges[0], edges[-1]) if tick <= edges[-1]]
    x, y = _scale(edges, LEFT, WIDTH - 2 * MARGIN), _scale(up, HEIGHT - BOTTOM, MARGIN)
    bars, gaps = [], []
    for window, (start, end) in enumerate(itertools.pairwise(map(x, edges))):
        width = BAR_SHARE * (end - start) / len(series)
        left = start + (1 - BAR_SHARE) / 2 * (end - start)
        own = {name: values[window] for name, values in series.items()}
        gaps += [(start + end) / 2] if all(value is None for value in own.values()) else []
        for place, (name, value) in enumerate(own.items()):
            if value is not None:
                top, bottom = sorted((y(value), y(0)))
                bars.append(
                    (name, round(left + place * width, 1), top, round(width, 1), round(max(1, bottom - top), 1))
                )
    return _axes(across, up, x, y) | {"bars": bars, "gaps": gaps, "zero": y(0), "limit": y(limit) if limit else None}


def interval_plot(rows: Sequence[Mapping[str, Any]]) -> dict[str, Any] | None:
    """Each row's `difference` as a dot on its `interval`, against a line at zero. None if no row has an interval."""
    rows = [row for row in rows if "interval" in row]
    ends = [end for row in rows for end in row["interval"]]
    if not any(abs(end) > FLAT for end in ends):
        return None
    ticks = _ticks(min(0, *ends), max(0, *ends))
    x = _scale(ticks, NAMES_WIDTH, INTERVALS_WIDTH - 2 * MARGIN)
    return {
        "width": INTERVALS_WIDTH,
        "height": ROW_HEIGHT * len(rows) + BOTTOM + MARGIN,
        "zero": x(0),
        "rows": [
            (row, ROW_HEIGHT * (number + 0.75), x(row["difference"]), *map(x, row["interval"]))
            for number, row in enumerate(rows)
        ],
        "x_ticks": [(x(tick), _text(tick)) for tick in ticks],
    }

"""What is estimated for each kind, and the files that hold the answer."""

import dataclasses
import logging
import math
import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from offline_training.engine.frames import Frames
from weather_i2i_ros.atomic import staged
from weather_i2i_ros.images.frame import Array, Frame
from weather_i2i_ros.occlusions import DEFAULT_SEVERITY
from weather_i2i_ros.occlusions.occlusion import Occlusion
from weather_i2i_ros.occlusions.raindrops import Raindrops
from weather_i2i_ros.recordings.recording import evenly
from weather_i2i_ros.reporting.page import data_url, jpeg, render
from weather_i2i_ros.settings import require_one_of

logger = logging.getLogger(__name__)

FRAME_WIDTH = 1024
MAX_FRAMES = 600
SHOWN = 4


class Unknown(NamedTuple):
    """A parameter, or one item of a list, searched on a logarithmic scale."""

    name: str
    low: float
    high: float
    item: int | None = None

    @property
    def label(self) -> str:
        return self.name if self.item is None else f"{self.name}[{self.item}]"

    @property
    def span(self) -> float:
        return math.log(self.high / self.low)

    def denormalise(self, unit: Any) -> Any:
        """`unit` runs from 0 to 1, and may be a tensor."""
        return self.low * (self.high / self.low) ** unit

    def normalise(self, value: float) -> float:
        return math.log(min(max(value, self.low), self.high) / self.low) / self.span


DIFFERENTIABLE = "sigma", "alpha", "beta"
_SIGMA, _SHAPE, _BETA = Unknown("sigma", 0.5, 16), Unknown("shape", 0.1, 0.9), Unknown("beta", 0.002, 0.2)
_ALPHA, _SIZE, _COUNT = Unknown("alpha", 0.15, 1), Unknown("scale", 0.5, 2.2), Unknown("density", 0.2, 6)
_OURS = {
    "raindrops": [_SIGMA, _SIZE, _COUNT, _SHAPE],
    "dirt": [_ALPHA, _SIGMA, _SIZE, _COUNT, *(Unknown("colour", 0.06, 0.6, item) for item in range(3))],
    "fog": [_BETA],
}
_PAPERS = {  # Table 1.
    "raindrops": [
        _SIGMA,
        _SHAPE,
        *(Unknown("sizes", size / 2, size * 2, item) for item, size in enumerate(Raindrops().sizes)),
        *(Unknown("frequencies", count / 8, count * 3, item) for item, count in enumerate(Raindrops().frequencies)),
    ],
    "dirt": [_ALPHA, _SIGMA],
    "fog": [_BETA],
}


class Search:
    """One kind, with the values that an estimate starts from. With `only`, all others stay as they start."""

    def __init__(self, kind: str, start: Mapping[str, Any], only: Collection[str] = ()) -> None:
        self.kind, self._only = kind, only
        occluder = Occlusion.from_values(kind, DEFAULT_SEVERITY, 0, dict(start)).occluder
        self.start: dict[str, Any] = dataclasses.asdict(occluder)
        for name in ("font", "picture"):  # A parameter file's paths count from its own folder.
            if self.start.get(name):
                self.start[name] = os.path.realpath(os.path.expanduser(self.start[name]))

    def unknowns(self, paper: bool) -> list[Unknown]:
        known = (_PAPERS if paper else _OURS).get(self.kind, [])
        for name in self._only:
            require_one_of("parameter to estimate", name, {unknown.name for unknown in known})
        return [unknown for unknown in known if unknown.name in self._only or not self._only]

    def normalised_start(self, unknowns: Sequence[Unknown]) -> list[float]:
        return [u.normalise(self.start[u.name] if u.item is None else self.start[u.name][u.item]) for u in unknowns]

    def values(self, unknowns: Sequence[Unknown], normalised: Any) -> dict[str, Any]:
        """The named parameters, whole, from a normalised value for each unknown."""
        values: dict[str, Any] = {}
        for unknown, unit in zip(unknowns, normalised, strict=True):
            if unknown.item is None:
                values[unknown.name] = unknown.denormalise(unit)
            else:
                values.setdefault(unknown.name, list(self.start[unknown.name]))[unknown.item] = unknown.denormalise(
                    unit
                )
        return values

    def rendered(self, values: Mapping[str, Any], rgb: Array, depth: Array | None, seed: int) -> tuple[Array, Array]:
        """A frame as `occlude` would make it, and its opacity."""
        result = Occlusion(self.kind, seed=seed, **self.start | dict(values)).process(
            Frame(rgb, False), None, "", depth=depth
        )
        return result.frame.pixels, result.opacity


class Plot(NamedTuple):
    title: str
    positions: list[float]
    series: dict[str, list[float]]
    across: str


class Fit(NamedTuple):
    normalised: dict[Unknown, float]
    errors: dict[Unknown, float] | None = None
    """Standard errors, as shares of the values."""
    plots: Sequence[Plot] = ()
    legend: str = ""

    def values(self, search: Search) -> dict[str, Any]:
        found = search.values(list(self.normalised), list(self.normalised.values()))
        return {
            name: [_short(v) for v in value] if isinstance(value, list) else _short(value)
            for name, value in found.items()
        }


def _short(value: float) -> float:
    return float(f"{value:.4g}")


def read_frames(clear: Path, occluded: Path, depth: Path | None, camera: str | None = None) -> tuple[Frames, Frames]:
    return (
        Frames(clear, FRAME_WIDTH, depth=depth, camera=camera, most=MAX_FRAMES),
        Frames(occluded, FRAME_WIDTH, camera=camera, most=MAX_FRAMES),
    )


def page_of(path: Path) -> Path:
    return path.with_name(f"{path.stem}_fit.html")


def write_fit(path: Path, search: Search, fit: Fit, clear: Frames, occluded: Frames) -> None:
    """The parameter file, which is complete so that no severity changes it, and its page."""
    values, rows = fit.values(search), []
    for (unknown, unit), start in zip(
        fit.normalised.items(), search.normalised_start(list(fit.normalised)), strict=True
    ):
        error = f"±{100 * fit.errors[unknown]:.1f}%" if fit.errors else ""
        # Full opacity is a value that real dirt has, and not a limit of the search.
        edge = "at the end of the range searched" if unit < 0.01 or (unit > 0.99 and unknown != _ALPHA) else ""
        rows.append(
            (unknown.label, f"{unknown.denormalise(start):.4g}", f"{unknown.denormalise(unit):.4g}", error, edge)
        )
        logger.info("%s", " ".join(filter(None, (f"{unknown.label}:", *rows[-1][2:]))))
    examples = []
    for real, number in zip(evenly(occluded.rgb, SHOWN), evenly(range(len(clear.rgb)), SHOWN), strict=True):
        made = search.rendered(values, clear.rgb[number], clear.maps[number] if clear.maps else None, number)[0]
        examples.append([data_url(jpeg(rgb)) for rgb in (real, made)])
    page = render(
        "fit.html", kind=search.kind, rows=rows, fit=fit, examples=examples, counts=(len(clear.rgb), len(occluded.rgb))
    )
    with staged(page_of(path)) as draft:
        draft.write_bytes(page)
    everything = values | {name: value for name, value in search.start.items() if name not in values}
    with staged(path) as draft:
        draft.write_text(yaml.safe_dump({"kind": search.kind} | everything, sort_keys=False, default_flow_style=None))

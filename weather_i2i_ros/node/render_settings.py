"""The parameters of the weather and occlusion streams, checked as far as they can be without PyTorch."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from weather_i2i_ros.node.parameters import model_folder, string_list
from weather_i2i_ros.occlusions import KINDS, checked_severity, kind_in, kinds_of, require_kind, stream_name
from weather_i2i_ros.occlusions.ramp import Ramp
from weather_i2i_ros.settings import convert

RENDER_PARAMETERS = {
    "occlusions",
    "severity",
    "ramp",
    "ramp_start",
    "seed",
    "occlusion_settings",
    "weather_model",
    "weather_style",
}


class RenderSettings(NamedTuple):
    kinds: list[str]
    """The streams' names, each a kind or a stack."""
    severity: float
    ramp: str
    ramp_start: float | None
    seed: int
    files: dict[str, list[Path]]
    assignments: dict[str, list[str]]
    weather_model: str
    weather_style: int
    backend: str

    @property
    def named_kinds(self) -> list[str]:
        """Those that are on, and those that have settings, which are checked even while they are off."""
        on = {kind for stream in self.kinds for kind in kinds_of(stream)}
        return [kind for kind in KINDS if kind in on or self.files[kind] or self.assignments[kind]]


def render_settings(values: Mapping[str, Any]) -> RenderSettings:
    kinds = [stream_name(stack) for stack in string_list(values, "occlusions") if stack]
    start = None if values["ramp_start"] == "" else convert(float, values["ramp_start"], "ramp_start")
    points = list(filter(None, string_list(values, "ramp")))
    files: dict[str, list[Path]] = {kind: [] for kind in KINDS}
    assignments: dict[str, list[str]] = {kind: [] for kind in KINDS}
    for setting in filter(None, string_list(values, "occlusion_settings")):
        if "=" in setting:
            kind, _, assignment = setting.partition(".")
            require_kind(kind)
            assignments[kind].append(assignment)
        else:
            file = Path(os.path.expanduser(setting))
            files[kind_in(file)].append(file)
    return RenderSettings(
        kinds=kinds,
        severity=checked_severity(values["severity"]),
        ramp=str(Ramp.parse(points)) if points else "",
        ramp_start=start,
        seed=convert(int, values["seed"], "seed"),
        files=files,
        assignments=assignments,
        weather_model=model_folder(values, "weather_model"),
        weather_style=convert(int, values["weather_style"], "weather_style"),
        backend=str(values["backend"]),
    )

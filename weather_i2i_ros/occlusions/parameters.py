"""A kind's parameters: from its severity, then a file, then single assignments."""

import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from weather_i2i_ros.errors import SettingError
from weather_i2i_ros.occlusions import KINDS, MAX_SEVERITY, checked_severity, kind_in, require_kind
from weather_i2i_ros.occlusions.composite import Composite
from weather_i2i_ros.occlusions.cover import Occluder
from weather_i2i_ros.occlusions.dirt import Dirt
from weather_i2i_ros.occlusions.fog import VISIBLE, Fog
from weather_i2i_ros.occlusions.glare import Glare
from weather_i2i_ros.occlusions.precipitation import Rain, Snow
from weather_i2i_ros.occlusions.raindrops import Raindrops
from weather_i2i_ros.settings import build, convert, override, read_yaml, require, require_one_of

OCCLUDERS: dict[str, type[Occluder]] = dict(
    zip(KINDS, (Raindrops, Dirt, Fog, Composite, Rain, Snow, Glare), strict=True)
)
_WITH_VISIBILITY = "fog", "snow"
_TEXTS = "text", "font", "picture"


def make_occluder(kind: str, severity: Any, values: Mapping[str, Any]) -> Occluder:
    require_kind(kind)
    severity = checked_severity(severity)
    table, steps = OCCLUDERS[kind].BY_SEVERITY, range(MAX_SEVERITY + 1)
    defaults = {name: float(np.interp(severity, steps, column)) for name, column in table.items()}
    return build(OCCLUDERS[kind], defaults | _plain(kind, values))


def _plain(kind: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """One layer of values in the occluder's own terms."""
    result = dict(values)
    for name, value in values.items():
        if isinstance(value, Path):
            result[name] = str(value)
        elif isinstance(value, np.generic | np.ndarray | tuple):
            result[name] = np.asarray(value).tolist()
    if kind in _WITH_VISIBILITY and "visibility" in result:
        require("beta" not in result, "give beta or visibility, not both")
        metres = convert(float, result.pop("visibility"), "visibility")
        require(metres >= 1, f"visibility must be 1 m or more, got {metres}")
        result["beta"] = VISIBLE / metres
    if isinstance(result.get("airlight"), int | float):
        result["airlight"] = [result["airlight"]]
    return result


def read_values(kind: str, files: Iterable[Path], assignments: Iterable[str]) -> dict[str, Any]:
    """Later ones win."""
    values: dict[str, Any] = {}
    for file in files:
        layer = read_yaml(file)
        if (stated := layer.pop("kind", kind)) != kind:
            raise SettingError(f"{file} is for {stated}, not {kind}")
        require(all(isinstance(name, str) for name in layer), f"every key in {file} must be a name")
        for name in ("font", "picture"):
            if isinstance(layer.get(name), str) and layer[name]:
                layer[name] = file.parent / os.path.expanduser(layer[name])
        values |= _plain(kind, layer)
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        layer = {name.strip(): text}
        if not (equals and name.strip() in _TEXTS):  # Text is taken as typed, not as YAML.
            override(layer := {}, [assignment])
        require("kind" not in layer, "the kind is not a parameter")
        values |= _plain(kind, layer)
    return values


def read_values_by_kind(
    kinds: Sequence[str], files: Sequence[Path], assignments: Iterable[str]
) -> dict[str, dict[str, Any]]:
    """For a stack. A file names its kind. An assignment is KIND.KEY=VALUE, or KEY=VALUE where one kind has that key."""
    own_files: dict[str, list[Path]] = {kind: [] for kind in kinds}
    own_assignments: dict[str, list[str]] = {kind: [] for kind in kinds}
    for file in files:
        kind = kinds[0] if len(kinds) == 1 else kind_in(file)
        require(kind in kinds, f"{file} is for {kind}, not {' or '.join(kinds)}")
        own_files[kind].append(file)
    for assignment in assignments:
        kind, dot, rest = assignment.partition(".")
        if dot and kind.strip() in KINDS:
            require(kind.strip() in kinds, f"{assignment!r} is for {kind}, not {' or '.join(kinds)}")
            own_assignments[kind.strip()].append(rest)
        else:
            own_assignments[_owner(assignment.partition("=")[0].strip(), kinds)].append(assignment)
    return {kind: read_values(kind, own_files[kind], own_assignments[kind]) for kind in kinds}


def _owner(key: str, kinds: Sequence[str]) -> str:
    if len(kinds) == 1:
        return kinds[0]
    owners = {"severity": list(kinds), "seed": list(kinds)}
    for kind in kinds:
        names = [field.name for field in dataclasses.fields(OCCLUDERS[kind])]
        for name in names + ["visibility"] * (kind in _WITH_VISIBILITY):
            owners.setdefault(name, []).append(kind)
    require_one_of("key", key, owners)
    choices = " or ".join(f"{kind}.{key}" for kind in owners[key])
    require(len(owners[key]) == 1, f"several of the stacked kinds have {key}; write {choices}")
    return owners[key][0]

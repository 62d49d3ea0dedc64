"""YAML into dataclasses that check themselves: model cards, training configs and occlusion parameters.

msgspec lets a misspelt key of a dataclass through, and pydantic slows every start and suggests no spelling.
"""

import dataclasses
import difflib
import math
import numbers
import typing
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import IO, Any, TypeVar

import yaml

from weather_i2i_ros.errors import SettingError

T = TypeVar("T")

MAX_YAML_BYTES = 1 << 20
MAX_YAML_VALUES = 200_000


def _parsed(source: str | IO[bytes]) -> Any:
    try:
        values = yaml.safe_load(source)
    except (
        ValueError,
        RecursionError,
        AttributeError,
        LookupError,
    ) as error:  # PyYAML's, on an impossible date or tag.
        raise yaml.YAMLError(error) from error
    pending = [values]
    for item in pending:  # A few aliases can stand for more values than any memory holds.
        pending += item.values() if isinstance(item, dict) else item if isinstance(item, list | tuple) else ()
        if len(pending) > MAX_YAML_VALUES:
            raise yaml.YAMLError(f"it has over {MAX_YAML_VALUES:,} values")
    return values


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping at the top of a YAML file."""
    try:
        if path.stat().st_size > MAX_YAML_BYTES:
            raise SettingError(f"{path} is larger than the limit of {MAX_YAML_BYTES:,} bytes")
        with path.open("rb") as file:
            values = _parsed(file)
    except (OSError, yaml.YAMLError) as error:
        raise SettingError(f"cannot read {path}: {error}") from error
    if not isinstance(values, dict):
        raise SettingError(f"{path} must hold `key: value` lines")
    return values


def override(values: dict[str, Any], assignments: Iterable[str]) -> None:
    """Apply `a.b=value` assignments in place."""
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        *parents, last = key.strip().split(".")
        section = values
        for parent in parents:
            section = section.setdefault(parent, {}) if isinstance(section, dict) else section
        if not equals or not isinstance(section, dict):
            raise SettingError(f"expected KEY=VALUE with a known key, got {assignment!r}")
        try:
            section[last] = _parsed(text)
        except yaml.YAMLError as error:
            raise SettingError(f"cannot read the value in {assignment!r}") from error


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of an error message about an unknown word."""
    known = sorted(known)
    close = difflib.get_close_matches(word.lower(), known, n=1)
    return f"did you mean {close[0]!r}?" if close else f"expected one of {', '.join(known)}"


def require(condition: bool, message: str) -> None:
    if not condition:
        raise SettingError(message)


def require_one_of(name: str, value: str, known: Collection[str]) -> None:
    if value not in known:
        raise SettingError(f"unknown {name} {value!r}; {suggestion(str(value), known)}")


def require_within(settings: object, **limits: tuple[float, float]) -> None:
    """Each named attribute, or each item of it, lies within its limits or is None."""
    for name, (low, high) in limits.items():
        value = getattr(settings, name)
        items = value if isinstance(value, list) else [] if value is None else [value]
        require(all(low <= item <= high for item in items), f"{name} must be from {low:g} to {high:g}, got {value}")


def checked_number(value: Any, name: str, most: float) -> float:
    number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    require(number and 0 <= value <= most, f"{name} must be a number from 0 to {most}, got {value!r}")
    return float(value)


def build(cls: type[T], values: Any, where: str = "") -> T:
    """An instance of the dataclass `cls`, refusing unknown keys, missing keys and wrong types."""
    require(isinstance(values, dict), f"{where.rstrip('.')} must hold `key: value` lines")
    hints = typing.get_type_hints(cls)
    types = {field.name: hints[field.name] for field in dataclasses.fields(typing.cast(Any, cls))}
    for key in values:
        require(key in types, f"unknown key '{where}{key}'; {suggestion(str(key), types)}")
    for field in dataclasses.fields(typing.cast(Any, cls)):
        optional = field.default is not field.default_factory  # Both are MISSING when required.
        require(optional or field.name in values, f"the key '{where}{field.name}' is missing")
    return cls(**{key: convert(types[key], value, where + key) for key, value in values.items()})


def convert(kind: Any, value: Any, where: str) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if kind is Any:
        return value
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return build(kind, value, f"{where}.")
    if type(None) in arguments:
        return None if value is None else convert(arguments[0], value, where)
    if origin is list and isinstance(value, list):
        return [convert(arguments[0], item, where) for item in value]
    if origin is dict and isinstance(value, dict):
        return {key: convert(arguments[1], item, f"{where}.{key}") for key, item in value.items()}
    if kind is float and type(value) in (int, float, str):
        try:
            if math.isfinite(number := float(value)):  # PyYAML reads 1e-3 as text.
                return number
        except (ValueError, OverflowError):
            pass
    elif type(value) is kind:
        return value
    names = {int: "a whole number", float: "a number", str: "text", bool: "true or false"}
    wanted = names.get(kind, "a list" if origin is list else "`key: value` lines")
    raise SettingError(f"{where} must be {wanted}, got {value!r:.80}")

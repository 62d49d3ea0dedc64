"""Reads a training run's config: a preset or a YAML file, plus overrides."""

from collections.abc import Iterable
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, get_type_hints

from offline_training.methods.adapt.config import AdaptConfig
from offline_training.methods.capit.config import CapitConfig
from offline_training.methods.conditions.config import ConditionsConfig
from offline_training.methods.config import RunConfig
from offline_training.methods.guided.config import GuidedConfig
from offline_training.methods.simulation.config import SimulationConfig
from weather_i2i_ros.settings import build, convert, override, read_yaml, require, require_one_of, suggestion

PRESETS = Path(__file__).parent / "presets"
CONFIGS: dict[str, type[RunConfig]] = {
    config.method: config for config in (SimulationConfig, CapitConfig, AdaptConfig, GuidedConfig, ConditionsConfig)
}


def load_config(name: str, assignments: Iterable[str] = ()) -> RunConfig:
    """An instance of the config class of the method that it names."""
    presets = {path.stem: path for path in PRESETS.glob("*.yaml")}
    path = Path(name) if Path(name).is_file() else presets.get(name, Path(name))
    require(path.is_file(), f"{name!r} is neither a file nor a preset; {suggestion(name, presets)}")
    values = read_yaml(path)
    if "base" in values:
        require_one_of("base", base := str(values.pop("base")), presets)
        inherited = asdict(load_config(str(presets[base])))
        sections = {
            k: inherited[k] | v for k, v in values.items() if isinstance(v, dict) and isinstance(inherited.get(k), dict)
        }
        values = inherited | values | sections
    # Before the overrides as well as after, so that an override wins under either of a key's names.
    _config_class(values).resolve_aliases(values)
    override(values, assignments)
    config_class = _config_class(values)
    config_class.resolve_aliases(values)
    return build(config_class, _without_other_methods(values, config_class))


def _config_class(values: dict[str, Any]) -> type[RunConfig]:
    method = convert(str, values.get("method", SimulationConfig.method), "method")
    require_one_of("method", method, CONFIGS)
    return CONFIGS[method]


def _without_other_methods(values: dict[str, Any], config_class: type[RunConfig]) -> dict[str, Any]:
    """A `base` or a stored run may bring other methods' sections. They are checked, and left out."""
    own = {field.name for field in fields(config_class)}
    hints = {key: hint for other in CONFIGS.values() for key, hint in get_type_hints(other).items()}
    others = {field.name for other in CONFIGS.values() for field in fields(other)} - own
    for key in sorted(others & values.keys()):
        convert(hints[key], values[key], key)
    return {key: value for key, value in values.items() if key not in others}

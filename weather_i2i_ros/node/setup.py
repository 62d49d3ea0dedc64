"""The node's live parameters, checked and made into a Setup."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from weather_i2i_ros.errors import SettingError
from weather_i2i_ros.inference.translator import Translator, checked_strength
from weather_i2i_ros.occlusions import KINDS, checked_severity, kind_in, require_kind
from weather_i2i_ros.processing.setup import Setup
from weather_i2i_ros.settings import convert, require

if TYPE_CHECKING:
    from weather_i2i_ros.occlusions.occlusion import Occlusion


def texts(value: Any, name: str) -> list[str]:
    """A list parameter. ROS cannot always write an empty list, so one text, or an empty one, does too."""
    items = [value] if isinstance(value, str) else value or []
    require(
        isinstance(items, list) and all(isinstance(item, str) for item in items),
        f"{name} must be a list of texts, got {value!r}",
    )
    return items


def make_setup(values: Mapping[str, Any], kept: Mapping[str, Translator | None]) -> Setup:
    """The models in `kept`, by parameter, are not loaded again, and are changed only if every value is good."""

    def model(name: str) -> Translator:
        require(isinstance(values[name], str), f"{name} must be a folder's path, got {values[name]!r}")
        return kept.get(name) or Translator(values[name], backend=str(values["backend"]))

    strength = checked_strength(values["strength"])
    occlusions = _occlusions(values)
    translate_occluded = convert(bool, values["translate_occluded"], "translate_occluded")
    style = convert(int, values["weather_style"], "weather_style")
    translator, weather = model("model"), None if values["weather_model"] == "" else model("weather_model")
    if weather:
        weather.style = style
    translator.strength = strength
    return Setup(translator, occlusions, translate_occluded, weather)


def _occlusions(values: Mapping[str, Any]) -> dict[str, "Occlusion"]:
    severity, seed = checked_severity(values["severity"]), convert(int, values["seed"], "seed")
    kinds = list(filter(None, texts(values["occlusions"], "occlusions")))
    files: dict[str, list[Path]] = {kind: [] for kind in KINDS}
    assignments: dict[str, list[str]] = {kind: [] for kind in KINDS}
    for setting in filter(None, texts(values["occlusion_settings"], "occlusion_settings")):
        if "=" in setting:
            kind, _, assignment = setting.partition(".")
            require_kind(kind)
            assignments[kind].append(assignment)
        else:
            file = Path(setting).expanduser()
            files[kind_in(file)].append(file)
    for kind in kinds:
        require_kind(kind)
    if not (checked := [kind for kind in KINDS if kind in kinds or files[kind] or assignments[kind]]):
        return {}
    try:
        import torch
    except ImportError as error:
        raise SettingError("occlusions need PyTorch: `pip install '.[occlusions]'`") from error
    from weather_i2i_ros.occlusions.occlusion import Occlusion
    from weather_i2i_ros.occlusions.parameters import read_values

    torch.set_num_threads(1)  # Its idle threads spin, and would take a core from DDS.
    made = {k: Occlusion.from_values(k, severity, seed, read_values(k, files[k], assignments[k])) for k in checked}
    return {kind: made[kind] for kind in kinds}

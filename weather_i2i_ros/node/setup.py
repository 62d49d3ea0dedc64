"""The node's live parameters, checked and made into a Setup."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from weather_i2i_ros.camera.setup import Setup
from weather_i2i_ros.errors import SettingError
from weather_i2i_ros.inference.translator import Translator, checked_strength
from weather_i2i_ros.occlusions import KINDS, checked_severity, require_kind
from weather_i2i_ros.settings import convert, read_yaml, require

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


def make_setup(values: Mapping[str, Any], translator: Translator | None) -> Setup:
    """A given `translator` is kept, and is changed only if every value is good."""
    strength = checked_strength(values["strength"])
    occlusions = _occlusions(values)
    translate_occluded = convert(bool, values["translate_occluded"], "translate_occluded")
    if translator is None:
        require(isinstance(values["model"], str), f"model must be a folder's path, got {values['model']!r}")
        translator = Translator(values["model"], backend=str(values["backend"]))
    translator.strength = strength
    return Setup(translator, occlusions, translate_occluded)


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
            kind = read_yaml(file := Path(setting).expanduser()).get("kind", "")
            require(kind in KINDS, f"{file} needs a line `kind:` with one of {', '.join(KINDS)}")
            files[kind].append(file)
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

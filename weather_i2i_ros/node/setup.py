"""The node's live parameters, checked and made into a Setup for each camera."""

from array import array
from collections.abc import Collection, Mapping
from dataclasses import fields
from typing import Any, NamedTuple

from weather_i2i_ros.conditions.monitor import Monitor
from weather_i2i_ros.conditions.thresholds import AlarmSettings, Thresholds
from weather_i2i_ros.errors import SettingError, WeatherError
from weather_i2i_ros.inference.scene_mask import SceneMask
from weather_i2i_ros.inference.translator import Translator, checked_strength
from weather_i2i_ros.node.parameters import for_each_camera, model_folder, string_list
from weather_i2i_ros.node.render_client import RemoteOcclusion, RemoteWeather, RenderClient
from weather_i2i_ros.node.render_settings import RENDER_PARAMETERS, render_settings
from weather_i2i_ros.processing.setup import Setup
from weather_i2i_ros.settings import checked_number, convert, require


class Setups(NamedTuple):
    cameras: list[Setup]
    models: dict[str, Translator]
    """By path. Cameras that name the same one share it."""


def make_setups(
    values: Mapping[str, Any], changed: Collection[str], count: int, old: Setups | None, renderer: RenderClient
) -> Setups:
    """Loads what `changed` names, even under the same path as before. Nothing changes unless every value is good."""
    try:
        strengths = _strengths(values, count)
        translate_occluded = convert(bool, values["translate_occluded"], "translate_occluded")
        if old and "masks" not in changed:
            masks = [setup.translator.mask for setup in old.cameras]
        else:
            masks = [SceneMask(path) if path else None for path in for_each_camera(values, "masks", count)]
        monitor = _monitor(values, changed, old)
        warned = (name for name in string_list(values, "warn_conditions") if name not in ("", "none"))
        alarms = AlarmSettings(tuple(warned), values["debounce"])
        paths, models = _models(values, changed, count, old.models if old else {})
        if old and RENDER_PARAMETERS.isdisjoint(changed):
            occlusions, weather = old.cameras[0].occlusions, old.cameras[0].weather
        else:
            settings = render_settings(values)
            renderer.configure(settings, reload_weather="weather_model" in changed)  # The last step that can fail.
            occlusions = {kind: RemoteOcclusion(renderer, settings, kind) for kind in settings.kinds}
            weather = RemoteWeather(renderer, settings) if settings.weather_model else None
    except WeatherError:
        raise
    except Exception as error:  # Whatever a value makes a library raise, it is that value that is refused.
        given = ", ".join(f"{name}={values[name]!r:.200}" for name in changed)
        raise SettingError(f"cannot use {given}: {error}") from error
    setups = []
    for path, strength, mask in zip(paths, strengths, masks, strict=True):
        translator = models[path].for_camera(strength=strength)
        translator.mask = mask
        setups.append(Setup(translator, occlusions, translate_occluded, weather, monitor, alarms))
    return Setups(setups, models)


def _monitor(values: Mapping[str, Any], changed: Collection[str], old: Setups | None) -> Monitor | None:
    thresholds = {field.name: values[field.name] for field in fields(Thresholds)}
    if old and {"conditions", "conditions_model", *thresholds}.isdisjoint(changed):
        return old.cameras[0].monitor  # Another would start each camera's readings afresh.
    monitor = Monitor(model_folder(values, "conditions_model"), **thresholds)
    return monitor if convert(bool, values["conditions"], "conditions") else None


def _strengths(values: Mapping[str, Any], count: int) -> list[float]:
    strength, given = checked_strength(values["strength"]), values["strengths"]
    factors = list(given) if isinstance(given, list | array) else [given]  # A service call gives an array.
    if factors in ([], [""], [None]):
        return [strength] * count
    require(len(factors) == count, f"strengths needs one entry for each camera, {count} and not {len(factors)}")
    return [strength * checked_number(factor, "each of strengths", 1) for factor in factors]


def _models(
    values: Mapping[str, Any], changed: Collection[str], count: int, old: Mapping[str, Translator]
) -> tuple[list[str], dict[str, Translator]]:
    """Each camera's path, and what is loaded from each path."""
    default, own = model_folder(values, "model"), for_each_camera(values, "models", count)
    reloaded = {default} if "model" in changed else set()
    reloaded |= set(filter(None, own)) if "models" in changed else set()
    models = {
        path: old[path] if path in old and path not in reloaded else Translator(path, backend=str(values["backend"]))
        for path in dict.fromkeys([default, *filter(None, own)])
    }
    return [path or default for path in own], models

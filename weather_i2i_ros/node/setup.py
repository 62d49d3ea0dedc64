"""The node's live parameters, checked and made into a Setup."""

from collections.abc import Collection, Mapping
from typing import Any

from weather_i2i_ros.errors import SettingError, WeatherError
from weather_i2i_ros.inference.translator import Translator, checked_strength
from weather_i2i_ros.node.parameters import model_folder
from weather_i2i_ros.node.render_client import RemoteOcclusion, RemoteWeather, RenderClient
from weather_i2i_ros.node.render_settings import RENDER_PARAMETERS, render_settings
from weather_i2i_ros.processing.setup import Setup
from weather_i2i_ros.settings import convert


def make_setup(values: Mapping[str, Any], changed: Collection[str], old: Setup | None, renderer: RenderClient) -> Setup:
    """Loads what `changed` names, even under the same path as before. Nothing changes unless every value is good."""
    try:
        strength = checked_strength(values["strength"])
        translate_occluded = convert(bool, values["translate_occluded"], "translate_occluded")
        if old and "model" not in changed:
            translator = old.translator
        else:
            translator = Translator(model_folder(values, "model"), backend=str(values["backend"]))
        if old and RENDER_PARAMETERS.isdisjoint(changed):
            occlusions, weather = old.occlusions, old.weather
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
    translator.strength = strength
    return Setup(translator, occlusions, translate_occluded, weather)

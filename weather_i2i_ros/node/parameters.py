"""The node's parameters, for the node, the launch file and the manual."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from weather_i2i_ros.conditions.thresholds import AlarmSettings, Thresholds
from weather_i2i_ros.occlusions import DEFAULT_SEVERITY, KINDS
from weather_i2i_ros.settings import require


class Parameter(NamedTuple):
    default: Any
    live: bool
    """Whether it can change while the node is configured."""
    description: str


PARAMETERS = {
    "cameras": Parameter(["camera/image_raw"], False, "Image, CompressedImage or video topics, one for each camera."),
    "output_namespaces": Parameter([], False, "For each camera, where its outputs go. Empty is beside the camera."),
    "groups": Parameter(
        [], False, "Each is A,B: cameras that share one correction. Left and right siblings do, unless it is none."
    ),
    "model": Parameter("", True, "A model folder. Empty is the packaged model."),
    "strength": Parameter(1.0, True, "Blends from the camera's frame (0) to the model's full result (1)."),
    "models": Parameter([], True, "For each camera, a model folder. Empty is the parameter model."),
    "strengths": Parameter([], True, "For each camera, a factor on strength, from 0 to 1."),
    "masks": Parameter([], True, "For each camera, an image that is black where the frame is not the scene, or empty."),
    "conditions": Parameter(True, True, "Say what each camera sees, in its status and in /diagnostics."),
    "conditions_model": Parameter("", True, "A folder that `train conditions` wrote. Empty is the packaged one."),
    "warn_conditions": Parameter(list(AlarmSettings.conditions), True, "The conditions that /diagnostics warns of."),
    "soiled_share": Parameter(Thresholds.soiled_share, True, "The lens is soiled when more of the scene is hidden."),
    "blocked_share": Parameter(Thresholds.blocked_share, True, "The lens is blocked when more of the scene is hidden."),
    "frozen_after": Parameter(Thresholds.frozen_after, True, "Seconds that a picture must repeat for. 0 is never."),
    "debounce": Parameter(AlarmSettings.debounce, True, "Seconds that a fault of the picture takes to come and go."),
    "occlusions": Parameter([], True, f"Streams to add: {', '.join(KINDS)}, or a stack such as fog+raindrops."),
    "severity": Parameter(DEFAULT_SEVERITY, True, "How strong the occlusions are, from 0 to 5."),
    "ramp": Parameter("", True, "In place of severity: severities by seconds, such as 0=0,30=5."),
    "ramp_start": Parameter("", True, "The stamp that the ramp counts from. Empty is each camera's next frame."),
    "seed": Parameter(0, True, "The same seed gives the same occlusions."),
    "occlusion_settings": Parameter([], True, "Each is KIND.KEY=VALUE, or a parameter file that names its kind."),
    "translate_occluded": Parameter(False, True, "Also send each occluded stream through the translator."),
    "weather_model": Parameter(
        "", True, "A guided generator's folder. It adds the stream weather, which occlusions are then rendered on."
    ),
    "weather_style": Parameter(0, True, "Which style the weather model uses. 0 is its average one."),
    "depth_topics": Parameter([], False, "For fog, rain and snow: a depth topic for each camera, or empty for none."),
    "backend": Parameter("auto", False, "auto, tensorrt, torch or cpu. Only auto ever falls back."),
    "bit_depth": Parameter(0, False, "Bits in use in 16-bit images, 8 to 16. 0 works it out from the frames."),
    "autostart": Parameter(True, False, "With false, it waits for a lifecycle manager to configure and activate it."),
}


def string_list(values: Mapping[str, Any], name: str) -> list[str]:
    """ROS cannot always write an empty list, so one string, or an empty one, does too."""
    value = values[name]
    items = [value] if isinstance(value, str) else value or []
    require(
        isinstance(items, list) and all(isinstance(item, str) for item in items),
        f"{name} must be a list of strings, got {value!r}",
    )
    return items


def for_each_camera(values: Mapping[str, Any], name: str, count: int) -> list[str]:
    """A list in the order of `cameras`, where an empty string is the default."""
    items = string_list(values, name)
    if not any(items):
        return [""] * count
    require(len(items) == count, f'{name} needs one entry for each camera, {count} and not {len(items)}; "" is none')
    return items


def model_folder(values: Mapping[str, Any], name: str) -> str:
    require(isinstance(values[name], str), f"{name} must be a folder's path, got {values[name]!r}")
    return str(values[name])

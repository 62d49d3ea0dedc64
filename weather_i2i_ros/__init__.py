"""Weather normalisation for vehicle cameras."""

import os
from typing import TYPE_CHECKING, Any

from weather_i2i_ros.errors import WeatherError

if TYPE_CHECKING:
    from weather_i2i_ros.conditions.monitor import Monitor
    from weather_i2i_ros.inference.group import Group
    from weather_i2i_ros.inference.translator import Translator
    from weather_i2i_ros.occlusions.occlusion import Occlusion
    from weather_i2i_ros.occlusions.ramp import Ramp
    from weather_i2i_ros.occlusions.stack import Stack

__all__ = ["Group", "Monitor", "Occlusion", "Ramp", "Stack", "Translator", "WeatherError"]
__version__ = "0.3.0"

# Both libraries report usage unless told otherwise before they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> Any:
    # Deferred so that `--help` and the launch file do not wait for OpenCV, ONNX Runtime or PyTorch.
    if name == "Translator":
        from weather_i2i_ros.inference.translator import Translator

        return Translator
    if name == "Group":
        from weather_i2i_ros.inference.group import Group

        return Group
    if name == "Monitor":
        from weather_i2i_ros.conditions.monitor import Monitor

        return Monitor
    if name == "Occlusion":
        from weather_i2i_ros.occlusions.occlusion import Occlusion

        return Occlusion
    if name == "Ramp":
        from weather_i2i_ros.occlusions.ramp import Ramp

        return Ramp
    if name == "Stack":
        from weather_i2i_ros.occlusions.stack import Stack

        return Stack
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

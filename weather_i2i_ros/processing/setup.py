"""What is done to frames just now. It is replaced whole, so that no frame sees half a change."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from weather_i2i_ros.conditions.monitor import Monitor
from weather_i2i_ros.conditions.thresholds import AlarmSettings
from weather_i2i_ros.images.frame import Array, Frame
from weather_i2i_ros.inference.backend import Result
from weather_i2i_ros.inference.translator import Translator
from weather_i2i_ros.recordings.topics import SUNNY_TYPES, WEATHER_TYPES, occlusion_types


class OccludedFrame(Protocol):
    @property
    def frame(self) -> Frame: ...

    @property
    def mask(self) -> Array: ...


class OcclusionRenderer(Protocol):
    """An `Occlusion`, in this process or another."""

    def process(
        self, frame: Frame, stamp: float | None, camera: str, *, depth: Array | None, lens: tuple[float, float] | None
    ) -> OccludedFrame: ...


class WeatherModel(Protocol):
    """A guided generator's `Translator`, in this process or another."""

    def run(self, frame: Frame) -> Result: ...


@dataclass(frozen=True)
class Setup:
    translator: Translator
    occlusions: Mapping[str, OcclusionRenderer] = field(default_factory=dict)
    translate_occluded: bool = False
    weather: WeatherModel | None = None
    """Changes the scene that the occlusions are rendered on."""
    monitor: Monitor | None = field(default_factory=Monitor)
    """It is given the translator's mask."""
    alarms: AlarmSettings = field(default_factory=AlarmSettings)

    @property
    def outputs(self) -> dict[str, str]:
        """Each output's name below the camera, and its message type."""
        result = SUNNY_TYPES | (WEATHER_TYPES if self.weather else {})
        for kind in self.occlusions:
            result |= occlusion_types(kind)
            if self.translate_occluded:
                result |= {f"{kind}/{name}": msgtype for name, msgtype in SUNNY_TYPES.items()}
        return result

"""What is done to frames just now. It is replaced whole, so that no frame sees half a change."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from weather_i2i_ros.inference.translator import Translator
from weather_i2i_ros.recordings.topics import SUNNY_TYPES, WEATHER_TYPES, occlusion_types

if TYPE_CHECKING:
    from weather_i2i_ros.occlusions.occlusion import Occlusion


@dataclass(frozen=True)
class Setup:
    translator: Translator
    occlusions: Mapping[str, "Occlusion"] = field(default_factory=dict)
    translate_occluded: bool = False
    weather: Translator | None = None
    """Changes the scene that the occlusions are rendered on."""

    @property
    def outputs(self) -> dict[str, str]:
        """Each output's name below the camera, and its message type."""
        result = SUNNY_TYPES | (WEATHER_TYPES if self.weather else {})
        for kind in self.occlusions:
            result |= occlusion_types(kind)
            if self.translate_occluded:
                result |= {f"{kind}/{name}": msgtype for name, msgtype in SUNNY_TYPES.items()}
        return result

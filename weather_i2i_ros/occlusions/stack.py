"""Several kinds on one frame."""

from collections.abc import Mapping
from typing import Any

import cv2

from weather_i2i_ros.images.frame import Array, Frame
from weather_i2i_ros.occlusions import KINDS, stream_name
from weather_i2i_ros.occlusions.occlusion import Occluded, Occlusion, Renderer
from weather_i2i_ros.occlusions.ramp import Ramp
from weather_i2i_ros.settings import require

# The order in which light meets them. Any other kind is on the lens, and comes last.
_FAR_TO_NEAR = "fog", "rain", "snow", "glare", "composite", "raindrops", "dirt"


class Stack(Renderer):
    """Occlusions of different kinds, rendered from far to near whatever order they are given in."""

    def __init__(self, *occlusions: Occlusion) -> None:
        given = bool(occlusions) and all(isinstance(occlusion, Occlusion) for occlusion in occlusions)
        require(given, "a stack is of occlusions, as in Stack(Occlusion('fog'), Occlusion('raindrops'))")
        self.kind = stream_name("+".join(occlusion.kind for occlusion in occlusions))
        self.occlusions = sorted(occlusions, key=lambda occlusion: (*_FAR_TO_NEAR, *KINDS).index(occlusion.kind))

    @classmethod
    def from_values(cls, severity: float | Ramp, seed: int, values: Mapping[str, dict[str, Any]]) -> "Stack":
        """With each kind's parameters, as `read_values` gives them."""
        return cls(*(Occlusion.from_values(kind, severity, seed, own) for kind, own in values.items()))

    def process(
        self,
        frame: Frame,
        stamp: float | None,
        camera: str,
        *,
        depth: Array | None = None,
        lens: tuple[float, float] | None = None,
        seed: int | None = None,
    ) -> Occluded:
        furthest, *others = self.occlusions
        frame, opacity = furthest.process(frame, stamp, camera, depth=depth, lens=lens, seed=seed)
        for occlusion in others:
            frame, own = occlusion.process(frame, stamp, camera, depth=depth, lens=lens, seed=seed)
            opacity = cv2.add(opacity, cv2.multiply(own, cv2.bitwise_not(opacity), scale=1 / 255))
        return Occluded(frame, opacity)

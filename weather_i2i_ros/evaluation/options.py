"""What an evaluation is told."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from weather_i2i_ros.errors import SettingError
from weather_i2i_ros.perception.boxes import SURE
from weather_i2i_ros.perception.class_map import ClassMap
from weather_i2i_ros.perception.load import DEFAULT_DETECTOR, Source
from weather_i2i_ros.settings import require, require_one_of

HARMS = "objects_lost", "objects_invented", "lamps", "traffic_lights", "flicker", "daylight"


@dataclass(frozen=True)
class Options:
    detector: Source | None = DEFAULT_DETECTOR
    segmenter: Source | None = None
    depth_model: Source | None = None
    labels: Path | None = None
    masks: Path | None = None
    void: int = 255
    depths: Path | None = None
    reference: Path | None = None
    ceiling: Path | None = None
    aligned: bool = False
    no_check: bool = False
    """Trust that the labels and the reference frames go with the frames, whatever the pictures show."""
    max_frames: int = 600
    sweep: Sequence[str] = ()
    """Kinds of occlusion, or stacks such as fog+raindrops."""
    sweep_frames: int = 40
    ramp: str = ""
    """Severities by seconds from the first frame, such as 0=0,30=5, for the sweep to try too."""
    seed: int = 0
    diversity: int = 0
    baseline: Path | None = None
    params: Path | None = None
    threshold: float = SURE
    """The score from which a detection counts, as the detector is deployed."""
    class_map: Sequence[str] = ()
    """Rules of the form FROM=TO."""
    main_class: str | None = None
    tolerance: Sequence[str] = ()
    """Each of the form HARM=VALUE."""

    def __post_init__(self) -> None:
        require(0 < self.threshold <= 1, f"--threshold must be above 0 and at most 1, got {self.threshold:g}")
        require(bool(self.detector or not (self.class_map or self.main_class)), "classes need a detector")
        require(bool(self.sweep or not self.ramp), "--ramp needs --sweep")
        self.classes(), self.tolerances()

    def classes(self) -> ClassMap:
        return ClassMap(self.class_map)

    def judged_main_class(self, labelled: Collection[str] | None) -> str | None:
        """As it is called after the class map. It must be among the labelled classes, if there are labels."""
        name = self.classes()(self.main_class) if self.main_class else None
        if name and labelled is not None:
            require_one_of("main class", name, labelled)
        return name

    def tolerances(self) -> dict[str, float]:
        found = {}
        for text in self.tolerance:
            key, _, value = (part.strip() for part in text.partition("="))
            key = "_".join(key.lower().replace("-", " ").split())
            if not key.startswith("objects_lost_"):
                require_one_of("harm", key, HARMS)
            try:
                found[key] = float(value.removesuffix("%"))
            except ValueError:
                raise SettingError(f"--tolerance takes HARM=NUMBER, such as objects_lost=2, got {text!r}") from None
            require(0 <= found[key] < math.inf, f"a tolerance must be 0 or more, got {text!r}")
        return found

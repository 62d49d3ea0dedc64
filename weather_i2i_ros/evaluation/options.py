"""What an evaluation is told."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from weather_i2i_ros.perception.load import DEFAULT_DETECTOR, Source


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
    """Trust the positions, names or order that give each frame its reference frame, whatever the pictures show."""
    max_frames: int = 600
    sweep: Sequence[str] = ()
    sweep_frames: int = 40
    seed: int = 0
    diversity: int = 0
    baseline: Path | None = None
    params: Path | None = None

"""The `guided` section of a config."""

from dataclasses import dataclass, field
from typing import Any

from offline_training.methods.config import RunConfig
from offline_training.methods.critic import CriticSettings
from weather_i2i_ros.occlusions import require_kind
from weather_i2i_ros.settings import require_one_of, require_within


@dataclass(frozen=True)
class GuidedSettings(CriticSettings):
    guide: str = "model"
    kind: str = "raindrops"
    parameters: dict[str, Any] = field(default_factory=dict)
    """Of the occlusion: where estimation starts, and the values that it does not estimate."""
    estimator: str = "regression"
    estimate_minutes: float = 4.0
    gamma: float = 1.0
    reuse: str = ""
    """Another run on the same data, whose stages before the last are taken as they are."""
    grey_source: bool = False
    image_weight: float = 10.0
    content_weight: float = 1.0
    style_weight: float = 1.0
    diversity_weight: float = 0.0
    style_spread: float = 1.0
    """How far apart styles are, as a multiple of how far apart the target's frames are."""
    change_weight: float = 0.0
    gan_weight: float = 1.0
    cycle_weight: float = 0.0
    critic_rate: float = 1.0
    critic_pixels: bool = False
    """With a backbone, `critic_scales` scales of pixels are judged as well. Features alone let false colours pass."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_one_of("guided.guide", self.guide, ("model", "gan", "none"))
        require_one_of("guided.estimator", self.estimator, ("regression", "adversarial", "none"))
        require_kind(self.kind)
        weights = [key for key in vars(self) if key.endswith("_weight")]
        require_within(self, **dict.fromkeys([*weights, "critic_rate"], (0, 1e4)))
        require_within(self, style_spread=(0, 10), gamma=(0, 1), estimate_minutes=(1e-3, 300))


@dataclass(frozen=True, kw_only=True)
class GuidedConfig(RunConfig):
    GENERATORS = "fields", "munit"

    method: str = "guided"
    guided: GuidedSettings = field(default_factory=GuidedSettings)

"""The `capit` section of a config."""

from dataclasses import dataclass, field

from offline_training.methods.config import RunConfig
from offline_training.methods.cut import CutSettings
from weather_i2i_ros.settings import require, require_one_of, require_within


@dataclass(frozen=True)
class CapitSettings(CutSettings):
    gan: str = "unpaired"
    l1_weight: float = 5.0
    window: int = 3
    nce_weight: float = 1.0
    match_weight: float = 0.0
    match_radius: int = 16
    mean_weight: float = 0.0
    colour_map_weight: float = 0.0
    critic_rate: float = 1.0
    momentum: float = 0.5
    masks: str = "facebook/detr-resnet-50"
    register: bool = True
    select_by: str = "kid"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_one_of("capit.gan", self.gan, ("unpaired", "paired", "conditional"))
        require_one_of("capit.select_by", self.select_by, ("kid", "l1"))
        require_within(self, l1_weight=(0, 1e4), nce_weight=(0, 1e4), window=(0, 16))
        require_within(self, match_weight=(0, 1e4), match_radius=(8, 256), critic_rate=(0.01, 100), momentum=(0, 0.99))
        require_within(self, mean_weight=(0, 1e4), colour_map_weight=(0, 1e4))
        weights = (
            self.gan_weight, self.l1_weight, self.nce_weight, self.input_nce_weight, self.matches, self.mean_weight
        )  # fmt: skip
        require(any(weights), "every loss has a weight of 0")

    @property
    def matches(self) -> bool:
        """The features that are matched are the backbone's."""
        return bool(self.match_weight and self.critic_backbone)


@dataclass(frozen=True, kw_only=True)
class CapitConfig(RunConfig):
    method: str = "capit"
    capit: CapitSettings = field(default_factory=CapitSettings)

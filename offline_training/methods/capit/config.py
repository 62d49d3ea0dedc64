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
    masks: str = "facebook/detr-resnet-50"
    register: bool = True
    select_by: str = "kid"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_one_of("capit.gan", self.gan, ("unpaired", "paired", "conditional"))
        require_one_of("capit.select_by", self.select_by, ("kid", "l1"))
        require_within(self, l1_weight=(0, 1e4), nce_weight=(0, 1e4), window=(0, 16))
        weights = self.gan_weight, self.l1_weight, self.nce_weight, self.input_nce_weight
        require(any(weights), "every loss has a weight of 0")


@dataclass(frozen=True, kw_only=True)
class CapitConfig(RunConfig):
    method: str = "capit"
    capit: CapitSettings = field(default_factory=CapitSettings)

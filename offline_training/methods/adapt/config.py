"""The `adapt` and `cut` sections of a config."""

from dataclasses import dataclass, field
from typing import Any

from offline_training.methods.config import RunConfig
from offline_training.methods.cut import CutSettings
from weather_i2i_ros.settings import require, require_one_of, require_within

_PAIRED_LOSSES_OFF = {"l1_weight": 0, "nce_weight": 0, "gan": "unpaired"}
_PAIRED_DATA = "window", "masks", "register"


@dataclass(frozen=True)
class AdaptSettings:
    teacher: str = ""
    task: str = "detection"
    labels: str = ""
    weight: float = 1.0
    width: int = 800
    kid: bool = True
    """Measure KID at each validation. Without a teacher, it picks the checkpoint."""

    def __post_init__(self) -> None:
        require_one_of("adapt.task", self.task, ("detection", "segmentation"))
        require_within(self, weight=(0, 1e4), width=(64, 4096))
        require(bool(self.teacher or not self.labels), "adapt.labels needs adapt.teacher")
        require(bool(self.teacher or self.kid), "adapt has no pairs: it picks a checkpoint by KID or by adapt.teacher")


@dataclass(frozen=True, kw_only=True)
class AdaptConfig(RunConfig):
    method: str = "adapt"
    adapt: AdaptSettings = field(default_factory=AdaptSettings)
    cut: CutSettings = field(default_factory=CutSettings)

    def __post_init__(self) -> None:
        super().__post_init__()
        require(bool(self.cut.gan_weight or self.cut.input_nce_weight), "every loss has a weight of 0")

    @classmethod
    def resolve_aliases(cls, values: dict[str, Any]) -> None:
        """`capit.KEY` stands for `cut.KEY`, which is how the runs of 0.2.0 store it."""
        capit, cut, adapt = values.pop("capit", {}), values.get("cut", {}), values.get("adapt", {})
        for name, section in (("capit", capit), ("cut", cut), ("adapt", adapt)):
            require(isinstance(section, dict), f"{name} must hold `key: value` lines")
        for key, off in _PAIRED_LOSSES_OFF.items():
            require(capit.get(key, off) == off, f"adapt has no pairs: capit.{key} can only be {off}")
        if "select_by" in capit:
            require_one_of("capit.select_by", str(capit["select_by"]), ("kid", "l1"))
            values["adapt"] = adapt | {"kid": capit["select_by"] == "kid"}
        paired = *_PAIRED_LOSSES_OFF, *_PAIRED_DATA, "select_by"
        values["cut"] = cut | {key: value for key, value in capit.items() if key not in paired}

"""The `conditions` section of a config."""

from dataclasses import dataclass, field

from offline_training.methods.conditions.examples import LOOKS
from offline_training.methods.config import RunConfig
from offline_training.methods.simulation.config import require_relative, require_shares
from offline_training.networks.build import GeneratorSettings
from weather_i2i_ros.settings import require, require_one_of, require_within


@dataclass(frozen=True)
class ConditionsSettings:
    photographs: list[str] = field(default_factory=lambda: ["**/*"])
    """Patterns under `--data`, of clear daylight. The last tenth of what each one matches is kept for validation."""
    labeller: str = ""
    """A detector. The vehicles that it finds get lamps, and are pasted into other frames."""
    looks: dict[str, float] = field(default_factory=lambda: dict.fromkeys(LOOKS, 1.0))
    """How often each is drawn."""
    pairs: int = 10_000
    """How many views are rendered, each clean and soiled. A pair's features take 360 kB of the cache folder."""

    def __post_init__(self) -> None:
        require_within(self, pairs=(1, 1e6))
        for name in self.looks:
            require_one_of("look", name, LOOKS)
        require_shares("looks", self.looks)
        require_relative(self.photographs)


@dataclass(frozen=True, kw_only=True)
class ConditionsConfig(RunConfig):
    method: str = "conditions"
    conditions: ConditionsSettings = field(default_factory=ConditionsSettings)

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.generator == GeneratorSettings(), "the method conditions trains no generator")

"""The `simulation` section of a config."""

from dataclasses import dataclass, field

from offline_training.methods.config import RunConfig
from offline_training.methods.simulation.weather import CONDITIONS
from weather_i2i_ros.settings import require, require_one_of

_REMOVED_CONDITIONS = "night", "gentle_night", "bright_night"


@dataclass(frozen=True)
class SimulationSettings:
    """Training on simulated weather over clear photographs."""

    photographs: list[str] = field(default_factory=lambda: ["**/*"])
    """Patterns under `--data`. The last tenth of what each one matches is kept for validation."""
    conditions: dict[str, float] = field(
        default_factory=lambda: dict.fromkeys(("day", "fog", "dusk", "unchanged_night"), 1.0)
    )
    """How often each is drawn."""
    edge_weight: float = 2.0
    gate_weight: float = 0.05
    steady_weight: float = 0.0

    def __post_init__(self) -> None:
        for name in self.conditions:
            require(
                name not in _REMOVED_CONDITIONS,
                f"the condition {name!r} was removed; use lit_night to brighten night, or unchanged_night to leave it",
            )
            require_one_of("condition", name, CONDITIONS)
        shares = self.conditions.values()
        require(sum(shares) > 0 and min(shares) >= 0, "conditions need shares of 0 or more, not all 0")
        for pattern in self.photographs:
            require(pattern[:1] not in ("", "/"), f"{pattern!r} must be a pattern relative to --data")


@dataclass(frozen=True, kw_only=True)
class SimulationConfig(RunConfig):
    method: str = "simulation"
    simulation: SimulationSettings = field(default_factory=SimulationSettings)

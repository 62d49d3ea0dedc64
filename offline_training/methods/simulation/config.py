"""The `simulation` section of a config."""

from dataclasses import dataclass, field

from offline_training.methods.config import RunConfig
from offline_training.methods.simulation.weather import CONDITIONS
from weather_i2i_ros.settings import require, require_one_of, require_within

_REMOVED_CONDITIONS = "night", "gentle_night", "bright_night"


def require_shares(key: str, shares: dict[str, float]) -> None:
    require(sum(shares.values()) > 0 and min(shares.values()) >= 0, f"{key} need shares of 0 or more, not all 0")


def require_relative(patterns: list[str]) -> None:
    for pattern in patterns:
        require(pattern[:1] not in ("", "/"), f"{pattern!r} must be a pattern relative to --data")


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
    """Asks for the same correction when the frame moves a little, and when something hides part of it."""
    teacher: str = ""
    """A Hugging Face or ONNX detector. It labels the photographs, and judges in `teacher_share` of the steps."""
    teacher_share: float = 0.15
    fast_teacher: str = ""
    """A second detector, which judges in the other steps."""
    teacher_weight: float = 0.1
    dense_teacher: str = ""
    """A timm network. At dusk, its features of the result are to match those of the clear scene."""
    dense_weight: float = 0.3

    def __post_init__(self) -> None:
        require_within(self, teacher_share=(0, 1), teacher_weight=(0, 1e4), dense_weight=(0, 1e4))
        require(bool(self.teacher or not self.fast_teacher), "fast_teacher needs teacher, which makes the labels")
        for name in self.conditions:
            require(
                name not in _REMOVED_CONDITIONS,
                f"the condition {name!r} was removed; use lit_night to brighten night, or unchanged_night to leave it",
            )
            require_one_of("condition", name, CONDITIONS)
        require_shares("conditions", self.conditions)
        require_relative(self.photographs)


@dataclass(frozen=True, kw_only=True)
class SimulationConfig(RunConfig):
    method: str = "simulation"
    simulation: SimulationSettings = field(default_factory=SimulationSettings)

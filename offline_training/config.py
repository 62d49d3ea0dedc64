"""What a training run is told: a preset or a YAML file, plus overrides."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from offline_training.data.weather import CONDITIONS
from offline_training.networks.field_generator import SIZE_STEP
from weather_i2i_ros.inference.model import Credit
from weather_i2i_ros.settings import build, override, read_yaml, require, suggestion

PRESETS = Path(__file__).parent / "presets"


@dataclass(frozen=True)
class Simulation:
    """Training on simulated weather over clear photographs."""

    photographs: list[str] = field(default_factory=lambda: ["**/*"])
    """Patterns under `--data`. The last tenth of what each one matches is kept for validation."""
    conditions: dict[str, float] = field(default_factory=lambda: dict.fromkeys(CONDITIONS, 1.0))
    """How often each is drawn."""
    edge_weight: float = 2.0
    gate_weight: float = 0.05

    def __post_init__(self) -> None:
        for name in self.conditions:
            require(name in CONDITIONS, f"unknown condition {name!r}; {suggestion(name, CONDITIONS)}")
        shares = self.conditions.values()
        require(sum(shares) > 0 and min(shares) >= 0, "conditions need shares of 0 or more, not all 0")
        for pattern in self.photographs:
            require(pattern[:1] not in ("", "/"), f"{pattern!r} must be a pattern relative to --data")


@dataclass(frozen=True)
class Config:
    name: str
    description: str = ""
    training_data: list[Credit] = field(default_factory=list)
    width: int = 256
    height: int = 160
    reach: float = 0.8
    """The most of its way to black or white that a pixel may go."""
    seed: int = 0
    steps: int = 10_000
    minutes: float | None = None
    """A budget that replaces `steps`."""
    batch_size: int = 12
    learning_rate: float = 1.5e-3
    average_decay: float = 0.998
    mixed_precision: bool = True
    validate_every: int = 500
    validation_size: int = 192
    simulation: Simulation = field(default_factory=Simulation)

    def __post_init__(self) -> None:
        for key in ("width", "height"):
            side = getattr(self, key)
            require(
                side % SIZE_STEP == 0 and 64 <= side <= 2048,
                f"{key} must be a multiple of {SIZE_STEP} from 64 to 2048, got {side}",
            )
        for key in ("steps", "minutes", "batch_size", "learning_rate", "validate_every", "validation_size"):
            value = getattr(self, key)
            require(value is None or value > 0, f"{key} must be above 0, got {value}")
        require(0 <= self.average_decay < 1, "average_decay must be at least 0 and below 1")
        require(0 < self.reach <= 1, "reach must be above 0 and at most 1")
        require(self.seed >= 0, "seed must be 0 or more")

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width


def load_config(name: str, assignments: Iterable[str] = ()) -> Config:
    presets = {path.stem: path for path in PRESETS.glob("*.yaml")}
    path = Path(name) if Path(name).is_file() else presets.get(name, Path(name))
    require(path.is_file(), f"{name!r} is neither a file nor a preset; {suggestion(name, presets)}")
    values = read_yaml(path)
    override(values, assignments)
    return build(Config, values)

"""The training loop's own settings."""

from dataclasses import dataclass

from weather_i2i_ros.settings import require


@dataclass(frozen=True, kw_only=True)
class LoopConfig:
    seed: int = 0
    steps: int = 10_000
    minutes: float | None = None
    """A budget that replaces `steps`."""
    learning_rate: float = 1.5e-3
    max_gradient: float = 0.5
    average_decay: float = 0.998
    mixed_precision: bool = True
    validate_every: int = 500

    def __post_init__(self) -> None:
        self._require_positive("steps", "minutes", "learning_rate", "max_gradient", "validate_every")
        require(0 <= self.average_decay < 1, "average_decay must be at least 0 and below 1")
        require(self.seed >= 0, "seed must be 0 or more")

    def _require_positive(self, *keys: str) -> None:
        for key in keys:
            value = getattr(self, key)
            require(value is None or value > 0, f"{key} must be above 0, got {value}")

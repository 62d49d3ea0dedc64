"""What counts as a fault, and when it is raised. The launch file reads this, so it imports little."""

from dataclasses import dataclass

from weather_i2i_ros.conditions import CONDITIONS, FOG, NIGHT
from weather_i2i_ros.settings import checked_number, require_one_of

MAX_SECONDS = 3600


@dataclass(frozen=True)
class Thresholds:
    soiled_share: float = 0.02
    """The lens is soiled when more than this share of the scene is hidden."""
    blocked_share: float = 0.9
    frozen_after: float = 0.5
    """Seconds for which a picture must repeat. With 0, none is frozen."""

    def __post_init__(self) -> None:
        checked_number(self.soiled_share, "soiled_share", 1)
        checked_number(self.blocked_share, "blocked_share", 1)
        checked_number(self.frozen_after, "frozen_after", MAX_SECONDS)


@dataclass(frozen=True)
class AlarmSettings:
    conditions: tuple[str, ...] = FOG, NIGHT
    """Those that warn."""
    debounce: float = 1.0
    """Seconds for which a fault must last to be raised, and be gone to be cleared."""

    def __post_init__(self) -> None:
        for condition in self.conditions:
            require_one_of("condition", condition, CONDITIONS)
        checked_number(self.debounce, "debounce", MAX_SECONDS)

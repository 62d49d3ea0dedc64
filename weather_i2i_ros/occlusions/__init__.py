"""Physical occlusions, written once for training and for streams. Only rendering needs PyTorch."""

from weather_i2i_ros.settings import checked_number, require_one_of

KINDS = "raindrops", "dirt", "fog", "composite"
MAX_SEVERITY = 5
DEFAULT_SEVERITY = 3.0


def require_kind(kind: str) -> None:
    require_one_of("kind", kind, KINDS)


def checked_severity(severity: object) -> float:
    return checked_number(severity, "severity", MAX_SEVERITY)

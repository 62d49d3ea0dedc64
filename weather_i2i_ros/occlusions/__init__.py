"""Physical occlusions, written once for training and for streams. Only rendering needs PyTorch."""

from pathlib import Path

from weather_i2i_ros.settings import checked_number, read_yaml, require, require_one_of

KINDS = "raindrops", "dirt", "fog", "composite"
MAX_SEVERITY = 5
DEFAULT_SEVERITY = 3.0


def require_kind(kind: str) -> None:
    require_one_of("kind", kind, KINDS)


def kind_in(file: Path) -> str:
    kind = read_yaml(file).get("kind", "")
    require(kind in KINDS, f"{file} needs a line `kind:` with one of {', '.join(KINDS)}")
    return str(kind)


def checked_severity(severity: object) -> float:
    return checked_number(severity, "severity", MAX_SEVERITY)

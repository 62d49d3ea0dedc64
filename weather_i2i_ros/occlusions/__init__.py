"""Physical occlusions, written once for training and for streams. Only rendering needs PyTorch."""

from pathlib import Path

from weather_i2i_ros.settings import checked_number, read_yaml, require, require_one_of

KINDS = "raindrops", "dirt", "fog", "composite", "rain", "snow", "glare"
WITH_DEPTH = "fog", "rain", "snow"
MAX_SEVERITY = 5
DEFAULT_SEVERITY = 3.0


def require_kind(kind: str) -> None:
    require_one_of("kind", kind, KINDS)


def kinds_of(stack: str) -> list[str]:
    """The kinds in a name such as `fog+raindrops`, or in its stream's name, `fog_raindrops`."""
    kinds = [kind.strip() for kind in stack.replace("_", "+").split("+")]
    for kind in kinds:
        require_kind(kind)
        require(kinds.count(kind) == 1, f"{kind} is stacked twice; for more of it, raise the severity")
    return kinds


def stream_name(stack: str) -> str:
    """A ROS name may not hold a plus."""
    return "_".join(kinds_of(stack))


def takes_depth(stream: str) -> bool:
    return any(kind in WITH_DEPTH for kind in stream.split("_"))


def kind_in(file: Path) -> str:
    kind = read_yaml(file).get("kind", "")
    require(kind in KINDS, f"{file} needs a line `kind:` with one of {', '.join(KINDS)}")
    return str(kind)


def checked_severity(severity: object) -> float:
    return checked_number(severity, "severity", MAX_SEVERITY)

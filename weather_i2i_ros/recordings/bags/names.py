"""Topic names that ROS 2 accepts. ROS 1 and other recorders allow more."""

import re

from weather_i2i_ros.errors import RecordingError


def legal_name(name: str) -> str:
    """`/camera/0/image-raw` gives `/camera/n0/image_raw`. An underscore before the digit would hide the topic."""
    parts = (re.sub(r"\W", "_", part, flags=re.ASCII) for part in name.split("/") if part)
    return "/" * name.startswith("/") + ("/".join("n" * part[0].isdigit() + part for part in parts) or "_")


class LegalNames:
    """Renames one bag's topics, and never lets two become one."""

    def __init__(self) -> None:
        self._originals: dict[str, str] = {}

    def of(self, name: str) -> str:
        legal = legal_name(name)
        if (other := self._originals.setdefault(legal, name)) != name:
            raise RecordingError(f"the topics {other!r} and {name!r} would both be {legal} in ROS 2; rename one")
        return legal

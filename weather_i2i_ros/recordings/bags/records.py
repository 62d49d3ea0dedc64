"""What every storage format is read into."""

from collections.abc import Callable
from typing import NamedTuple

MAX_RECORD_BYTES = 1 << 30


class Topic(NamedTuple):
    name: str
    msgtype: str
    qos: str = ""
    """The recorded profiles, as rosbag2's YAML of any version."""
    definition: str = ""
    definition_format: str = "ros2msg"
    type_hash: str = ""
    serialisation: str = "cdr"


class Record(NamedTuple):
    topic: Topic
    time_ns: int
    """When it was recorded."""
    data: bytes | memoryview


Report = Callable[[str], None]
"""Told what was lost. Readers yield each Topic before its first Record, and carry on where they can."""

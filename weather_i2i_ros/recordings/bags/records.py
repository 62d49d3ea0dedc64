"""What every storage format is read into."""

from collections.abc import Callable
from typing import NamedTuple

from mcap.records import Attachment, Metadata

MAX_RECORD_BYTES = 1 << 30
SKIMMED_BYTES = 512
"""How much of a raw image is read in skimming: enough for its header."""
ROSBAG2_METADATA, SERIALISED_METADATA = "rosbag2", "serialized_metadata"
"""The MCAP record in which rosbag2 describes the bag, and its key."""


class Topic(NamedTuple):
    name: str
    msgtype: str
    qos: str = ""
    """The recorded profiles, as rosbag2's YAML of any version."""
    definition: str = ""
    definition_format: str = "ros2msg"
    type_hash: str = ""
    serialisation: str = "cdr"
    schema: bytes = b""
    """An MCAP schema's bytes. It may be no ROS definition, but Protobuf's, say."""
    metadata: tuple[tuple[str, str], ...] = ()
    """An MCAP channel's."""


class Unread(NamedTuple):
    size: int
    read: Callable[[], bytes]
    """All of the message, or as much as is not damaged. Call it before taking the next record."""


class Record(NamedTuple):
    topic: Topic
    time_ns: int
    """When it was recorded."""
    data: bytes | memoryview
    publish_ns: int | None = None
    sequence: int = 0
    head: bytes = b""
    """For writing: bytes that come before `data`, so that an image's pixels need not be copied to join them."""
    unread: Unread | None = None
    """In skimming: `data` is only the start of the message."""

    @property
    def size(self) -> int:
        return self.unread.size if self.unread else len(self.head) + len(self.data)


class Compression(NamedTuple):
    """How the records that follow were packed."""

    codec: str


Extra = Attachment | Metadata
"""What an MCAP file holds beside its messages."""
Item = Topic | Record | Compression | Extra

Report = Callable[[str], None]
"""Told what was lost. Readers yield each Topic before its first Record, and carry on where they can."""

"""One MCAP file, chunked and indexed as rosbag2 and Foxglove expect."""

from pathlib import Path

from mcap.reader import SeekingReader
from mcap.records import Attachment
from mcap.writer import CompressionType, Writer

from weather_i2i_ros.recordings.bags.records import (
    MAX_RECORD_BYTES,
    ROSBAG2_METADATA,
    SERIALISED_METADATA,
    Extra,
    Record,
    Topic,
)


class McapWriter:
    def __init__(self, path: Path, compression: str, profile: str) -> None:
        self._file = path.open("wb")
        self._writer = Writer(self._file, compression=CompressionType[compression.upper() or "NONE"])
        self._writer.start(profile)
        self._schemas: dict[tuple[str, str, bytes], int] = {("", "", b""): 0}  # A channel may have none.

    def add(self, topic: Topic) -> int:
        data = topic.schema or topic.definition.encode()
        schema = topic.msgtype, topic.definition_format if data else "", data
        if schema not in self._schemas:
            self._schemas[schema] = self._writer.register_schema(*schema)
        metadata = dict(topic.metadata)
        for key, value in ("offered_qos_profiles", topic.qos), ("topic_type_hash", topic.type_hash):
            if value or key in metadata:
                metadata[key] = value
        return self._writer.register_channel(topic.name, topic.serialisation, self._schemas[schema], metadata)

    def write(self, channel: int, record: Record) -> None:
        published = record.time_ns if record.publish_ns is None else record.publish_ns
        self._writer.add_message(channel, record.time_ns, record.data, published, record.sequence)  # type: ignore[arg-type]

    def attach(self, extra: Extra) -> None:
        if isinstance(extra, Attachment):
            self._writer.add_attachment(extra.create_time, extra.log_time, extra.name, extra.media_type, extra.data)
        else:
            self._writer.add_metadata(extra.name, extra.metadata)

    def finish(self, version: int, metadata: str) -> None:
        self._writer.add_metadata(ROSBAG2_METADATA, {SERIALISED_METADATA: metadata})
        self._writer.finish()

    def close(self) -> None:
        self._file.close()


def stored_metadata(path: Path) -> str:
    """rosbag2's description of the bag, from inside a whole file."""
    with path.open("rb") as file:
        records = SeekingReader(file, record_size_limit=MAX_RECORD_BYTES).iter_metadata()
        found = [record.metadata.get(SERIALISED_METADATA, "") for record in records if record.name == ROSBAG2_METADATA]
    return found[-1] if found else ""

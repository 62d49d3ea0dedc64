"""One MCAP file, chunked and indexed as rosbag2 and Foxglove expect.

The `mcap` package lays out the records. Its own writer would copy each frame twice on the way to the file.
"""

import struct
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import lz4.frame
import zstandard
from mcap import records
from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from zlib_ng import zlib_ng

from weather_i2i_ros.recordings.bags.direct_file import DirectFile
from weather_i2i_ros.recordings.bags.mcap_file import CHUNK, FRAME, MAGIC, MESSAGE
from weather_i2i_ros.recordings.bags.records import (
    MAX_RECORD_BYTES,
    ROSBAG2_METADATA,
    SERIALISED_METADATA,
    Extra,
    Record,
    Topic,
)
from weather_i2i_ros.recordings.ownership import MARK
from weather_i2i_ros.threads import WORKERS

_CHUNK_BYTES = 1 << 20
_FOOTER = struct.Struct("<BQQQ")  # Opcode, length, and where the summary and its offsets start. Its CRC follows.
# Higher levels take twice as long, and gain little on a camera's frames.
_ZSTD = zstandard.ZstdCompressionParameters.from_level(1, threads=WORKERS, job_size=1 << 19)


def _laid_out(items: Iterable[records.McapRecord]) -> bytes:
    builder = RecordBuilder()
    for item in items:
        item.write(builder)
    return bytes(builder.end())


class McapWriter:
    def __init__(self, path: Path, compression: str, profile: str) -> None:
        self._file, self._compression = DirectFile(path), compression
        self._packers = {"zstd": zstandard.ZstdCompressor(compression_params=_ZSTD).compress, "lz4": lz4.frame.compress}
        self._file.write(MAGIC + _laid_out([records.Header(profile=profile, library=MARK)]))
        self._schemas: dict[tuple[str, str, bytes], int] = {("", "", b""): 0}  # A channel may have none.
        self._summary: defaultdict[Opcode, list[records.McapRecord]] = defaultdict(list)
        self._counts: Counter[int] = Counter()
        self._span = 1 << 63, 0
        # The chunk that is being filled: its buffers, their size, and each channel's log times and offsets.
        self._parts: list[bytes | memoryview] = []
        self._size = 0
        self._index: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)

    def add(self, topic: Topic) -> int:
        data = topic.schema or topic.definition.encode()
        name, encoding, _ = schema = topic.msgtype, topic.definition_format if data else "", data
        if schema not in self._schemas:
            number = self._schemas[schema] = len(self._schemas)
            self._declare(Opcode.SCHEMA, records.Schema(id=number, name=name, encoding=encoding, data=data))
        metadata = dict(topic.metadata)
        for key, value in ("offered_qos_profiles", topic.qos), ("topic_type_hash", topic.type_hash):
            if value or key in metadata:
                metadata[key] = value
        channel = records.Channel(
            id=len(self._summary[Opcode.CHANNEL]) + 1,
            topic=topic.name,
            message_encoding=topic.serialisation,
            metadata=metadata,
            schema_id=self._schemas[schema],
        )
        self._declare(Opcode.CHANNEL, channel)
        return channel.id

    def _declare(self, opcode: Opcode, record: records.McapRecord) -> None:
        self._summary[opcode].append(record)
        self._append(_laid_out([record]))

    def _append(self, *parts: bytes | memoryview) -> None:
        self._parts += parts
        self._size += sum(map(len, parts))

    def write(self, channel: int, record: Record) -> None:
        published = record.time_ns if record.publish_ns is None else record.publish_ns
        fields = MESSAGE.pack(channel, record.sequence, record.time_ns, published) + record.head
        self._index[channel].append((record.time_ns, self._size))
        # A small message may be a view of a large chunk of the source, which must not be kept for it.
        data = record.data if len(record.data) > _CHUNK_BYTES // 16 else bytes(record.data)
        self._append(FRAME.pack(Opcode.MESSAGE, len(fields) + len(data)) + fields, data)
        if self._size >= _CHUNK_BYTES:
            self._end_chunk()

    def _end_chunk(self) -> None:
        parts, crc, codec = self._parts, 0, self._compression.encode()
        for part in parts:
            crc = zlib_ng.crc32(part, crc)
        if codec:
            parts = [self._packers[self._compression](b"".join(parts))]
        times = [time for entries in self._index.values() for time, _ in entries]
        first, last, packed, start = min(times), max(times), sum(map(len, parts)), self._file.tell()
        fields = CHUNK.pack(first, last, self._size, crc, len(codec)) + codec + struct.pack("<Q", packed)
        self._file.writelines([FRAME.pack(Opcode.CHUNK, len(fields) + packed) + fields, *parts])
        end, offsets = self._file.tell(), {}
        for channel, entries in self._index.items():
            offsets[channel] = self._file.tell()
            self._file.write(_laid_out([records.MessageIndex(channel_id=channel, records=entries)]))
            self._counts[channel] += len(entries)
        index = records.ChunkIndex(
            chunk_start_offset=start,
            chunk_length=end - start,
            compression=self._compression,
            compressed_size=packed,
            uncompressed_size=self._size,
            message_start_time=first,
            message_end_time=last,
            message_index_offsets=offsets,
            message_index_length=self._file.tell() - end,
        )
        self._summary[Opcode.CHUNK_INDEX].append(index)
        self._span = min(self._span[0], first), max(self._span[1], last)
        self._parts, self._size, self._index = [], 0, defaultdict(list)

    def attach(self, extra: Extra) -> None:
        offset, length = self._file.tell(), self._file.write(_laid_out([extra]))
        if isinstance(extra, records.Metadata):
            self._summary[Opcode.METADATA_INDEX].append(records.MetadataIndex(offset, length, extra.name))
            return
        details = extra.log_time, extra.create_time, len(extra.data), extra.name, extra.media_type
        self._summary[Opcode.ATTACHMENT_INDEX].append(records.AttachmentIndex(offset, length, *details))

    def finish(self, version: int, metadata: str) -> None:
        if self._index:
            self._end_chunk()
        self._file.writelines(self._parts)  # Channels that no message has followed.
        self.attach(records.Metadata(name=ROSBAG2_METADATA, metadata={SERIALISED_METADATA: metadata}))
        self._file.write(_laid_out([records.DataEnd(data_section_crc=0)]))
        statistics = records.Statistics(
            message_count=self._counts.total(),
            message_start_time=min(self._span),
            message_end_time=self._span[1],
            channel_message_counts=self._counts,
            schema_count=len(self._summary[Opcode.SCHEMA]),
            channel_count=len(self._summary[Opcode.CHANNEL]),
            chunk_count=len(self._summary[Opcode.CHUNK_INDEX]),
            attachment_count=len(self._summary[Opcode.ATTACHMENT_INDEX]),
            metadata_count=len(self._summary[Opcode.METADATA_INDEX]),
        )
        self._summary[Opcode.STATISTICS].append(statistics)
        start, summary, groups = self._file.tell(), b"", []
        for opcode, items in sorted(self._summary.items()):
            if group := _laid_out(items):
                groups.append(records.SummaryOffset(opcode, start + len(summary), len(group)))
                summary += group
        summary += _laid_out(groups) + _FOOTER.pack(Opcode.FOOTER, 20, start, start + len(summary))
        self._file.writelines([summary, struct.pack("<I", zlib_ng.crc32(summary)), MAGIC])
        self._file.flush()

    def close(self) -> None:
        self._file.close()


def stored_metadata(path: Path) -> str:
    """rosbag2's description of the bag, from inside a whole file."""
    with path.open("rb") as file:
        found = SeekingReader(file, record_size_limit=MAX_RECORD_BYTES).iter_metadata()
        texts = [record.metadata.get(SERIALISED_METADATA, "") for record in found if record.name == ROSBAG2_METADATA]
    return texts[-1] if texts else ""

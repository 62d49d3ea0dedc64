"""One MCAP file. The `mcap` package parses its records; walking them here salvages a cut chunk."""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Attachment, Channel, Metadata, Schema
from zlib_ng import zlib_ng

from weather_i2i_ros.images.messages import IMAGE
from weather_i2i_ros.recordings.bags.records import (
    MAX_RECORD_BYTES,
    ROSBAG2_METADATA,
    SERIALISED_METADATA,
    SKIMMED_BYTES,
    Compression,
    Item,
    Record,
    Report,
    Topic,
    Unread,
)
from weather_i2i_ros.recordings.bags.unpack import DAMAGE, ZSTD_MAGIC, decompress, read_up_to, zstd_reader

MAGIC = b"\x89MCAP0\r\n"
FRAME = struct.Struct("<BQ")  # Opcode and length.
CHUNK = struct.Struct("<QQQII")  # Start, end, unpacked size, CRC and the codec name's length.
MESSAGE = struct.Struct("<HIQQ")  # Channel, sequence, log time and publish time.
MCAP_DAMAGE = (*DAMAGE, struct.error, McapError, OverflowError, MemoryError)


def read_mcap(path: Path, report: Report, skim: bool = False) -> Iterator[Item]:
    parser = _Parser(report)
    with path.open("rb") as file:
        if path.suffix.lower() == ".mcap":
            yield from parser.from_summary(file)
            file.seek(0)
        stream = file if path.suffix.lower() == ".mcap" else zstd_reader(file)
        try:
            if stream.read(len(MAGIC)) != MAGIC:
                raise ValueError("it does not start as an MCAP file")
            while True:
                opcode, length = FRAME.unpack(read_up_to(stream, FRAME.size))
                if opcode in (Opcode.DATA_END, Opcode.FOOTER):
                    break
                if skim and stream is file and opcode == Opcode.CHUNK and (found := parser.skim(file, length)):
                    yield from found
                    continue
                body = memoryview(read_up_to(stream, length))
                whole = opcode and len(body) == length
                if opcode == Opcode.CHUNK:
                    yield from parser.chunk(body, bool(whole))
                elif whole:
                    yield from parser.record(opcode, body)
                if not whole:
                    raise EOFError
        except (EOFError, struct.error):
            report("it is cut short")
        except MCAP_DAMAGE as error:
            report(f"the rest cannot be read: {error}")
    if parser.orphans:
        report(f"{parser.orphans} messages belong to a topic whose description was lost")


class _Parser:
    def __init__(self, report: Report) -> None:
        self._report = report
        self._schemas: dict[int, Schema] = {}
        self._topics: dict[int, Topic] = {}
        self._heard: set[int] = set()  # Channels that have had a message.
        self.orphans = 0

    def from_summary(self, file: Any) -> Iterator[Topic]:
        """A whole file lists its topics at the end too, which outlives a damaged first chunk."""
        summary = None
        with suppress(*MCAP_DAMAGE):
            summary = SeekingReader(file, record_size_limit=MAX_RECORD_BYTES).get_summary()
        if summary:
            self._schemas |= summary.schemas
            yield from map(self._topic, summary.channels.values())

    def skim(self, file: Any, length: int) -> list[Record]:
        """The messages of the chunk that starts here, with raw images unread, and the file moved past it.

        That leaves its checksum unchecked. So a chunk that is packed or cut, or that holds anything but further
        messages of known channels, gives nothing and is left to be read whole.
        """
        read, start = partial(os.pread, file.fileno()), file.tell()
        position, end, found = start + CHUNK.size + 8, start + length, []
        if not position < end <= min(os.fstat(file.fileno()).st_size, start + MAX_RECORD_BYTES):
            return []
        if CHUNK.unpack(read(CHUNK.size, start))[-1] or not self._has_images:
            return []
        while position + FRAME.size + MESSAGE.size <= end:
            head = read(FRAME.size + MESSAGE.size + SKIMMED_BYTES, position)
            (opcode, size), data = FRAME.unpack_from(head), head[FRAME.size + MESSAGE.size :]
            channel, sequence, time_ns, publish_ns = MESSAGE.unpack_from(head, FRAME.size)
            position, size = position + FRAME.size + size, size - MESSAGE.size
            if opcode != Opcode.MESSAGE or channel not in self._heard or size < 0 or position > end:
                return []
            topic, unread = self._topics[channel], Unread(size, partial(read, size, position - size))
            if topic.msgtype == IMAGE and size > SKIMMED_BYTES and not data.startswith(ZSTD_MAGIC):
                found.append(Record(topic, time_ns, data, publish_ns, sequence, unread=unread))
            else:
                whole = data[:size] if size <= len(data) else unread.read()
                found.append(Record(topic, time_ns, whole, publish_ns, sequence))
        if position != end:
            return []
        file.seek(end)
        return found

    @property
    def _has_images(self) -> bool:
        return any(self._topics[channel].msgtype == IMAGE for channel in self._heard)

    def chunk(self, body: memoryview, whole: bool) -> Iterator[Item]:
        start, end, size, crc, name_length = CHUNK.unpack_from(body)
        name_end = CHUNK.size + name_length
        try:
            codec = str(body[CHUNK.size : name_end], "ascii")
            data = memoryview(decompress(body[name_end + 8 :], codec, size))
            if codec in ("zstd", "lz4"):
                yield Compression(codec)
            if whole and (len(data) != size or crc not in (0, zlib_ng.crc32(data))):
                raise ValueError("its checksum is wrong")
            while len(data) >= FRAME.size:
                opcode, length = FRAME.unpack_from(data)
                if not opcode or len(data) < FRAME.size + length:
                    raise ValueError("a record runs past its end")
                yield from self.record(opcode, data[FRAME.size : FRAME.size + length])
                data = data[FRAME.size + length :]
        except MCAP_DAMAGE as error:
            if whole:
                self._report(f"the chunk from {start / 1e9:.3f} s to {end / 1e9:.3f} s is damaged: {error}")

    def record(self, opcode: int, body: memoryview) -> Iterator[Item]:
        if opcode == Opcode.MESSAGE:
            channel, sequence, time_ns, publish_ns = MESSAGE.unpack_from(body)
            if channel in self._topics:
                self._heard.add(channel)
                yield Record(self._topics[channel], time_ns, body[MESSAGE.size :], publish_ns, sequence)
            else:
                self.orphans += 1
        elif opcode == Opcode.SCHEMA:
            schema = Schema.read(ReadDataStream(io.BytesIO(body)))
            self._schemas[schema.id] = schema
        elif opcode == Opcode.CHANNEL:
            yield self._topic(Channel.read(ReadDataStream(io.BytesIO(body))))
        elif opcode in (Opcode.ATTACHMENT, Opcode.METADATA):
            yield from self._extra(opcode, body)

    def _extra(self, opcode: int, body: memoryview) -> Iterator[Item]:
        stream = ReadDataStream(io.BytesIO(body))
        try:
            if opcode == Opcode.METADATA:
                found = Metadata.read(stream)
                # rosbag2's description is of this file, and would be wrong in any other.
                stale = found.name == ROSBAG2_METADATA and found.metadata.pop(SERIALISED_METADATA, None) is not None
                yield from [found] if found.metadata or not stale else []
            else:
                yield Attachment.read(stream)
        except MCAP_DAMAGE as error:
            self._report(f"an attachment or metadata record is damaged: {error}")

    def _topic(self, channel: Channel) -> Topic:
        schema = self._schemas.get(channel.schema_id) or Schema(0, b"", "", "")
        text = schema.data.decode(errors="replace") if schema.encoding in ("ros2msg", "ros2idl") else ""
        self._topics[channel.id] = Topic(
            channel.topic,
            schema.name,
            channel.metadata.get("offered_qos_profiles", ""),
            text,
            schema.encoding,
            channel.metadata.get("topic_type_hash", ""),
            channel.message_encoding,
            schema.data,
            tuple(channel.metadata.items()),
        )
        return self._topics[channel.id]

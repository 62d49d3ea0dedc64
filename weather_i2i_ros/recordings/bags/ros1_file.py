"""One ROS 1 bag, with its messages converted to ROS 2's serialisation. It needs no index."""

import io
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rosbags.rosbag1.reader import Header, ReaderError, RecordType
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore
from rosbags.typesys.msg import normalize_msgtype

from weather_i2i_ros.images.messages import TYPES
from weather_i2i_ros.images.video_packets import FFMPEG_PACKET
from weather_i2i_ros.recordings.bags.qos import LATCHED
from weather_i2i_ros.recordings.bags.records import Record, Report, Topic
from weather_i2i_ros.recordings.bags.unpack import DAMAGE, decompress, read_up_to

_MAGIC = b"#ROSBAG V2.0\n"
_HEADER = "std_msgs/msg/Header"
_RENAMED = {"tf/msg/tfMessage": "tf2_msgs/msg/TFMessage"}
# After its header. The field that ROS 2 adds lies in padding, so as CDR the two are the same.
_ROS1_PACKET = ["uint32", "uint32", "string", "uint64", "uint8", ("SEQUENCE", "uint8", 0)]
_DAMAGE = (*DAMAGE, ReaderError, struct.error)


def read_ros1(path: Path, report: Report) -> Iterator[Topic | Record]:
    parser = _Parser(report)
    with path.open("rb") as file:
        try:
            if file.read(len(_MAGIC)) != _MAGIC:
                raise ValueError("it does not start as a ROS 1 bag of version 2.0")
            header, _ = _record(file)
            if header.get("encryptor"):
                raise ValueError("it is encrypted")
            yield from parser.records(file)
            if not 0 < header.get_uint64("index_pos") <= file.tell():
                raise EOFError
        except (EOFError, struct.error):
            report("it is cut short")
        except _DAMAGE as error:
            report(f"the rest cannot be read: {error}")
    if parser.unconverted:
        report(f"{parser.unconverted} messages do not match their type's definition, or have none")


def _block(stream: Any) -> tuple[bytes, bool]:
    """Bytes that follow their length, and whether they are all there."""
    (size,) = struct.unpack("<I", stream.read(4))
    data = read_up_to(stream, size)
    return data, len(data) == size


def _fields(block: bytes) -> Header:
    return Header.read(io.BytesIO(struct.pack("<I", len(block)) + block))


def _record(stream: Any) -> tuple[Header, bytes]:
    block, whole = _block(stream)
    if not whole or not block:
        raise EOFError
    header = _fields(block)
    data, whole = _block(stream)
    if not whole and header.get_uint8("op") != RecordType.CHUNK:
        raise EOFError
    return header, data


class _Parser:
    def __init__(self, report: Report) -> None:
        self._report = report
        self._connections: dict[int, tuple[Topic, Any, str]] = {}  # With its type store and ROS 1 type.
        self._stores: dict[tuple[str, str], Any] = {}
        self.unconverted = 0

    def records(self, stream: Any, in_chunk: bool = False) -> Iterator[Topic | Record]:
        # A chunk that was still open has a length of 0, and its records follow it directly.
        while stream.read(1):
            stream.seek(-1, io.SEEK_CUR)
            header, data = _record(stream)
            kind = header.get_uint8("op")
            if kind == RecordType.CHUNK and not in_chunk:
                try:
                    unpacked = decompress(data, header.get_string("compression"), header.get_uint32("size"))
                    yield from self.records(io.BytesIO(unpacked), in_chunk=True)
                    if len(unpacked) < header.get_uint32("size"):
                        raise EOFError
                except _DAMAGE as error:
                    self._report(f"a chunk is damaged: {str(error) or 'it is cut short'}")
            elif kind == RecordType.CONNECTION and header.get_uint32("conn") not in self._connections:
                yield from self._connect(header, _fields(data))
            elif kind == RecordType.MSGDATA:
                try:
                    topic, store, msgtype = self._connections[header.get_uint32("conn")]
                    yield Record(topic, header.get_time("time"), store.ros1_to_cdr(data, msgtype))
                except (KeyError, SerdeError):
                    self.unconverted += 1

    def _connect(self, header: Header, details: Header) -> Iterator[Topic]:
        name, msgtype = header.get_string("topic"), normalize_msgtype(details.get_string("type"))
        key = msgtype, details.get_string("message_definition")
        try:
            if key not in self._stores:
                self._stores[key] = store = get_typestore(Stores.EMPTY)
                store.register({**get_types_from_msg(key[1], msgtype), _HEADER: TYPES.fielddefs[_HEADER]})
            store, renamed = self._stores[key], _RENAMED.get(msgtype, msgtype)
            # ROS 2's own definition where the bytes are the same; field names may differ in case.
            same = renamed in TYPES.fielddefs and _layout(store, msgtype) == _layout(TYPES, renamed)
            same |= msgtype == FFMPEG_PACKET and _layout(store, msgtype)[1:] == _ROS1_PACKET
            source, written = (TYPES, renamed) if same else (store, msgtype)
            misleading = not same and msgtype in TYPES.fielddefs  # Under that name, ROS 2 would misread it.
            written_as = msgtype.replace("/", "_ros1/", 1) if misleading else written
            definition = source.generate_msgdef(written, ros_version=2)[0]
        except (TypesysError, KeyError, RecursionError) as error:
            self._report(f"the definition of {name}'s type cannot be read: {error!s:.100}")
            return
        qos = LATCHED if details.get("latching") == b"1" else ""
        topic = Topic(name if name.startswith("/") else f"/{name}", written_as, qos, definition)
        self._connections[header.get_uint32("conn")] = topic, store, msgtype
        yield topic


def _layout(store: Any, msgtype: str) -> list[Any]:
    def shape(field: Any) -> Any:
        kind, detail = field
        if kind.name == "NAME":
            return _layout(store, detail)
        if kind.name == "BASE":
            return {"byte": "uint8", "char": "uint8"}.get(detail[0], detail[0])
        return kind.name, shape(detail[0]), detail[1] if kind.name == "ARRAY" else 0

    return [shape(field) for _, field in store.fielddefs[msgtype][1]]

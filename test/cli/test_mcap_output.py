"""Read back with the `mcap` library's own readers."""

import io
import struct
import zlib

import pytest
import yaml
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.reader import NonSeekingReader, make_reader
from mcap.records import Chunk, MessageIndex
from mcap.stream_reader import get_chunk_data_stream
from mcap.writer import CompressionType, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from weather_i2i_ros.images import messages

from support import bags
from support.bags import cli


def write_source(path, fog, compression="NONE"):
    with path.open("wb") as file:
        writer = Writer(file, compression=CompressionType[compression])
        writer.start("ros2")
        definition = messages.TYPES.generate_msgdef(messages.IMAGE, ros_version=2)[0].encode()
        channels = [
            writer.register_channel(topic, encoding, writer.register_schema(*schema) if schema else 0, metadata)
            for topic, encoding, schema, metadata in (
                (bags.CAMERA, "cdr", (messages.IMAGE, "ros2msg", definition), {"serial": "7"}),
                ("/radar", "cdr", ("vendor/msg/Scan", "ros2msg", b"uint8 gain # \xb5V"), {}),
                ("lidar-top", "protobuf", ("vendor.Cloud", "protobuf", b"\x0a\xff\x00"), {}),
                ("/notes", "json", None, {}),
                ("/silent", "cdr", ("vendor/msg/Idle", "ros2idl", b"module vendor {};"), {}),
            )
        ]
        writer.add_attachment(1, 2, "calibration.yaml", "text/yaml", b"k: 1")
        writer.add_metadata("vehicle", {"plate": "M-1"})
        writer.add_metadata("rosbag2", {"serialized_metadata": "message_count: 12"})
        for n in range(5):
            image = bytes(messages.serialise(bags.frame_entry(n, fog)[2]))
            for channel, data in zip(channels, (image, b"\0\1\0\0\7", b"\x08\x01", b"{}"), strict=False):
                writer.add_message(channel, bags.at(n), data, bags.at(n) - 5, n + 40)
        writer.finish()
    return path


def assert_indexes_hold(data, summary):
    """The Python readers use neither the message indexes nor the summary's CRC. rosbag2 and Foxglove do."""
    start, _, crc = struct.unpack("<QQI", data[-28:-8])
    assert crc == zlib.crc32(data[start:-12])
    for index in summary.chunk_indexes:
        stream, size = get_chunk_data_stream(Chunk.read(stream_at(data, index.chunk_start_offset)))
        inside = stream.read(size)
        assert min(index.message_index_offsets.values()) == index.chunk_start_offset + index.chunk_length
        for channel, position in index.message_index_offsets.items():
            for time, offset in MessageIndex.read(stream_at(data, position)).records:
                opcode, _, found, _, logged = struct.unpack_from("<BQHIQ", inside, offset)
                assert (opcode, found, logged) == (Opcode.MESSAGE, channel, time)


def stream_at(data, record_offset):
    return ReadDataStream(io.BytesIO(data[record_offset + 9 :]))


def contents(path):
    with path.open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        summary = reader.get_summary()
        schemas = {number: (s.name, s.encoding, s.data) for number, s in summary.schemas.items()}
        channels = {
            c.topic: (c.message_encoding, c.metadata, schemas.get(c.schema_id)) for c in summary.channels.values()
        }
        records = [(c.topic, m.log_time, m.publish_time, m.sequence, m.data) for _, c, m in reader.iter_messages()]
        metadata = [(record.name, record.metadata) for record in reader.iter_metadata()]
        codecs = {chunk.compression for chunk in summary.chunk_indexes}
        attachments = list(reader.iter_attachments())
        assert summary.statistics.message_count == len(records)
        assert (summary.statistics.message_start_time, summary.statistics.message_end_time) == (
            records[0][1],
            records[-1][1],
        )
        assert_indexes_hold(path.read_bytes(), summary)
        file.seek(0)
        assert len(list(NonSeekingReader(file, validate_crcs=True).iter_messages())) == len(records)
    return {
        "channels": channels,
        "records": records,
        "metadata": metadata,
        "attachments": attachments,
        "codecs": codecs,
    }


@pytest.mark.parametrize(
    ("compression", "out", "file"),
    [("NONE", "out", "out/out_0.mcap"), *((c, "o.mcap", "o.mcap") for c in ("ZSTD", "LZ4"))],
)
def test_mcap_comes_out_as_it_went_in(tmp_path, fog, compression, out, file):
    assert cli("translate", write_source(tmp_path / "in.mcap", fog, compression), tmp_path / out) == 0
    before, after = contents(tmp_path / "in.mcap"), contents(tmp_path / file)
    assert [record for record in after["records"] if "/sunny/" not in record[0]] == before["records"]
    assert {topic: after["channels"][topic] for topic in before["channels"]} == before["channels"]
    assert (after["attachments"], after["codecs"]) == (before["attachments"], before["codecs"])
    vehicle, (name, own) = after["metadata"]
    assert (vehicle, name) == (before["metadata"][0], "rosbag2")
    assert yaml.safe_load(own["serialized_metadata"])["message_count"] == len(after["records"]) == 35
    for topic, *_, data in (record for record in after["records"] if "/sunny/" in record[0]):
        msgtype, _, definition = after["channels"][topic][2]
        (store := get_typestore(Stores.EMPTY)).register(get_types_from_msg(definition.decode(), msgtype))
        assert store.deserialize_cdr(data, msgtype).header.frame_id == "lens"


def test_the_storage_can_be_chosen_and_what_it_loses_is_said(tmp_path, fog, capsys):
    assert cli("translate", write_source(tmp_path / "in.mcap", fog), tmp_path / "a", "--storage", "sqlite3") == 0
    printed = capsys.readouterr().err
    assert all(text in printed for text in ("1 MCAP attachment", "1 MCAP metadata", "schemas of lidar-top"))
    source = bags.write_ros2(tmp_path / "db", [bags.frame_entry(0, fog)])
    metadata = yaml.safe_load((source / "metadata.yaml").read_text())
    metadata["rosbag2_bagfile_information"]["custom_data"] = {"driver": "A"}
    (source / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    assert cli("occlude", source, tmp_path / "b", "--kind", "dirt", "--storage", "mcap") == 0
    assert [file.name for file in tmp_path.glob("[ab]/*_0.*") if file.suffix == ".mcap"] == ["b_0.mcap"]
    assert len(bags.on(tmp_path / "b", "/cam/dirt/image")) == 1
    assert "driver: A" in (tmp_path / "b/metadata.yaml").read_text()
    assert cli("translate", source, tmp_path / "c.mcap", "--storage", "sqlite3") == 1
    assert "sqlite3, which is a folder" in capsys.readouterr().err


def test_only_an_mcap_file_of_this_programs_is_overwritten(tmp_path, fog):
    source, theirs = (write_source(tmp_path / name, fog) for name in ("in.mcap", "theirs.mcap"))
    (junk := tmp_path / "junk.mcap").write_bytes(b"junk")
    for out in (theirs, junk, source):
        before = out.read_bytes()
        assert cli("translate", source, out, "--overwrite") == 1
        assert out.read_bytes() == before
    assert [cli("translate", source, tmp_path / "o.mcap", *more) for more in ([], [], ["--overwrite"])] == [0, 1, 0]

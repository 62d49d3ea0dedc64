import bz2
import os
import shutil
import sqlite3
import struct
import tracemalloc
from contextlib import closing
from itertools import pairwise

import lz4.frame
import numpy as np
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from weather_i2i_ros.recordings.bags import unpack
from weather_i2i_ros.recordings.bags.bag import Bag
from weather_i2i_ros.recordings.bags.direct_file import DirectFile
from weather_i2i_ros.recordings.bags.names import legal_name
from weather_i2i_ros.recordings.bags.records import Record, Topic
from weather_i2i_ros.recordings.bags.summary import summarise
from weather_i2i_ros.recordings.bags.writer import BagFormat, write_bag

from support import bags

NOISE = np.random.default_rng(0).integers(256, size=(40, 48, 64, 3), dtype=np.uint8)
ENTRIES = [e for n, rgb in enumerate(NOISE) for e in (bags.info_entry(n, (48, 64)), bags.frame_entry(n, rgb))]
EXPECTED = bags.serialised(ENTRIES)
WRITERS = {
    "sqlite3": lambda folder: bags.write_ros2(folder / "b", ENTRIES),
    "sqlite3, zstd by file": lambda folder: bags.write_ros2(folder / "b", ENTRIES, compression="file"),
    "sqlite3, zstd by message": lambda folder: bags.write_ros2(folder / "b", ENTRIES, compression="message"),
    "mcap": lambda folder: bags.write_ros2(folder / "b", ENTRIES, "mcap"),
    "mcap, zstd by file": lambda folder: bags.write_ros2(folder / "b", ENTRIES, "mcap", "file"),
    "mcap, zstd chunks": lambda folder: bags.write_mcap(folder / "b.mcap", ENTRIES, "ZSTD", 30_000),
    "mcap, plain chunks": lambda folder: bags.write_mcap(folder / "b.mcap", ENTRIES, "NONE", 30_000),
    "mcap, one lz4 chunk": lambda folder: bags.write_mcap(folder / "b.mcap", ENTRIES, "LZ4"),
    "ros1": lambda folder: bags.write_ros1(folder / "b.bag", ENTRIES),
    "ros1, bz2": lambda folder: bags.write_ros1(folder / "b.bag", ENTRIES, "BZ2"),
    "ros1, lz4": lambda folder: bags.write_ros1(folder / "b.bag", ENTRIES, "LZ4"),
}


def read(path):
    bag = Bag(path)
    return [(r.topic.name, r.time_ns, bytes(r.data)) for r in bag.records()], bag.losses


@pytest.fixture(scope="module", params=WRITERS)
def whole(request, tmp_path_factory):
    return WRITERS[request.param](tmp_path_factory.mktemp("bag"))


def test_every_container_gives_the_same_messages_and_is_left_untouched(whole):
    before = {path: path.stat().st_mtime_ns for path in whole.parent.rglob("*")}
    assert read(whole) == (EXPECTED, [])
    assert {path: path.stat().st_mtime_ns for path in whole.parent.rglob("*")} == before


@given(share=st.floats(0, 0.95))
def test_a_cut_file_gives_only_whole_messages_and_says_so(whole, tmp_path, share):
    (source,) = Bag(whole).files
    (cut := tmp_path / source.name).write_bytes(source.read_bytes()[: int(share * source.stat().st_size)])
    records, losses = read(cut)
    assert records == [record for record in EXPECTED if record in records]
    assert losses
    assert len(records) >= (share - 0.4) * len(EXPECTED)  # A zstd block is a third of these small files.


@given(place=st.floats(0, 0.999), junk=st.binary(min_size=1, max_size=12))
def test_damage_anywhere_never_raises(whole, tmp_path, place, junk):
    (source,) = Bag(whole).files
    data = bytearray(source.read_bytes())
    start = int(place**3 * len(data))  # Mostly near the front, where the structure is.
    data[start : start + len(junk)] = junk
    (tmp_path / source.name).write_bytes(data)
    assert len(read(tmp_path / source.name)[0]) <= len(EXPECTED)
    summarise(Bag(tmp_path / source.name).records(skim=True))


def test_a_damaged_chunk_costs_only_itself(tmp_path):
    file = bags.write_mcap(tmp_path / "b.mcap", ENTRIES, "NONE", 30_000)
    with file.open("r+b") as stream:
        stream.seek(5000)
        stream.write(b"damage")
    records, losses = read(file)
    assert records == EXPECTED[8:]
    assert "checksum" in losses[0]


@pytest.mark.parametrize("pattern", ["drive_{}.mcap", "{}_drive.mcap"])
def test_splits_are_read_by_number_without_metadata(tmp_path, pattern):
    for number in range(12):
        bags.write_mcap(tmp_path / pattern.format(number), ENTRIES[7 * number : 7 * number + 7])
    assert read(tmp_path) == (EXPECTED, [])


@pytest.mark.parametrize("form", [BagFormat(), BagFormat("mcap"), BagFormat("mcap", "zstd")])
def test_messages_of_any_size_are_written_as_rosbags_reads_them(tmp_path, form):
    rng = np.random.default_rng(0)
    sizes = [0, *(int(2**power) for power in rng.uniform(0, 21, 40))]
    written = [(f"/t{n % 3}", n + 1, b"\0\1\0\0" + rng.bytes(size)) for n, size in enumerate(sizes)]
    with write_bag(tmp_path / "b", form) as writer:
        for name, time, data in written:
            writer.write(Record(Topic(name, "std_msgs/msg/String"), time, data[time % 4 :], head=data[: time % 4]))
    assert bags.read_back(tmp_path / "b") == written
    assert read(tmp_path / "b") == (written, [])


@pytest.mark.parametrize("size", [0, 4096, 4 << 20, (9 << 20) + 5])
def test_a_direct_file_holds_what_was_written_however_that_was_cut_up(tmp_path, size):
    rng = np.random.default_rng(size)
    data, cuts = rng.bytes(size), sorted(rng.integers(0, size + 1, 6))
    with closing(DirectFile(tmp_path / "file")) as file:
        file.writelines(memoryview(data)[start:end] for start, end in pairwise([0, *cuts, size]))
        assert file.tell() == size
        file.flush()
    assert (tmp_path / "file").read_bytes() == data


def test_skimming_gives_the_same_summary(whole, tmp_path):
    def facts(path, skim):
        summary = summarise(Bag(path).records(skim), times=True, bit_depth=0)
        return [(c.frames, c.size_bytes, c.pixels, c.formats, c.times, c.frame_id) for c in summary.cameras.values()]

    changing = [bags.frame_entry(n, rgb[: 20 + n // 10]) for n, rgb in enumerate(NOISE)]
    changing[15][2].header.frame_id = changing[-1][2].header.frame_id = "a longer name"
    others = (
        bags.write_ros2(tmp_path / "changing", changing),
        bags.write_mcap(tmp_path / "c.mcap", changing, "NONE", 9000),
    )
    for path in (whole, *others):
        assert facts(path, skim=True) == facts(path, skim=False)
    assert all(any(record.unread for record in Bag(path).records(skim=True)) for path in others)


UNREADABLE = ["metadata.yaml: it cannot be read, so a missing split would go unnoticed"]


@pytest.mark.parametrize(
    ("edit", "losses"),
    [
        (lambda text: text.replace("sqlite3", "''"), []),
        (lambda text: text[:90], UNREADABLE),
        (lambda _: "", UNREADABLE),
        (lambda text: text.replace("  ", "\t"), UNREADABLE),
    ],
)
def test_metadata_with_no_storage_id_or_cut_short(tmp_path, edit, losses):
    metadata = bags.write_ros2(tmp_path / "b", ENTRIES) / "metadata.yaml"
    metadata.write_text(edit(metadata.read_text()))
    assert read(metadata) == (EXPECTED, losses)


def test_messages_still_in_the_write_ahead_log(tmp_path):
    database = sqlite3.connect(bags.write_ros2(tmp_path / "live", ENTRIES) / "live.db3")
    database.executescript("PRAGMA journal_mode = WAL; INSERT INTO messages VALUES (NULL, 1, 5, x'00010000')")
    shutil.copytree(tmp_path / "live", tmp_path / "crashed")
    assert len(read(tmp_path / "crashed")[0]) == len(EXPECTED) + 1


@pytest.mark.parametrize("name", ["db3", "db3_zstd", "mcap", "mcap_zstd"])
def test_real_bags_agree_with_rosbags(data, name):
    records, losses = read(data / f"bags/ros2_no_images_{name}")
    assert sorted(records) == sorted(bags.read_back(data / f"bags/ros2_no_images_{name}"))
    assert not losses


def test_a_missing_and_a_cut_split_are_both_reported(data, tmp_path):
    folder = shutil.copytree(data / "bags/ros2_no_images_db3", tmp_path / "b", copy_function=shutil.copyfile)
    folder.chmod(0o755)
    (folder / "part_1.db3").unlink()
    os.truncate(folder / "part_4.db3", 40_000)
    records, (missing, cut, total) = read(folder)
    assert (missing, cut[:27]) == ("part_1.db3: it is missing", "part_4.db3: it is cut short")
    assert total == f"{6074 - len(records):,} of the 6,074 messages in metadata.yaml are lost"


PACKERS = {"zstd": zstandard.ZstdCompressor(write_content_size=False).compress, "lz4": lz4.frame.compress}
PACKERS["bz2"] = bz2.compress


def one_mcap_chunk(folder, codec, data, size):
    body = struct.pack("<QQQII", 0, 0, size, 0, len(codec)) + codec.encode() + struct.pack("<Q", len(data)) + data
    (folder / "a.mcap").write_bytes(b"\x89MCAP0\r\n" + struct.pack("<BQ", 6, len(body)) + body)
    return folder / "a.mcap"


def one_ros1_chunk(folder, codec, data, size):
    def block(content):
        return struct.pack("<I", len(content)) + content

    opening = block(block(b"op=\x03") + block(b"index_pos=" + bytes(8))) + block(b"")
    fields = b"op=\x05", b"compression=" + codec.encode(), b"size=" + struct.pack("<I", size)
    (folder / "a.bag").write_bytes(b"#ROSBAG V2.0\n" + opening + block(b"".join(map(block, fields))) + block(data))
    return folder / "a.bag"


def peak_and_losses(path):
    tracemalloc.start()
    records, losses = read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert not records
    return peak, losses[0]


@pytest.mark.parametrize(("size", "cause"), [(2**32 - 1, "over the limit"), (1000, "more than its declared 1,000")])
@pytest.mark.parametrize(
    ("make", "codec"),
    [(one_mcap_chunk, "zstd"), (one_mcap_chunk, "lz4"), (one_ros1_chunk, "lz4"), (one_ros1_chunk, "bz2")],
)
def test_a_small_chunk_that_stands_for_a_huge_one_is_refused_unpacked(tmp_path, monkeypatch, make, codec, size, cause):
    monkeypatch.setattr(unpack, "_PIECE", 1 << 16)
    peak, loss = peak_and_losses(make(tmp_path, codec, PACKERS[codec](bytes(16 << 20)), size))
    assert cause in loss
    assert peak < 6 << 20


def test_a_message_that_declares_no_size_is_measured_before_it_is_kept(tmp_path):
    with sqlite3.connect(bags.write_ros2(tmp_path / "b", ENTRIES[:1]) / "b.db3") as database:
        database.execute("UPDATE messages SET data = ?", (PACKERS["zstd"](bytes(16 << 20)) * 256,))
    peak, loss = peak_and_losses(tmp_path / "b")
    assert "more than the limit" in loss
    assert peak < 128 << 20


@pytest.mark.parametrize("codec", PACKERS)
def test_a_large_record_within_the_limit_is_whole(monkeypatch, codec):
    monkeypatch.setattr(unpack, "_PIECE", 1000)
    monkeypatch.setattr(unpack, "_TRUSTED_BYTES", 5000)
    assert unpack.decompress(PACKERS[codec](NOISE.tobytes()), codec, NOISE.size) == NOISE.tobytes()


@given(name=st.text("/a0_-é ~{", max_size=8))
def test_ros_2_accepts_every_legal_name_and_its_own_are_kept(name):
    validation = pytest.importorskip("rclpy.validate_full_topic_name")
    assert validation.validate_full_topic_name(legal_name(f"/{name}"))
    try:
        validation.validate_full_topic_name(f"/{name}")
    except validation.InvalidTopicNameException:
        return
    assert legal_name(f"/{name}") == f"/{name}"


@pytest.mark.parametrize("storage", ["sqlite3", "mcap"])
def test_a_suffix_may_be_in_capitals(tmp_path, storage):
    (file,) = bags.write_ros2(tmp_path / "b", ENTRIES, storage).glob("b.*")
    assert read(file.rename(tmp_path / file.name.upper())) == (EXPECTED, [])

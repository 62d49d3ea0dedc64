import os
import shutil
import sqlite3

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from weather_i2i_ros.recordings.bags.bag import Bag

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


@pytest.mark.parametrize("edit", [lambda text: text.replace("sqlite3", "''"), lambda text: text[:90], lambda _: ""])
def test_metadata_with_no_storage_id_or_cut_short(tmp_path, edit):
    metadata = bags.write_ros2(tmp_path / "b", ENTRIES) / "metadata.yaml"
    metadata.write_text(edit(metadata.read_text()))
    assert read(metadata) == (EXPECTED, [])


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

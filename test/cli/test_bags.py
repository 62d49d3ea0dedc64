import io
import os
import shutil
import sqlite3
import sys
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from rosbags.highlevel import AnyReader

from weather_i2i_ros.images import messages

from support import bags
from support.bags import cli, rgb
from support.pictures import compressed_message, difference, packed, raw_message


@pytest.fixture
def entries(drive):
    frames = [bags.frame_entry(n, drive.frame(n / 10, fog=1).pixels) for n in range(5)]
    return [*frames[:2], bags.info_entry(1.5, (180, 320)), *frames[2:]]


@pytest.mark.parametrize("storage", ["sqlite3", "mcap", "ros1"])
def test_the_bag_keeps_every_message_and_gains_the_nodes_topics(tmp_path, entries, translator, storage):
    source = (
        bags.write_ros1(tmp_path / "in.bag", entries)
        if storage == "ros1"
        else bags.write_ros2(tmp_path / "in", entries, storage)
    )
    assert cli("translate", source, tmp_path / "out") == 0
    written = bags.read_back(tmp_path / "out")
    assert [entry for entry in written if "/sunny/" not in entry[0]] == bags.serialised(entries)

    stream, frames = translator.stream(), [m for topic, _, m in entries if topic == bags.CAMERA]
    infos = bags.on(tmp_path / "out", "/cam/sunny/camera_info", messages.CAMERA_INFO)
    for frame, result, info in zip(frames, bags.on(tmp_path / "out", "/cam/sunny/image"), infos, strict=True):
        assert result.header == info.header == frame.header
        assert np.array_equal(rgb(result), stream(rgb(frame), messages.stamp_ns(frame) / 1e9))
        assert info.k[0] == 250
    assert cli("translate", source, tmp_path / "again") == 0
    assert bags.read_back(tmp_path / "again") == written


def test_compressed_cameras_stay_compressed(tmp_path, translator, fog, day):
    jpegs = [
        compressed_message(packed(frame[..., ::-1], ".jpg"), stamp=n * 5 * 10**9) for n, frame in enumerate((fog, day))
    ]
    source = bags.write_ros2(tmp_path / "in", [("/cam/image_raw/compressed", n, m) for n, m in enumerate(jpegs)])
    assert cli("translate", source, tmp_path / "out") == 0
    foggy, sunny = bags.on(tmp_path / "out", "/cam/sunny/image/compressed", messages.COMPRESSED_IMAGE)
    assert foggy.format == "bgr8; jpeg compressed bgr8"
    assert difference(rgb(foggy), translator(rgb(jpegs[0]))).mean() < 2
    assert bytes(sunny.data) == bytes(jpegs[1].data)


def test_vendor_topics_and_version_9_profiles_come_out_as_humble_reads_them(tmp_path, entries):
    profile = (
        "- {history: keep_last, depth: 1, reliability: reliable, durability: transient_local, liveliness: automatic,"
        " deadline: &never {sec: 0, nsec: 0}, lifespan: *never, liveliness_lease_duration: *never,"
        " avoid_ros_namespace_conventions: false}"
    )
    with sqlite3.connect(bags.write_ros2(tmp_path / "in", entries) / "in.db3") as database:
        database.execute("INSERT INTO topics VALUES (9, '/radar', 'vendor/msg/Scan', 'cdr', ?, '')", (profile,))
        database.execute("INSERT INTO topics VALUES (10, '/silent', 'std_msgs/msg/Empty', 'cdr', '', '')")
        database.execute("INSERT INTO messages VALUES (NULL, 9, ?, x'00010000ff')", (bags.at(1),))
        database.execute("DROP TABLE message_definitions")
    assert cli("translate", tmp_path / "in", tmp_path / "out") == 0
    assert ("/radar", bags.at(1), bytes.fromhex("00010000ff")) in bags.read_back(tmp_path / "out")
    metadata = yaml.safe_load((tmp_path / "out/metadata.yaml").read_text())["rosbag2_bagfile_information"]
    assert (metadata["version"], metadata["storage_identifier"]) == (8, "sqlite3")
    topics = {t["topic_metadata"]["name"]: t["topic_metadata"] for t in metadata["topics_with_message_count"]}
    assert yaml.safe_load(topics["/radar"]["offered_qos_profiles"])[0]["durability"] == 1
    assert "/silent" in topics


def test_a_broken_frame_and_a_cut_end_cost_only_themselves(tmp_path, entries, capsys):
    entries[1] = (bags.CAMERA, bags.at(1), raw_message(bytes(9), "rgb8", 180, 320, 960))
    source = bags.write_mcap(tmp_path / "in.mcap", entries, "NONE")
    os.truncate(source, source.stat().st_size - 50_000)
    assert cli("translate", source, tmp_path / "out") == 0
    printed = capsys.readouterr()
    assert "wrote 3 frames" in printed.out
    assert "skipped 1" in printed.out
    assert "in.mcap: it is cut short" in printed.err
    statuses = bags.on(tmp_path / "out", "/cam/sunny/status", messages.DIAGNOSTICS)
    assert [status.status[0].level for status in statuses] == [0, 2, 0, 0]


def test_refusals_leave_no_output(tmp_path, entries, capsys, monkeypatch):
    def refused(cause, *words):
        assert cli("translate", *words) == 1
        assert cause in capsys.readouterr().err
        assert not (tmp_path / "new").exists()

    source, new = bags.write_ros2(tmp_path / "in", entries), tmp_path / "new"
    depth = bags.write_ros2(tmp_path / "depth", [("/d/image", 1, raw_message(bytes(8), "16UC1", 2, 2, 4))])
    refused("'16UC1' is depth", depth, new)
    refused("did you mean '/cam/image_raw'", source, new, "--camera", "/cam/image")
    refused("overlaps", source, source / "inside")
    assert cli("translate", source, tmp_path / "out") == 0
    refused("--overwrite", source, tmp_path / "out")
    refused("already has /cam/sunny/image", tmp_path / "out", new)
    assert cli("translate", source, tmp_path / "out", "--overwrite") == 0
    (tmp_path / "out/notes.txt").write_text("mine")
    refused("notes.txt", source, tmp_path / "out", "--overwrite")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1_200_000))
    refused("needs about 2 MB", source, new)


def test_memory_does_not_grow_with_the_bag(tmp_path, fog):
    peaks = []
    for count in (30, 30, 300):  # The first run pays for imports.
        source = bags.write_ros2(tmp_path / f"in{len(peaks)}", (bags.frame_entry(n, fog) for n in range(count)))
        tracemalloc.start()
        assert cli("translate", source, tmp_path / f"out{len(peaks)}") == 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.1 * peaks[1]


def test_inspect(tmp_path, fog, capsys):
    frames = [bags.frame_entry(n, fog[:8, :8], "/cam\x1b[2J/image") for n in range(100) if not 40 <= n < 55]
    fixes = [bags.fix_entry(bags.at(10 * n), *bags.degrees(10 * n, 0)) for n in range(10)]
    fixes[4] = bags.fix_entry(bags.at(40), 0, 0)
    assert cli("inspect", bags.write_ros2(tmp_path / "in", frames + fixes)) == 0
    printed = capsys.readouterr().out
    for text in (r"/cam\x1b[2J/image: 85 frame(s)", "rgb8 8×8", "1 gap(s), the longest 1.60 s at 3.9 s"):
        assert text in printed
    for text in ("9 of 10 positions usable", "1 Hz, 90 m driven", "1 rejected: at (0, 0)"):
        assert text in printed


@pytest.mark.parametrize(
    ("name", "frames"), [("ros1_robot/raw.bag", 3), ("ros1_robot/compressed.bag", 3), ("ros2_images_db3", 3)]
)
def test_real_bags(data, tmp_path, name, frames):
    assert cli("translate", data / "bags" / name, tmp_path / "out") == 0
    with AnyReader([tmp_path / "out"]) as reader:
        found = [reader.deserialize(raw, c.msgtype) for c, _, raw in reader.messages() if "sunny/image" in c.topic]
    assert len(found) == frames


@pytest.mark.parametrize("name", ["ros1_robot/compressedDepth.bag", "ros2_no_images_mcap_zstd"])
def test_real_bags_with_no_camera_fail(data, tmp_path, name, capsys):
    assert cli("translate", data / "bags" / name, tmp_path / "out") == 1
    assert "no camera that can be read" in capsys.readouterr().err


def test_ros_1_names_become_legal_and_never_merge(tmp_path, fog, capsys):
    entries = [bags.frame_entry(0, fog, "/camera/0/image_raw"), bags.fix_entry(bags.at(0), 48, 11, topic="/gps-a/fix")]
    source = bags.write_ros1(tmp_path / "a.bag", entries)
    assert cli("translate", source, tmp_path / "out", "--camera", "/camera/0/image_raw") == 0
    assert "renamed /camera/0/image_raw to /camera/n0/image_raw" in capsys.readouterr().err
    below = "image_raw", "sunny/image", "sunny/camera_info", "sunny/status"
    assert {entry[0] for entry in bags.read_back(tmp_path / "out")} == {
        "/gps_a/fix",
        *(f"/camera/n0/{n}" for n in below),
    }
    source = bags.write_ros1(tmp_path / "b.bag", [*entries, bags.fix_entry(bags.at(1), 48, 11, topic="/gps_a/fix")])
    assert cli("translate", source, tmp_path / "merged") == 1
    assert "would both be /gps_a/fix" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["out.db3", "out.bag", "out.mp4", "out.png", "out/metadata.yaml"])
def test_a_bag_is_not_written_under_a_files_name(tmp_path, entries, capsys, name):
    assert cli("translate", bags.write_mcap(tmp_path / "in.mcap", entries), tmp_path / name) == 1
    assert "is named as a file" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["in.mcap"]


def test_a_bag_folder_keeps_a_name_that_looks_like_a_files(tmp_path, entries):
    assert cli("translate", bags.write_ros2(tmp_path / "drive.bag", entries), tmp_path / "out/drive.bag") == 0


def test_images_beside_a_bag_are_named(tmp_path, entries, capsys):
    source = bags.write_mcap(tmp_path / "in/DRIVE.MCAP", entries).parent
    (source / "0.png").touch()
    assert cli("translate", source, tmp_path / "out") == 0
    assert "beside the bag's, such as 0.png" in capsys.readouterr().err


def test_a_name_that_the_locale_cannot_spell_is_printed_escaped(tmp_path, entries, monkeypatch):
    monkeypatch.setattr(sys, "stdout", stdout := io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    assert cli("inspect", bags.write_mcap(tmp_path / "süd.mcap", entries)) == 0
    assert b"s\\xfcd.mcap" in stdout.buffer.getvalue()


def test_a_cut_sqlite_bag_keeps_its_whole_frames_and_says_so(tmp_path, entries, capsys):
    (file,) = bags.write_ros2(tmp_path / "in", entries).glob("*.db3")
    os.truncate(file, file.stat().st_size - 100_000)
    assert cli("translate", tmp_path / "in", tmp_path / "out") == 0
    printed = capsys.readouterr()
    assert "wrote 4 frames" in printed.out
    assert printed.err.count("in.db3: it is cut short") == 1

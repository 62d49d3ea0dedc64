import json

import numpy as np
import pytest

from weather_i2i_ros.images import messages
from weather_i2i_ros.images.video_packets import COMPRESSED_VIDEO, FFMPEG_PACKET, VideoDecoder
from weather_i2i_ros.recordings.paths import open_recording

from support import bags
from support.bags import cli, rgb
from support.pictures import difference
from support.videos import encode_packets, moving_frames, packet_message

FRAMES = moving_frames(24)


def entries(frames=FRAMES, codec="h264", msgtype=COMPRESSED_VIDEO, topic="/cam/video", **encoding):
    packets = enumerate(encode_packets(frames, codec, gop=8, **encoding))
    return [(topic, bags.at(sent), packet_message(data, bags.at(n), codec, msgtype)) for sent, (n, data) in packets]


@pytest.fixture(scope="module")
def foggy(drive):
    return [drive.frame(n / 10, fog=1).to_rgb() for n in range(10)]


@pytest.mark.parametrize("msgtype", messages.CAMERAS[1:])
@pytest.mark.parametrize(("codec", "b_frames"), [("h264", 2), ("h265", 0)])
def test_a_video_camera_is_listed_and_read_in_order(tmp_path, capsys, msgtype, codec, b_frames):
    source = bags.write_mcap(tmp_path / "in.mcap", entries(FRAMES, codec, msgtype, b_frames=b_frames))
    assert cli("inspect", source) == 0
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("/cam/video: 24 frame(s) at 10 Hz", "128×96", "0 gap(s)"))
    assert "go back" not in printed and "cannot be read" not in printed
    recording = open_recording(source)
    assert list(recording.listing().values()) == [bags.at(n) / 1e9 for n in range(24)]
    for wanted in (None, {"000003", "000017", "000023"}):
        found = list(recording.frames(wanted))
        assert [stamped.name for stamped in found] == sorted(wanted or recording.listing())
        assert all(difference(s.frame.to_rgb(), FRAMES[int(s.name)]).mean() < 5 for s in found)
    assert not recording.skipped.count


def test_b_frames_are_in_order_when_stamps_are_on_another_clock(tmp_path):
    late = [(topic, time + 10**12, message) for topic, time, message in entries(b_frames=3)]
    found = list(open_recording(bags.write_mcap(tmp_path / "in.mcap", late)).frames())
    assert [(int(s.name), s.stamp) for s in found] == [(n, bags.at(n) / 1e9) for n in range(24)]


def test_a_slow_cameras_frames_are_recorded_at_their_own_times(tmp_path):
    slow = [
        ("/cam/video", bags.at(5 * n), packet_message(data, bags.at(5 * n))) for n, data in encode_packets(FRAMES[:4])
    ]
    assert cli("translate", bags.write_mcap(tmp_path / "in.mcap", slow), tmp_path / "out") == 0
    times = [time for topic, time, _ in bags.read_back(tmp_path / "out") if topic == "/cam/sunny/image/compressed"]
    assert times == [time for _, time, _ in slow]


def test_translate_gives_jpeg_from_the_first_key_frame_and_nothing_smeared(tmp_path, capsys):
    packets = entries()
    source = bags.write_mcap(tmp_path / "in.mcap", packets[5:11] + packets[12:])
    assert cli("translate", source, tmp_path / "out", "--strength", 0) == 0
    images = bags.on(tmp_path / "out", "/cam/sunny/image/compressed", messages.COMPRESSED_IMAGE)
    kept = [8, 9, 10, *range(16, 24)]
    assert [(image.header.frame_id, messages.stamp_ns(image)) for image in images] == [
        ("lens", bags.at(n)) for n in kept
    ]
    assert all(difference(rgb(image), FRAMES[n]).mean() < 5 for n, image in zip(kept, images, strict=True))
    assert len(bags.on(tmp_path / "out", "/cam/sunny/status", messages.DIAGNOSTICS)) == 18
    printed = capsys.readouterr()
    assert "skipped 7" in printed.out
    assert printed.err.count("first key frame") == printed.err.count("a packet was lost") == 1
    assert cli("inspect", source) == 0
    assert "packets were lost" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("codec", "msgtype", "b_frames"),
    [("h264", COMPRESSED_VIDEO, 2), ("h265", FFMPEG_PACKET, 0), ("h264", messages.COMPRESSED_IMAGE, 0)],
)
def test_the_result_can_take_the_place_of_the_video(tmp_path, foggy, codec, msgtype, b_frames):
    source = bags.write_ros2(tmp_path / "in", entries(foggy, codec, msgtype, b_frames=b_frames))
    assert cli("translate", source, tmp_path / "out", "--replace") == 0
    assert cli("translate", source, tmp_path / "beside") == 0
    expected = bags.on(tmp_path / "beside", "/cam/sunny/image/compressed", messages.COMPRESSED_IMAGE)
    assert {topic for topic, _, _ in bags.read_back(tmp_path / "out")} == {"/cam/video", "/cam/sunny/status"}
    decoder = VideoDecoder()
    for packet, image in zip(bags.on(tmp_path / "out", "/cam/video", msgtype), expected, strict=True):
        (picture,) = decoder.decode(packet)
        assert picture.header == image.header
        assert difference(picture.frame().to_rgb(), rgb(image)).mean() < 3
    assert difference(picture.frame().to_rgb(), foggy[-1]).mean() > 6


def test_occlude_a_video_camera_whose_size_changes(tmp_path):
    small = [(topic, time + 10**9, message) for topic, time, message in entries(moving_frames(3, (64, 96)))]
    source = bags.write_ros1(tmp_path / "in.bag", entries(FRAMES[:3]) + small)
    assert cli("occlude", source, tmp_path / "out", "--kind", "dirt", "--replace") == 0
    masks = bags.on(tmp_path / "out", "/cam/dirt/mask/compressed", messages.COMPRESSED_IMAGE)
    found = list(open_recording(tmp_path / "out").frames())
    assert [s.frame.shape for s in found] == [rgb(m).shape[:2] for m in masks] == [(96, 128)] * 3 + [(64, 96)] * 3
    change, dirty = difference(found[0].frame.to_rgb(), FRAMES[0]), rgb(masks[0]) > 128
    assert change[dirty].mean() > 3 * change[~dirty].mean()


def test_evaluate_and_a_fleet_take_video(tmp_path, foggy):
    sources = [bags.write_mcap(tmp_path / f"{name}.mcap", entries(foggy[:4])) for name in "ab"]
    assert cli("evaluate", sources[0], "--out", tmp_path / "report", "--detector", "none") == 0
    assert json.loads((tmp_path / "report/report.json").read_text())["inputs"]["frames judged"] == 4
    assert cli("translate", *sources, tmp_path / "out", "--replace") == 0
    assert len(bags.on(tmp_path / "out/b", "/cam/video", COMPRESSED_VIDEO)) == 4


@pytest.mark.parametrize(("codec", "cause"), [("av1", "only H.264 and H.265"), ("h264", "first key frame")])
def test_video_that_never_gives_a_picture_says_why(tmp_path, capsys, codec, cause):
    packets = [(topic, time, packet_message(bytes(m.data), time, codec)) for topic, time, m in entries()[1:7]]
    assert cli("translate", bags.write_mcap(tmp_path / "in.mcap", packets), tmp_path / "out") == 1
    assert cause in capsys.readouterr().err


def test_ros_1_ffmpeg_packets(tmp_path):
    fields = "uint32 img_width\nuint32 img_height\nstring encoding\nuint64 pts\nuint8 flags\nuint8[] data"
    source = bags.write_ros1(
        tmp_path / "in.bag",
        entries(FRAMES[:3], msgtype=FFMPEG_PACKET),
        definitions={FFMPEG_PACKET: f"std_msgs/Header header\n{fields}"},
    )
    found = [stamped.frame.to_rgb() for stamped in open_recording(source).frames()]
    assert difference(np.array(found), np.array(FRAMES[:3])).mean() < 5

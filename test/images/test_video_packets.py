import re
from functools import cache

import numpy as np
import pytest

from weather_i2i_ros.errors import FrameError
from weather_i2i_ros.images import messages
from weather_i2i_ros.images.bit_depth import BitDepth
from weather_i2i_ros.images.video_packets import VideoDecoder, is_video

from support.pictures import difference
from support.videos import encode_packets, moving_frames, packet_message

FRAMES = moving_frames(60)
STEP = 10**8
STREAMS = {
    "h264": {},
    "h265": {"codec": "h265", "params": "open-gop=0"},
    "h264 with B-frames": {"b_frames": 3},
    "h264 with open GOPs": {"b_frames": 3, "params": "open-gop=1"},
    "h265 with open GOPs": {"codec": "h265", "b_frames": 3},
    "h264 whose frame_num wraps at its key frames": {"gop": 17},
    "h264 with intra refresh": {"params": "intra-refresh=1:ref=1"},
    "h264 in slices": {"params": "slices=3:cqm=jvt"},
}


@cache
def stream(name):
    return encode_packets(FRAMES, **STREAMS[name])


def play(packets, codec="h264", **how):
    """The frames by number, and the faults by number."""
    decoder, pictures = VideoDecoder(), []
    for number, data in packets:
        pictures += decoder.decode(packet_message(data, (number + 1) * STEP, codec[:4], **how))
    pictures += decoder.flush()
    numbered = [(messages.stamp_ns(picture) // STEP - 1, picture) for picture in pictures]
    frames = {n: messages.decode(picture, BitDepth()).to_rgb() for n, picture in numbered if not picture.fault}
    return frames, {n: picture.fault for n, picture in numbered if picture.fault}


@cache
def clean(name):
    return play(stream(name), name)[0]


def assert_unsmeared(frames, name):
    assert list(frames) == sorted(frames)
    assert [n for n, rgb in frames.items() if not np.array_equal(rgb, clean(name)[n])] == []


@pytest.mark.parametrize("name", STREAMS)
def test_every_frame_comes_in_order_under_its_own_stamp(name):
    assert list(clean(name)) == list(range(60))
    assert max(difference(rgb, FRAMES[n]).mean() for n, rgb in clean(name).items()) < 5


@pytest.mark.parametrize("msgtype", messages.CAMERAS[1:])
@pytest.mark.parametrize("codec", ["h264", "h265"])
def test_each_message_type_gives_its_picture_at_once(codec, msgtype):
    decoder = VideoDecoder()
    for number, data in stream(codec)[:3]:
        message = packet_message(data, number * STEP, codec, msgtype)
        assert is_video(message)
        (picture,) = decoder.decode(message, tag=number)
        assert (picture.tag, picture.header.frame_id) == (number, "lens")
        assert np.array_equal(picture.frame().to_rgb(), clean(codec)[number])


@pytest.mark.parametrize("name", STREAMS)
def test_no_loss_or_late_start_gives_a_smeared_picture(name):
    packets = stream(name)
    for first, count in [*((n, 1) for n in range(36)), (0, 5), (13, 10), (12, 15), (12, 16), (18, 17)]:
        kept = packets[:first] + packets[first + count :]
        frames, faults = play(kept, name)
        assert_unsmeared(frames, name)
        assert sorted([*frames, *faults]) == sorted(number for number, _ in kept)
        assert 59 in frames
        assert all(number in frames for number, _ in packets[:first])


@pytest.mark.parametrize("name", STREAMS)
def test_whole_gops_that_are_lost_before_the_frame_rate_is_known_give_no_smeared_picture(name):
    packets, gop = stream(name), STREAMS[name].get("gop", 10)
    for first in range(1, 5):
        for count in gop - 1, gop, gop + 1, 2 * gop, 16:
            kept = packets[:first] + packets[first + count :][:8]
            frames, faults = play(kept, name)
            assert_unsmeared(frames, name)
            assert sorted([*frames, *faults]) == sorted(number for number, _ in kept)


@pytest.mark.parametrize("name", STREAMS)
def test_a_slow_camera_loses_nothing_to_that(name):
    frames, faults = play([(10 * number, data) for number, data in stream(name)[:12]], name)
    assert (len(frames), faults) == (12, {})


@pytest.mark.parametrize("name", ["h264", "h264 in slices", "h264 with B-frames"])
def test_a_cut_packet_costs_the_frames_up_to_the_next_key_frame(name):
    for index in range(10, 20):
        packets = list(stream(name))
        number, data = packets[index]
        packets[index] = number, data[: len(data) * 2 // 3]
        frames, faults = play(packets, name)
        assert_unsmeared(frames, name)
        assert number in faults
        assert set(faults) <= set(range(8, 20))


def test_frames_that_were_never_encoded_and_a_repeated_packet_cost_nothing():
    packets = [(number + 2 * (number // 7), data) for number, data in stream("h264")]
    frames, faults = play([*packets[:14], *packets[13:]])
    assert len(frames) == 60
    assert list(faults.values()) == ["the packet came twice"]


def test_packets_stamped_as_they_were_sent_give_pictures_in_order():
    frames, _ = play([(number, data) for number, (_, data) in enumerate(stream("h264 with B-frames"))])
    assert len(frames) == 60
    assert_unsmeared(frames, "h264 with B-frames")


def units(data):
    return [unit for unit in re.split(b"\0?\0\0\1", data) if unit]


@pytest.mark.parametrize("codec", ["h264", "h265"])
def test_parameter_sets_sent_once_on_their_own_serve_a_later_key_frame(codec):
    def is_set(unit):
        return unit[0] & 31 in (7, 8) if codec == "h264" else unit[0] >> 1 in (32, 33, 34)

    sets = [(0, b"\0\0\1" + unit) for unit in units(stream(codec)[0][1]) if is_set(unit)]
    bare = [(n, b"".join(b"\0\0\1" + unit for unit in units(data) if not is_set(unit))) for n, data in stream(codec)]
    frames, faults = play(sets + bare[4:], codec)
    assert (list(frames), list(faults)) == (list(range(10, 60)), list(range(4, 10)))
    assert "no SPS" in play(bare, codec)[1][10]


def test_pictures_that_are_split_over_messages_are_refused():
    split = [(n, b"\0\0\1" + unit) for n, data in stream("h264 in slices") for unit in units(data)]
    frames, faults = play(split)
    assert not frames
    assert "split over several messages" in faults[30]


def test_lengths_in_place_of_start_codes():
    packets = [(n, b"".join(len(u).to_bytes(4, "big") + u for u in units(data))) for n, data in stream("h264")]
    assert len(play(packets)[0]) == 60


def test_the_size_and_the_codec_may_change():
    decoder, shapes = VideoDecoder(), []
    for codec, shape in ("h264", (96, 128)), ("h264", (50, 70)), ("h265", (64, 64)):
        for number, data in encode_packets(moving_frames(3, shape), codec):
            shapes += [picture.frame().shape for picture in decoder.decode(packet_message(data, number, codec))]
    assert shapes == [(96, 128)] * 3 + [(50, 70)] * 3 + [(64, 64)] * 3


@pytest.mark.parametrize(
    "settings",
    [{}, {"colorspace": 1}, {"color_range": 2}, {"colorspace": 1, "color_range": 2}, {"pix_fmt": "yuv420p10le"}],
)
def test_colours_follow_the_streams_matrix_and_range(settings):
    flat = np.full((64, 64, 3), (220, 40, 20), np.uint8)
    assert difference(play(encode_packets([flat], **settings))[0][0], flat).max() <= 3


def test_a_loss_that_the_transport_saw_is_believed():
    decoder = VideoDecoder()
    first, second = (packet_message(data, number) for number, data in stream("h264")[:2])
    decoder.decode(first)
    decoder.lost()
    with pytest.raises(FrameError, match="a packet was lost"):
        decoder.decode(second)[0].frame()


@pytest.mark.parametrize("codec", ["h264", "h265"])
def test_garbage_raises_nothing_and_is_outlived(codec):
    rng = np.random.default_rng(0)
    for _ in range(30):
        packets = list(stream(codec)[:30])
        for index in rng.integers(0, 20, 4):
            data = bytearray(packets[index][1])
            data[rng.integers(min(len(data), 40))] = rng.integers(256)
            packets[index] = packets[index][0], bytes(data)
        assert np.array_equal(play(packets, codec)[0][29], clean(codec)[29])
    assert "only H.264 and H.265" in play([(0, b"data")], "vp9")[1][0]

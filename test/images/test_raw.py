import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from weather_i2i_ros.errors import FrameError
from weather_i2i_ros.images import messages
from weather_i2i_ros.images.raw import ENCODINGS, BitDepth, decode_raw

from support.pictures import difference, mosaic, raw_message

ORANGE = np.array([220, 130, 40])
Y, U, V = 142, 75, 174  # ORANGE in limited-range BT.601.


def orange_rows(encoding, height, width):
    """Written from the ROS definitions, not from the decoder's tables."""
    name = {"8UC3": "bgr8", "8UC4": "bgra8"}.get(encoding, encoding)
    if name in ("nv12", "nv21"):
        chroma = np.tile([U, V] if name == "nv12" else [V, U], (height // 2, width // 2))
        return np.vstack([np.full((height, width), Y), chroma]).astype(np.uint8)
    if name in ("yuv422", "uyvy", "yuv422_yuy2", "yuyv"):
        pair = [U, Y, V, Y] if name in ("yuv422", "uyvy") else [Y, U, Y, V]
        return np.tile(pair, (height, width // 2)).astype(np.uint8)
    layout = name.rstrip("0123456789")
    rgba = np.tile([*ORANGE, 255], (height, width, 1))
    rows = mosaic(rgba, layout[6:]) if "bayer" in layout else rgba[..., ["rgba".index(c) for c in layout]]
    rows = rows.reshape(height, -1)
    return (rows * 256 + 7).astype(np.uint16) if name.endswith("16") else rows.astype(np.uint8)


COLOUR = [e.replace("uc", "UC") for e in ENCODINGS if "mono" not in e and e != "8uc1"]


@pytest.mark.parametrize("encoding", COLOUR)
@given(st.integers(2, 9), st.integers(2, 9), st.integers(0, 7), st.booleans(), st.booleans())
def test_every_colour_encoding_with_any_padding_and_byte_order(encoding, tall, wide, padding, big, no_step):
    rows = orange_rows(encoding, 2 * tall, 2 * wide)
    rows = np.ascontiguousarray(rows.byteswap() if big else rows).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=99)
    message = raw_message(rows.tobytes(), encoding, 2 * tall, 2 * wide, 0 if no_step else rows.shape[1], big)
    rgb = messages.decode(messages.deserialise(messages.serialise(message), messages.IMAGE), BitDepth()).to_rgb()
    assert rgb.shape == (2 * tall, 2 * wide, 3)
    assert np.abs(rgb - ORANGE).max() <= 3


@pytest.mark.parametrize("encoding", ["mono8", "8UC1"])
def test_grey_becomes_three_channels(encoding):
    frame = decode_raw(raw_message(bytes([1, 2, 3]), encoding, 1, 3, 3), BitDepth())
    assert frame.pixels.tolist() == [[[1] * 3, [2] * 3, [3] * 3]]


def grey16(depth, *values):
    message = raw_message(np.array(values, "<u2").tobytes(), "mono16", 1, len(values), 2 * len(values))
    return decode_raw(message, depth).pixels[0, :, 0].tolist()


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_short_samples_in_16_bits_use_the_whole_range(bits):
    assert grey16(BitDepth(), 0, 2 ** (bits - 2), 2**bits - 1) == [0, 64, 255]


def test_a_dark_frame_keeps_the_depth_seen_before():
    depth = BitDepth()
    grey16(depth, 4095)
    assert grey16(depth, 512) == [32]
    assert grey16(BitDepth(16), 4095) == [16]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((b"", "rgb8", 0, 0, 0), "empty"),
        ((bytes(47), "rgb8", 4, 4, 12), "needs 48 bytes, got 47"),
        ((bytes(50), "rgb8", 4, 4, 0), "do not fit"),
        ((bytes(16), "nv12", 4, 4, 4), "needs 24 bytes"),
        ((bytes(24), "yuv422", 4, 3, 6), "odd side"),
        ((bytes(4), "bayer_rggb8", 2, 2, 2), "Bayer"),
        ((bytes(32), "16UC1", 4, 4, 8), "'16UC1' is depth"),
        ((bytes(64), "32FC1", 4, 4, 16), "'32FC1' is depth"),
        ((bytes(48), "hsv8", 4, 4, 12), "'hsv8' is not supported"),
        ((bytes(48), "rgb8", 50_000, 50_000, 150_000), "over the limit"),
    ],
)
def test_refusals_name_the_cause(arguments, cause):
    with pytest.raises(FrameError, match=cause):
        decode_raw(raw_message(*arguments), BitDepth())


@given(st.sampled_from(list(ENCODINGS)), st.integers(0, 6), st.integers(0, 6), st.integers(0, 40), st.integers(0, 300))
def test_any_header_gives_a_frame_of_its_size_or_a_frame_error(encoding, height, width, step, length):
    try:
        frame = decode_raw(raw_message(bytes(length), encoding, height, width, step), BitDepth())
    except FrameError:
        return
    assert (frame.pixels.shape, frame.pixels.dtype) == ((height, width, 3), np.uint8)


@pytest.mark.parametrize("step", ["true", "as labelled", "unset"])
@pytest.mark.parametrize(
    ("real", "label"),
    [("rgba8", "rgb8"), ("bgr16", "bgr8"), ("rgb8", "mono8"), ("yuyv", "mono8"), ("bayer_rggb16", "bayer_rggb8")],
)
def test_larger_pixels_than_the_encoding_says_are_refused(real, label, step):
    rows = orange_rows(real, 12, 16).view(np.uint8)
    steps = {"true": rows.shape[1], "as labelled": 48 if label[:3] in ("rgb", "bgr") else 16, "unset": 0}
    with pytest.raises(FrameError, match="encoding is wrong"):
        decode_raw(raw_message(rows.tobytes(), label, 12, 16, steps[step]), BitDepth())


def test_a_photograph_with_alpha_or_another_size_is_refused_and_half_of_one_is_read(day):
    height, width = day.shape[:2]
    rgba = np.pad(day, ((0, 0), (0, 0), (0, 1)), constant_values=255)
    for data, size in ((rgba, (height, width, 4 * width)), (day, (120, 160, 480)), (day, (height, 300, 0))):
        with pytest.raises(FrameError, match="is wrong"):
            decode_raw(raw_message(data.tobytes(), "rgb8", *size), BitDepth())
    left = decode_raw(raw_message(day.tobytes(), "rgb8", height, width // 2, 3 * width), BitDepth())
    assert np.array_equal(left.pixels, day[:, : width // 2])


@pytest.mark.parametrize("chroma_padding", [0, 4])
@pytest.mark.parametrize("step", [64, 0])
def test_padded_planes_are_refused_and_zeros_after_the_last_are_not(chroma_padding, step):
    rows = orange_rows("nv12", 8, 64)
    padded = np.vstack([rows[:8], np.zeros((8, 64), np.uint8), rows[8:], np.zeros((chroma_padding, 64), np.uint8)])
    with pytest.raises(FrameError):
        decode_raw(raw_message(padded.tobytes(), "nv12", 8, 64, step), BitDepth())
    frame = decode_raw(raw_message(rows.tobytes() + bytes(512), "nv12", 8, 64, 64), BitDepth())
    assert np.abs(frame.to_rgb() - ORANGE).max() <= 3


def test_opaque_alpha_says_nothing_of_the_colours_depth():
    pixels = np.tile(np.array([4095, 2048, 0, 65535], "<u2"), (8, 8, 1))
    assert decode_raw(raw_message(pixels.tobytes(), "rgba16", 8, 8, 64), BitDepth()).to_rgb()[0, 0].tolist() == [
        255,
        128,
        0,
    ]


CV_BRIDGE = """
import sys, cv_bridge, sensor_msgs.msg
data = sys.stdin.buffer.read()
image = sensor_msgs.msg.Image(height=12, width=16, encoding=sys.argv[1], step=len(data) // 12, data=data)
sys.stdout.buffer.write(cv_bridge.CvBridge().imgmsg_to_cv2(image, "rgb8").tobytes())
"""


@pytest.mark.parametrize("encoding", ["bgra8", "yuv422", "bayer_rggb8", "bayer_grbg8"])
def test_agrees_with_cv_bridge(encoding):
    if subprocess.run("/usr/bin/python3 -c 'import cv_bridge'", shell=True, capture_output=True).returncode:
        pytest.skip("the system's Python has no cv_bridge")
    data = np.random.default_rng(0).bytes(orange_rows(encoding, 12, 16).nbytes)
    command = ["/usr/bin/python3", "-c", CV_BRIDGE, encoding]
    theirs = np.frombuffer(subprocess.run(command, input=data, capture_output=True, check=True).stdout, np.uint8)
    ours = decode_raw(raw_message(data, encoding, 12, 16, len(data) // 12), BitDepth()).to_rgb()
    assert difference(ours, theirs.reshape(12, 16, 3)).max() <= 1

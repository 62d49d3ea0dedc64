import cv2
import numpy as np
import pytest

from weather_i2i_ros.images import messages
from weather_i2i_ros.images.bit_depth import BitDepth
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.images.raw import ENCODINGS, raw_samples
from weather_i2i_ros.images.reencode import like_camera
from weather_i2i_ros.images.video_encoder import VideoEncoder
from weather_i2i_ros.images.video_packets import FFMPEG_PACKET, VideoDecoder

from support.pictures import compressed_message, difference, mosaic, packed, raw_message
from support.videos import encode_packets, moving_frames, packet_message

RGB = moving_frames(1)[0] // 2 + 40
CHANNELS = {"rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4, "uyvy": 2, "yuyv": 2}


def assert_round_trip(message, tolerance, bits=12):
    frame = messages.decode(message, BitDepth(bits))
    changed = Frame(cv2.convertScaleAbs(frame.pixels, alpha=0.8, beta=30), frame.bgr)
    result = like_camera(message, changed, BitDepth(bits))
    result = messages.deserialise(b"".join(messages.serialise_parts(result)), message.__msgtype__)
    assert difference(messages.decode(result, BitDepth(bits)).to_rgb(), changed.to_rgb()).mean() < tolerance
    return result


@pytest.mark.parametrize(("padding", "bigendian"), [(0, 0), (8, 1)])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_raw_frame_keeps_its_encoding_step_and_byte_order(encoding, padding, bigendian):
    layout, size = ENCODINGS[encoding]
    shape = 12 if layout.startswith("nv") else 8, 16 * CHANNELS.get(layout, 1)
    samples = np.random.default_rng(0).integers(100, 150, shape) * (16 if size == 2 else 1) + 3
    rows = samples.astype(f"{'>' if bigendian else '<'}u{size}").view(np.uint8)
    rows = np.pad(rows, [(0, 0), (0, padding)])
    message = raw_message(rows.tobytes(), encoding, 8, 16, rows.shape[1], bigendian)
    result = assert_round_trip(message, 1)
    assert (result.encoding, result.step, result.data.size) == (encoding, message.step, message.data.size)
    if layout in ("rgba", "bgra"):
        assert np.array_equal(raw_samples(result)[0][..., 3], raw_samples(message)[0][..., 3])
    if size == 2:  # Nothing is rounded to 8 bits.
        same = like_camera(message, messages.decode(message, BitDepth(12)), BitDepth(12))
        assert np.array_equal(same.data, message.data)


@pytest.mark.parametrize(
    ("form", "pixels", "suffix"),
    [
        ("jpeg", RGB, ".jpg"),
        ("rgb8; jpeg compressed rgb8", RGB, ".jpg"),
        ("mono8; jpeg compressed mono8", RGB[..., 0], ".jpg"),
        ("bayer_grbg8; png compressed ", mosaic(RGB, "grbg"), ".png"),
        ("bgr16; png compressed bgr16", RGB.astype(np.uint16) * 16, ".png"),
        ("bgra8; png compressed bgra8", np.dstack([RGB, RGB[..., 0]]), ".png"),
        *((suffix[1:], RGB, suffix) for suffix in (".tiff", ".bmp", ".ppm", ".webp")),
    ],
)
def test_a_compressed_frame_keeps_its_format(form, pixels, suffix):
    message = compressed_message(packed(pixels, suffix), form)
    result = assert_round_trip(message, 1.5)
    stored = cv2.imdecode(result.data, cv2.IMREAD_UNCHANGED)
    assert (result.format, bytes(result.data[:2])) == (form, bytes(message.data[:2]))
    assert (stored.shape, stored.dtype) == (pixels.shape, pixels.dtype)


@pytest.mark.parametrize(
    ("form", "settings"),
    [
        ("h264", {}),
        ("h264", {"colorspace": 1, "color_range": 2}),
        ("h264", {"pix_fmt": "yuv444p", "colorspace": 6}),
        ("h265", {"colorspace": 1, "pix_fmt": "yuv420p10le"}),
        ("h264;yuv420p;bayer_rggb8;bayer_rggb8", {}),
    ],
)
def test_video_keeps_its_colours_and_key_frames(form, settings):
    decoder, encoder, player, keys = VideoDecoder(), VideoEncoder(), VideoDecoder(), []
    for number, data in encode_packets(moving_frames(7), form[:4], gop=3, **settings):
        (picture,) = decoder.decode(message := packet_message(data, number, form, FFMPEG_PACKET))
        changed = Frame(255 - picture.frame().pixels, bgr=True)
        (shown,) = player.decode(packet := encoder.encode(message, picture, changed))
        assert difference(shown.frame().pixels, changed.pixels).mean() < 4
        assert shown.decoded.format.name == picture.decoded.format.name
        keys.append(packet.flags)
    assert keys == [1, 0, 0, 1, 0, 0, 1]

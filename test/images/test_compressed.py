import re
import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from weather_i2i_ros.errors import FrameError
from weather_i2i_ros.images.compressed import decode_compressed, read_image
from weather_i2i_ros.images.raw import BitDepth

from support.pictures import compressed_message, difference, mosaic, packed

RGB = np.tile(np.array([220, 130, 40], np.uint8), (16, 24, 1))
NOISE = np.random.default_rng(0).integers(256, size=(48, 64, 3), dtype=np.uint8)


def decode(data, form="jpeg"):
    return decode_compressed(compressed_message(data, form), BitDepth()).to_rgb()


@pytest.mark.parametrize(
    ("form", "payload"),
    [
        ("jpeg", packed(RGB[..., ::-1], ".jpg")),
        ("", packed(RGB[..., ::-1], ".jpg") + bytes(100)),
        ("rgb8; jpeg compressed bgr8", packed(RGB[..., ::-1], ".jpg")),
        ("rgb8; jpeg compressed rgb8", packed(RGB, ".jpg")),
        ("rgb16; png compressed bgr16", packed(RGB[..., ::-1].astype(np.uint16) * 257)),
        ("bayer_rggb8; jpeg compressed ", packed(mosaic(RGB, "rggb"), ".jpg")),
        ("bayer_gbrg8; png compressed mono8", packed(mosaic(RGB, "gbrg"))),
        ("rgb8; tiff compressed ", packed(RGB, ".tiff")),
        ("bgr8; tiff compressed ", packed(RGB[..., ::-1], ".tiff")),
        ("rgba8; tiff compressed ", packed(np.pad(RGB, ((0, 0), (0, 0), (0, 1))), ".tiff")),
        ("rgb16; tiff compressed ", packed(RGB.astype(np.uint16) * 257, ".tiff")),
        ("bayer_grbg16; tiff compressed ", packed(mosaic(RGB, "grbg").astype(np.uint16) * 16, ".tiff")),
        ("rgb8; jpeg", packed(RGB[..., ::-1], ".jpg")),
        ("bayer_rggb8; jpeg compressed bayer_rggb8", packed(mosaic(RGB, "rggb"), ".jpg")),
        ("bayer_rggb8; jpeg compressed bgr8", packed(RGB[..., ::-1], ".jpg")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_format_strings(form, payload):
    assert difference(decode(payload, form), RGB).max() <= 4


@pytest.mark.parametrize(
    ("form", "cause"), [("16UC1; compressedDepth png", "depth"), ("16UC1; png compressed ", "depth"), ("h264", "video")]
)
def test_what_is_not_a_colour_image_is_refused_by_name(form, cause):
    with pytest.raises(FrameError, match=cause):
        decode(packed(RGB), form)


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
@given(st.floats(0, 0.98))
def test_a_cut_file_is_never_a_picture(suffix, share):
    data = packed(NOISE, suffix)
    with pytest.raises(FrameError):
        decode(data[: int(share * len(data))])


@pytest.mark.parametrize("side", [9_000, 60_000])
def test_a_tiny_png_that_claims_a_huge_size(side):
    data = packed(RGB)
    chunk = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    with pytest.raises(FrameError, match="over the limit"):
        decode(data[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + data[33:])


def test_files_are_turned_upright_and_messages_are_not(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(RGB).save(tmp_path / "turned.jpg", exif=exif)
    assert read_image(tmp_path / "turned.jpg").shape == (24, 16)
    assert decode((tmp_path / "turned.jpg").read_bytes()).shape == (16, 24, 3)


@pytest.mark.parametrize(("mode", "name"), [("P", "a.png"), ("RGBA", "a.png"), ("CMYK", "a.jpg"), ("RGB", "ü ñ.tif")])
def test_files_as_editors_save_them(tmp_path, mode, name):
    Image.fromarray(RGB).convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / name)
    assert difference(read_image(tmp_path / name).to_rgb(), RGB).max() <= 4


@pytest.mark.parametrize("source", ["bayer_rggb8", "bayer_bggr16"])
def test_a_mosaic_that_the_publisher_turned_grey_is_not_demosaiced(source):
    data = packed(NOISE[..., 0], ".jpg")
    assert np.array_equal(decode(data, f"{source}; jpeg compressed mono8"), decode(data))


@pytest.mark.parametrize(
    ("form", "cause"), [("mono16; jpeg compressed ", "clipped"), ("nv12; png compressed ", "planes")]
)
def test_what_the_publisher_spoiled_is_refused(form, cause):
    with pytest.raises(FrameError, match=cause):
        decode(packed(NOISE[..., 0], ".jpg" if "jpeg" in form else ".png"), form)


@pytest.mark.parametrize("orientation", range(10))
def test_every_orientation(tmp_path, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(NOISE).save(tmp_path / "a.jpg", exif=exif)
    with Image.open(tmp_path / "a.jpg") as image:
        assert difference(read_image(tmp_path / "a.jpg").to_rgb(), np.array(ImageOps.exif_transpose(image))).max() <= 2


def jpeg(*options):
    return cv2.imencode(".jpg", cv2.resize(NOISE, (192, 144)), options)[1].tobytes()


PLAIN, RESTARTING = jpeg(), jpeg(cv2.IMWRITE_JPEG_RST_INTERVAL, 4)
# Each is whole, and each but the first three makes libjpeg complain.
WHOLE = {
    "plain": PLAIN,
    "restarts": RESTARTING,
    "progressive": jpeg(cv2.IMWRITE_JPEG_PROGRESSIVE, 1),
    "zeros before the end": PLAIN[:-2] + bytes(500) + PLAIN[-2:],
    "stray bytes in the header": PLAIN[:20] + bytes(40) + PLAIN[20:],
    "an unknown revision": PLAIN[:11] + b"\3" + PLAIN[12:],
    "stray bytes before restarts": re.sub(rb"(?=\xff[\xd0-\xd7])", b"12345678", RESTARTING),
}


@pytest.mark.parametrize("name", WHOLE)
def test_a_jpeg_with_a_cameras_quirks_is_read(name):
    assert (
        difference(decode(WHOLE[name]), cv2.imdecode(np.frombuffer(PLAIN, np.uint8), cv2.IMREAD_COLOR)[..., ::-1]).max()
        <= 2
    )


@pytest.mark.parametrize("name", [*WHOLE, ".png", ".tiff", ".bmp", ".ppm", ".webp"])
@given(st.floats(0.1, 0.6), st.floats(0.08, 0.3))
def test_a_file_that_lost_its_middle_is_never_a_picture(name, start, share):
    data = WHOLE[name] if name in WHOLE else packed(NOISE, name)
    with pytest.raises(FrameError):
        decode(data[: int(start * len(data))] + data[int((start + share) * len(data)) :])


@pytest.mark.parametrize(
    "data", [PLAIN[:6000] + PLAIN[2000:], PLAIN[:6000].ljust(len(PLAIN), b"\0") + PLAIN[-2:]], ids=["spliced", "zeroed"]
)
def test_a_jpeg_whose_end_is_not_its_own(data):
    with pytest.raises(FrameError, match="damaged"):
        decode(data)


def test_a_jpeg_may_end_in_zeros_of_its_own(tmp_path):
    masked = np.zeros((256, 256), np.uint8)
    Image.fromarray(masked).save(tmp_path / "a.jpg", optimize=True)
    assert bytes(8) in (tmp_path / "a.jpg").read_bytes()[-16:]
    assert read_image(tmp_path / "a.jpg").to_rgb().max() == 0

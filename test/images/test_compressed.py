import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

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

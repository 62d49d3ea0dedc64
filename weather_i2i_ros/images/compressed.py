"""The pixels of a sensor_msgs/CompressedImage or an image file."""

import io
import struct
import warnings
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import ExifTags, Image
from PIL.JpegImagePlugin import JpegImageFile

from weather_i2i_ros.errors import FrameError
from weather_i2i_ros.images.bit_depth import BitDepth
from weather_i2i_ros.images.frame import MAX_PIXELS, Array, Frame, check_size
from weather_i2i_ros.images.jpeg import decode_jpeg
from weather_i2i_ros.images.raw import BAYER, develop

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "PPM", "WEBP")
_VIDEO_CODECS = ("h264", "h.264", "h265", "h.265", "hevc", "vp9", "av1", "theora")
# By EXIF orientation, the flip that follows any transposition.
_FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}


def decode_compressed(image: Any, depth: BitDepth) -> Frame:
    """The frame in a CompressedImage message."""
    return develop(*compressed_samples(image), depth)


def compressed_samples(image: Any) -> tuple[Array, str]:
    """A CompressedImage's samples, and their layout.

    image_transport writes its format as `SOURCE; CODEC compressed PAYLOAD`. SOURCE is what the
    camera made, and PAYLOAD what that was converted to, or nothing if it was stored as it came.
    """
    text = image.format.lower()
    source = text.partition(";")[0].strip()
    if "compresseddepth" in text or source in ("16uc1", "32fc1"):
        raise FrameError(f"format {image.format!r:.60} is depth, not colour")
    if any(codec in text for codec in _VIDEO_CODECS):
        raise FrameError(f"format {image.format!r:.60} is a video stream, and of those only H.264 and H.265 are read")
    codec, marked, payload = (part.strip() for part in text.partition(";")[2].partition("compressed"))
    stored = payload or (source if marked else "")
    samples = _decode(bytes(image.data), upright=False)
    if stored.endswith("16") and not payload and samples.dtype == np.uint8:
        raise FrameError(f"format {image.format!r:.60} has 16-bit samples clipped to 8 bits; publish it as png")
    if samples.ndim == 3:
        return samples, "rgb" if stored.startswith("rgb") else "bgr"
    if stored in ("nv12", "nv21", "nv24"):
        raise FrameError(f"format {image.format!r:.60} has its planes stored as one grey picture")
    # From Humble on, a mosaic is turned into real grey for JPEG, unless jpeg_compress_bayer is set.
    pattern = "mono" if (codec, payload) == ("jpeg", "mono8") else source.rstrip("0123456789")
    return samples, pattern if pattern in BAYER else "mono"


def read_image(path: Path, depth: BitDepth | None = None) -> Frame:
    """An image file, turned upright as its EXIF tag says."""
    try:
        samples = _decode(path.read_bytes(), upright=True)
    except OSError as error:
        raise FrameError(f"cannot read the file: {error.strerror}") from error
    return develop(samples, "bgr" if samples.ndim == 3 else "mono", depth or BitDepth())


def encode_image(frame: Frame, suffix: str) -> bytes:
    """The bytes of a file with this suffix. JPEG has OpenCV's quality of 95."""
    done, data = cv2.imencode(suffix, frame.to_bgr())
    if not done:
        raise FrameError(f"cannot encode the frame as {suffix}")
    return data.tobytes()


def encode_grey(pixels: Array) -> bytes:
    """The bytes of a one-channel PNG."""
    return cv2.imencode(".png", pixels)[1].tobytes()


def _decode(data: bytes, upright: bool) -> Array:
    # Pillow reads the header alone, so a small file that claims a huge size costs nothing.
    stream = io.BytesIO(data)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            header = Image.open(stream, formats=_FORMATS)
    except Image.DecompressionBombError as error:
        raise FrameError(f"the image is over the limit of {MAX_PIXELS:,} pixels") from error
    except (OSError, ValueError) as error:
        raise FrameError(f"the data is not a whole image of a known format ({', '.join(_FORMATS)})") from error
    check_size(header.height, header.width)
    if isinstance(header, JpegImageFile):
        stored = decode_jpeg(data, header, stream.tell())
        return _turned(stored, header.info["exif"]) if upright and "exif" in header.info else stored
    flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION)
    samples = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if samples is None:
        raise FrameError(f"the {header.format} data is damaged")
    if samples.dtype not in (np.uint8, np.uint16):
        raise FrameError(f"{samples.dtype} samples are not supported, only 8 and 16 bits")
    return samples


def _turned(samples: Array, exif: bytes) -> Array:
    tags = Image.Exif()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tags.load(exif)
            orientation = tags.get(ExifTags.Base.Orientation)
    except (SyntaxError, ValueError, struct.error):  # Viewers show such a file as it is stored.
        return samples
    if orientation in (5, 6, 7, 8):
        samples = cv2.transpose(samples)
    return cv2.flip(samples, _FLIPS[orientation]) if orientation in _FLIPS else samples

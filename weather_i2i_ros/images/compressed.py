"""The pixels of a sensor_msgs/CompressedImage or an image file."""

import io
import warnings
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from weather_i2i_ros.errors import FrameError
from weather_i2i_ros.images.frame import MAX_PIXELS, Array, Frame, check_size
from weather_i2i_ros.images.raw import BAYER, BitDepth, develop

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "PPM", "WEBP")
_VIDEO_CODECS = ("h264", "h.264", "h265", "h.265", "hevc", "vp9", "av1", "theora")
_JPEG_END = b"\xff\xd9"


def decode_compressed(image: Any, depth: BitDepth) -> Frame:
    """The frame in a CompressedImage message.

    image_transport writes its format as `SOURCE; CODEC compressed PAYLOAD`. SOURCE is what the
    camera made, and matters only where the payload is still a Bayer mosaic.
    """
    text = image.format.lower()
    source = text.partition(";")[0].strip()
    if "compresseddepth" in text or source in ("16uc1", "32fc1"):
        raise FrameError(f"format {image.format!r:.60} is depth, not colour")
    if any(codec in text for codec in _VIDEO_CODECS):
        raise FrameError(f"format {image.format!r:.60} is a video stream; decode it to images first")
    samples = _decode(bytes(image.data), cv2.IMREAD_IGNORE_ORIENTATION)
    if samples.ndim == 3:
        return develop(samples, "rgb" if "compressed rgb" in text else "bgr", depth)
    pattern = source.rstrip("0123456789")
    return develop(samples, pattern if pattern in BAYER else "mono", depth)


def read_image(path: Path, depth: BitDepth | None = None) -> Frame:
    """An image file, turned upright as its EXIF tag says."""
    try:
        samples = _decode(path.read_bytes())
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


def _decode(data: bytes, flags: int = 0) -> Array:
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
    # libjpeg fills the missing part of a cut file with grey and reports success.
    if header.format in ("JPEG", "MPO") and data.find(_JPEG_END, stream.tell()) < 0:
        raise FrameError("the JPEG is cut short")
    flags |= cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
    samples = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if samples is None:
        raise FrameError(f"the {header.format} data is damaged")
    if samples.dtype not in (np.uint8, np.uint16):
        raise FrameError(f"{samples.dtype} samples are not supported, only 8 and 16 bits")
    return samples

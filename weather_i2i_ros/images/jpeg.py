"""JPEG decoding that heeds libjpeg's warnings, which OpenCV and Pillow drop while they fill what is lost with grey."""

import math
import re
from contextlib import suppress

import cv2
import numpy as np
import simplejpeg
from PIL.JpegImagePlugin import JpegImageFile

from weather_i2i_ros.errors import FrameError
from weather_i2i_ros.images.frame import Array

MAX_STRAY_BYTES = 10  # Many USB cameras leave a few before each marker.
_END = b"\xff\xd9"
_SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
_NEEDED = {*range(0xC0, 0xE0), 0xEE}
"""The header's segments that the pixels depend on: tables, sizes and Adobe's colour space."""
_STRAY = re.compile(r"(\d+) extraneous bytes")
_LOSS = re.compile("corrupt|premature|inconsistent", re.IGNORECASE)
_RESTART, _INTERVAL = re.compile(rb"\xff[\xd0-\xd7]"), re.compile(rb"\xff\xdd\x00\x04(..)", re.DOTALL)
_FILL = 128


def decode_jpeg(data: bytes, header: JpegImageFile, scan: int) -> Array:
    """H×W grey or H×W×3 BGR samples as stored. `scan` is where the coded pixels start."""
    end = data.find(_END, scan)
    if end < 0:
        raise FrameError("the JPEG is cut short")
    # libjpeg reports only its first complaint, so what is harmless is taken out before it can hide a loss.
    head, pixels = _tidied(data[:scan]), memoryview(data)[scan:end]
    whole = trimmed = b"".join([head, pixels, _END])
    if data.endswith(bytes(8), 0, end):
        # Zeros may be padding, or stand for what was lost, or be the code of a flat area.
        trimmed = head + bytes(pixels).rstrip(b"\0") + bytes(2) + _END
    try:
        return _decode(trimmed, header)
    except ValueError as error:
        complaint = str(error)
    with suppress(ValueError):
        samples: Array | None = None
        stray = _STRAY.search(complaint)
        if stray and int(stray[1]) <= MAX_STRAY_BYTES and _has_every_restart(trimmed, header, len(head)):
            samples = _decode(trimmed, header, strict=False)
        elif not _LOSS.search(complaint):  # Such as a rare subsampling, which only OpenCV reads.
            samples = _with_opencv(trimmed)
        elif trimmed is not whole:
            return _decode(whole, header)
        if samples is not None and not (samples[-1, -8:] == _FILL).all():
            return samples
    raise FrameError(f"the JPEG data is damaged ({complaint})")


def _tidied(head: bytes) -> bytes:
    parts, position = [head[:2]], 2
    while found := _SEGMENT.search(head, position):
        position = found.end() + int.from_bytes(found[2], "big") - 2
        if found[1][0] in _NEEDED:
            parts.append(head[found.start() : position])
    return b"".join(parts)


def _decode(data: bytes, header: JpegImageFile, strict: bool = True) -> Array:
    grey = header.mode == "L"
    samples: Array = simplejpeg.decode_jpeg(data, "GRAY" if grey else "BGR", strict=strict)
    return samples[..., 0] if grey else samples


def _with_opencv(data: bytes) -> Array | None:
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYCOLOR)


def _has_every_restart(data: bytes, header: JpegImageFile, scan: int) -> bool:
    """A restart marker follows each interval of so many coded units, but the last."""
    found, intervals = len(_RESTART.findall(data, scan)), _INTERVAL.findall(data, 0, scan)
    if not (found and intervals) or header.info.get("progressive"):
        return True
    _, across, down, _ = zip(*header.layer, strict=True)
    unit = (8 * max(across), 8 * max(down)) if len(across) > 1 else (8, 8)
    units = math.ceil(header.width / unit[0]) * math.ceil(header.height / unit[1])
    return (found + 1) * int.from_bytes(intervals[-1], "big") >= units

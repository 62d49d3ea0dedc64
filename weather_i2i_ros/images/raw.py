"""The pixels of a sensor_msgs/Image."""

from typing import Any

import cv2
import numpy as np

from weather_i2i_ros.errors import FrameError
from weather_i2i_ros.images.bit_depth import BitDepth as BitDepth
from weather_i2i_ros.images.frame import Array, Frame, check_size
from weather_i2i_ros.images.rows import read_rows

# OpenCV names a Bayer pattern from its second row and column, ROS from the first.
BAYER = {
    "bayer_rggb": cv2.COLOR_BayerBG2BGR,
    "bayer_bggr": cv2.COLOR_BayerRG2BGR,
    "bayer_gbrg": cv2.COLOR_BayerGR2BGR,
    "bayer_grbg": cv2.COLOR_BayerGB2BGR,
}
# Layout: samples per pixel, and the conversion to BGR where one is needed.
_DEEP_LAYOUTS: dict[str, tuple[int, int | None]] = {
    "rgb": (3, None),
    "bgr": (3, None),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "mono": (1, cv2.COLOR_GRAY2BGR),
    **{name: (1, code) for name, code in BAYER.items()},
}
_LAYOUTS = _DEEP_LAYOUTS | {
    "uyvy": (2, cv2.COLOR_YUV2BGR_UYVY),
    "yuyv": (2, cv2.COLOR_YUV2BGR_YUY2),
    "nv12": (1, cv2.COLOR_YUV2BGR_NV12),
    "nv21": (1, cv2.COLOR_YUV2BGR_NV21),
}
# Encoding: layout and bytes per sample.
ENCODINGS: dict[str, tuple[str, int]] = {
    **{f"{layout}{8 * size}": (layout, size) for layout in _DEEP_LAYOUTS for size in (1, 2)},
    **{layout: (layout, 1) for layout in ("uyvy", "yuyv", "nv12", "nv21")},
    "yuv422": ("uyvy", 1),
    "yuv422_yuy2": ("yuyv", 1),
    "8uc1": ("mono", 1),
    "8uc3": ("bgr", 1),
    "8uc4": ("bgra", 1),
}
_DEPTH = {"16uc1": "u2", "32fc1": "f4", "64fc1": "f8"}


def develop(samples: Array, layout: str, depth: BitDepth) -> Frame:
    """A colour frame from 8- or 16-bit samples in the given layout."""
    if layout in BAYER and min(samples.shape[:2]) < 3:
        raise FrameError("a Bayer image under 3×3 cannot be demosaiced")
    if layout in ("rgba", "bgra") and samples.dtype != np.uint8:  # Opaque is 65535, whatever the colours' depth.
        samples, layout = cv2.cvtColor(samples, cv2.COLOR_BGRA2BGR), layout[:3]
    pixels = depth.to_8_bit(samples)
    conversion = _LAYOUTS[layout][1]
    if conversion is None:
        return Frame(pixels, bgr=layout == "bgr")
    return Frame(cv2.cvtColor(pixels, conversion), bgr=True)


def decode_raw(image: Any, depth: BitDepth) -> Frame:
    """The frame in an Image message. It may share the message's memory."""
    return develop(*raw_samples(image), depth)


def raw_samples(image: Any) -> tuple[Array, str]:
    """An Image's samples as rows × width × channels, and their layout."""
    encoding = image.encoding.strip().lower()
    if encoding in _DEPTH:
        raise FrameError(f"encoding {image.encoding!r} is depth, not colour")
    if encoding not in ENCODINGS:
        raise FrameError(f"encoding {image.encoding!r:.60} is not supported")
    layout, size = ENCODINGS[encoding]
    height, width, channels = image.height, image.width, _LAYOUTS[layout][0]
    check_size(height, width)
    planar = layout in ("nv12", "nv21")
    if layout not in _DEEP_LAYOUTS and (width % 2 or (planar and height % 2)):
        raise FrameError(f"{width}×{height} {image.encoding} has an odd side, which its chroma cannot cover")

    samples = read_rows(image, channels, np.dtype(f"u{size}"), planar)
    return samples.reshape(-1, width, channels), layout


def decode_depth(image: Any) -> Array:
    """The millimetres or metres in a depth Image."""
    dtype = _DEPTH.get(image.encoding.lower().replace("mono16", "16uc1"))
    if dtype is None:
        raise FrameError(f"depth must be 16UC1 or 32FC1, not {image.encoding!r:.60}")
    check_size(image.height, image.width)
    return read_rows(image, 1, np.dtype(dtype))

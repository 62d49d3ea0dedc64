"""A changed frame put back into its camera's own message: the same encoding, layout and header."""

import dataclasses
import io
from typing import Any

import cv2
import numpy as np
from PIL import Image

from weather_i2i_ros.images import messages
from weather_i2i_ros.images.bit_depth import BitDepth
from weather_i2i_ros.images.compressed import compressed_samples
from weather_i2i_ros.images.frame import Array, Frame
from weather_i2i_ros.images.raw import BAYER, develop, raw_samples

# BT.601 at limited range, as OpenCV reads these encodings. Columns are blue, green, red and the offset.
_TO_YUV = np.array([[24.966, 128.553, 65.481, 16], [112, -74.203, -37.797, 128], [-18.214, -93.786, 112, 128]])
_TO_YUV[:, :3] /= 255
_YUV_LAYOUTS = "uyvy", "yuyv", "nv12", "nv21"


def like_camera(message: Any, frame: Frame, depth: BitDepth) -> Any:
    """An Image or a CompressedImage like `message`, that shows `frame`. `depth` is as it was decoded with."""
    if message.__msgtype__ == messages.IMAGE:
        samples, layout = raw_samples(message)
        return dataclasses.replace(message, data=_into_rows(message, _changed(samples, layout, frame, depth)))
    samples, layout = compressed_samples(message)
    container = Image.open(io.BytesIO(message.data)).format
    if container == "PNG" and samples.ndim == 3:  # Its alpha channel was left out.
        whole = cv2.imdecode(message.data, cv2.IMREAD_UNCHANGED)
        samples, layout = (whole, f"{layout}a") if whole is not None and whole.shape[2:] == (4,) else (samples, layout)
    suffix = ".pnm" if container == "PPM" else ".jpg" if container == "MPO" else f".{container}"
    return dataclasses.replace(message, data=cv2.imencode(suffix, _changed(samples, layout, frame, depth))[1].ravel())


def to_samples(frame: Frame, layout: str) -> Array:
    """The 8-bit samples that a camera with this layout would give, without any alpha."""
    if layout in _YUV_LAYOUTS:
        return _yuv(frame, layout)
    if layout == "mono":
        return cv2.cvtColor(frame.pixels, cv2.COLOR_BGR2GRAY if frame.bgr else cv2.COLOR_RGB2GRAY)
    if layout not in BAYER:
        return frame.to_rgb() if layout.startswith("rgb") else frame.to_bgr()
    mosaic, order = np.empty(frame.shape, np.uint8), "bgr" if frame.bgr else "rgb"
    for place, colour in enumerate(layout.removeprefix("bayer_")):
        sites = np.s_[place // 2 :: 2, place % 2 :: 2]
        mosaic[sites] = frame.pixels[sites][..., order.index(colour)]
    return mosaic


def _changed(samples: Array, layout: str, frame: Frame, depth: BitDepth) -> Array:
    if layout in ("rgba", "bgra"):
        colours = cv2.cvtColor(samples, cv2.COLOR_BGRA2BGR)
        result = cv2.cvtColor(_changed(colours, layout[:3], frame, depth), cv2.COLOR_BGR2BGRA)
        result[..., 3] = samples[..., 3]
        return result
    new = to_samples(frame, layout)
    if samples.dtype == np.uint8 and layout not in BAYER:
        return new
    # Adding the change keeps what the 8-bit frame never had: the low bits, and a mosaic's outer rows.
    bits, kind = (8, cv2.CV_8U) if samples.dtype == np.uint8 else (depth.bits_for(samples), cv2.CV_16U)
    change = cv2.subtract(new, to_samples(develop(samples, layout, BitDepth(bits)), layout), dtype=cv2.CV_16S)
    old, white = samples.reshape(change.shape), 2**bits - 1
    moved = cv2.addWeighted(old, 1, change, white / 255, 0, dtype=kind)
    return moved if bits in (8, 16) else np.minimum(moved, np.maximum(old, white))


def _yuv(frame: Frame, layout: str) -> Array:
    height, width = frame.shape
    luma, *chroma = cv2.split(cv2.transform(frame.to_bgr(), _TO_YUV))
    size = width // 2, height // 2 if layout.startswith("nv") else height
    pairs = cv2.resize(cv2.merge(chroma[::-1] if layout == "nv21" else chroma), size, interpolation=cv2.INTER_AREA)
    rows = pairs.reshape(-1, width)
    if layout.startswith("nv"):
        return np.vstack([luma, rows])
    return cv2.merge([luma, rows] if layout == "yuyv" else [rows, luma])


def _into_rows(image: Any, samples: Array) -> Array:
    """The message's bytes with these rows in them. Padding, and any trailer of the camera's, stay."""
    ordered = np.ascontiguousarray(samples, samples.dtype.newbyteorder(">" if image.is_bigendian else "<"))
    rows = ordered.reshape(len(samples), -1).view(np.uint8)
    if rows.size == image.data.size:
        return rows.ravel()
    data, step = image.data.copy(), image.step if image.step >= rows.shape[1] else image.data.size // len(rows)
    data[: len(rows) * step].reshape(-1, step)[:, : rows.shape[1]] = rows
    return data

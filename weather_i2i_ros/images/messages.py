"""ROS messages as plain objects, to and from their serialised form, with no ROS installed.

The node subscribes and publishes raw: rclpy's own conversion would copy each frame twice more.
"""

import dataclasses
from typing import Any

import numpy as np
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from weather_i2i_ros.errors import FrameError
from weather_i2i_ros.images.compressed import decode_compressed, encode_grey, encode_image
from weather_i2i_ros.images.frame import Array, Frame
from weather_i2i_ros.images.raw import BitDepth, decode_raw
from weather_i2i_ros.images.video_packets import COMPRESSED_VIDEO, DEFINITIONS, FFMPEG_PACKET, Picture

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
IMAGES = IMAGE, COMPRESSED_IMAGE
CAMERAS = *IMAGES, COMPRESSED_VIDEO, FFMPEG_PACKET
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
DIAGNOSTICS = "diagnostic_msgs/msg/DiagnosticArray"

OK, WARN, ERROR = 0, 1, 2

# The messages used here are the same in every ROS 2 distribution.
TYPES = get_typestore(Stores.ROS2_HUMBLE)
for _msgtype, _definition in DEFINITIONS.items():
    TYPES.register(get_types_from_msg(_definition, _msgtype))


def new(msgtype: str, **fields: Any) -> Any:
    return TYPES.types[msgtype](**fields)


def deserialise(data: bytes | memoryview, msgtype: str) -> Any:
    """The message, whose arrays share `data`'s memory. A CompressedVideo gains the `header` that it lacks."""
    try:
        message: Any = TYPES.deserialize_cdr(memoryview(data), msgtype)
    except SerdeError as error:
        raise FrameError(f"the message is damaged: {error}") from error
    if msgtype == COMPRESSED_VIDEO:
        message.header = new("std_msgs/msg/Header", stamp=message.timestamp, frame_id=message.frame_id)
    return message


def serialise(message: Any) -> memoryview:
    return TYPES.serialize_cdr(message, message.__msgtype__)


def serialise_parts(message: Any) -> list[bytes | memoryview]:
    """Buffers that join up to the serialised message. An image's pixels, which end it, are not copied."""
    if message.__msgtype__ not in IMAGES:
        return [serialise(message)]
    head = TYPES.serialize_cdr(dataclasses.replace(message, data=message.data[:0]), message.__msgtype__)
    return [head[:-4], np.uint32(message.data.size).tobytes(), message.data.data]


def header(nanoseconds: int, frame_id: str = "") -> Any:
    sec, nanosec = divmod(nanoseconds, 10**9)
    stamp = new("builtin_interfaces/msg/Time", sec=sec, nanosec=nanosec)
    return new("std_msgs/msg/Header", stamp=stamp, frame_id=frame_id)


def stamp_ns(message: Any) -> int:
    return int(message.header.stamp.sec * 10**9 + message.header.stamp.nanosec)


def decode(message: Any, depth: BitDepth) -> Frame:
    """The frame in an Image, a CompressedImage, or a Picture from a VideoDecoder."""
    if isinstance(message, Picture):
        return message.frame()
    return (decode_raw if message.__msgtype__ == IMAGE else decode_compressed)(message, depth)


def image(header: Any, frame: Frame) -> Any:
    return _image(header, frame.pixels, "bgr8" if frame.bgr else "rgb8")


def mask(header: Any, pixels: Array) -> Any:
    return _image(header, pixels, "mono8")


def compressed(header: Any, frame: Frame, codec: str = "jpeg") -> Any:
    """A CompressedImage in `jpeg` or `png`, as image_transport writes it."""
    return _compressed(header, f"bgr8; {codec} compressed bgr8", encode_image(frame, f".{codec}"))


def compressed_mask(header: Any, pixels: Array) -> Any:
    return _compressed(header, "mono8; png compressed ", encode_grey(pixels))


def _compressed(header: Any, form: str, data: bytes) -> Any:
    return new(COMPRESSED_IMAGE, header=header, format=form, data=np.frombuffer(data, np.uint8))


def _image(header: Any, pixels: Array, encoding: str) -> Any:
    height, width = pixels.shape[:2]
    layout = {"encoding": encoding, "is_bigendian": 0, "step": pixels[0].size}
    return new(IMAGE, header=header, height=height, width=width, **layout, data=pixels.ravel())


def diagnostic(name: str, hardware_id: str, level: int, message: str, values: dict[str, object]) -> Any:
    """A DiagnosticStatus."""
    pairs = [
        new("diagnostic_msgs/msg/KeyValue", key=key, value=f"{v:.3f}" if isinstance(v, float) else str(v))
        for key, v in values.items()
    ]
    return new(
        "diagnostic_msgs/msg/DiagnosticStatus",
        level=level,
        name=name,
        message=message,
        hardware_id=hardware_id,
        values=pairs,
    )

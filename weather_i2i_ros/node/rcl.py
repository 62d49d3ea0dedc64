"""Taking and publishing through rcl, the C library under rclpy, on rclpy's own subscriptions and publishers.

rclpy holds the GIL through both, so two cameras could not use two cores, and it copies a frame twice more on the way in
and three times more on the way out. The structures below are the same from Humble on, but for their `rest`.
"""

import ctypes
import weakref
from ctypes import c_char_p, c_int32, c_int64, c_size_t, c_uint8, c_uint32, c_uint64, c_void_p
from typing import Any, NamedTuple

import numpy as np
from rclpy.impl.implementation_singleton import rclpy_implementation
from rosidl_generator_py import import_type_support

from weather_i2i_ros.errors import FrameError, WeatherError
from weather_i2i_ros.images import messages

_OK, _NOTHING_TO_TAKE = 0, 401
_NO_SEQUENCE_NUMBER = 2**64 - 1

_library = ctypes.CDLL(rclpy_implementation.__file__)  # Its dependencies' symbols are found through it.
_sensor_msgs = ctypes.CDLL(import_type_support("sensor_msgs").__file__)


class _Allocator(ctypes.Structure):
    _fields_ = (("functions", c_void_p * 4), ("state", c_void_p))


class _Error(ctypes.Structure):
    _fields_ = (("text", ctypes.c_char * 1024),)


class _Serialised(ctypes.Structure):
    """rcutils_uint8_array_t, which frees what rcl allocated for it."""

    _fields_ = (("buffer", c_void_p), ("length", c_size_t), ("capacity", c_size_t), ("allocator", _Allocator))

    def __del__(self, free: Any = _library.rcutils_uint8_array_fini, address: Any = ctypes.byref) -> None:
        free(address(self))


class _MessageInfo(ctypes.Structure):
    """The start of rmw_message_info_t, and room for the rest, which differs between distributions."""

    _fields_ = (("sent", c_int64), ("received", c_int64), ("sequence", c_uint64), ("rest", c_uint8 * 232))


class _String(ctypes.Structure):
    _fields_ = (("data", c_char_p), ("size", c_size_t), ("capacity", c_size_t))


class _Image(ctypes.Structure):
    """sensor_msgs__msg__Image, and zeros for any flags that follow a sequence's capacity."""

    _fields_ = (
        ("sec", c_int32),
        ("nanosec", c_uint32),
        ("frame_id", _String),
        ("height", c_uint32),
        ("width", c_uint32),
        ("encoding", _String),
        ("is_bigendian", c_uint8),
        ("step", c_uint32),
        ("data", c_void_p),
        ("size", c_size_t),
        ("capacity", c_size_t),
        ("rest", c_uint8 * 32),
    )


_library.rcutils_get_default_allocator.restype = _Allocator
_library.rcutils_get_error_string.restype = _Error
_library.rcutils_error_is_set.restype = ctypes.c_bool
_sensor_msgs.sensor_msgs__msg__Image__create.restype = c_void_p
_ALLOCATOR = _library.rcutils_get_default_allocator()


class Taken(NamedTuple):
    message: Any
    """As `messages.deserialise` gives it, or the FrameError that says why it cannot be read."""
    sequence: int | None = None
    """Its publisher's count of it, if the middleware gives one."""


def take(subscription: Any, msgtype: str) -> Taken | None:
    """The oldest waiting message, if there is one."""
    info = _MessageInfo()
    try:
        message = _take_image(subscription, info) if msgtype == messages.IMAGE else _take(subscription, msgtype, info)
    except FrameError as error:
        message = error
    if message is None:
        return None
    return Taken(message, None if info.sequence in (0, _NO_SEQUENCE_NUMBER) else info.sequence)


def _take(subscription: Any, msgtype: str, info: _MessageInfo) -> Any | None:
    taken = _Serialised(allocator=_ALLOCATOR)
    if not _take_into(taken, _library.rcl_take_serialized_message, subscription, info):
        return None
    return messages.deserialise(_borrowed(taken.buffer, taken.length, taken), msgtype)


def _take_image(subscription: Any, info: _MessageInfo) -> Any | None:
    """The middleware fills a C message with one copy of the pixels, where it makes two for a serialised one."""
    address = _sensor_msgs.sensor_msgs__msg__Image__create()
    image = _Image.from_address(address)
    weakref.finalize(image, _sensor_msgs.sensor_msgs__msg__Image__destroy, c_void_p(address)).atexit = False
    _library.rcutils_reset_error()
    taken = _take_into(image, _library.rcl_take, subscription, info)
    # Of a message that it cannot read, Cyclone DDS hands over a part, and Fast DDS may leave no sign but that part.
    if _library.rcutils_error_is_set() or (image.encoding.size and not taken):
        _library.rcutils_reset_error()
        raise FrameError("the message is damaged: the middleware cannot read it as an Image")
    if not taken:
        return None
    try:
        frame_id, encoding = image.frame_id.data.decode(), image.encoding.data.decode()
    except UnicodeDecodeError as error:
        raise FrameError(f"the message is damaged: {error}") from error
    stamp = messages.new("builtin_interfaces/msg/Time", sec=image.sec, nanosec=image.nanosec)
    return messages.new(
        messages.IMAGE,
        header=messages.new("std_msgs/msg/Header", stamp=stamp, frame_id=frame_id),
        encoding=encoding,
        data=np.frombuffer(_borrowed(image.data, image.size, image), np.uint8),
        **{name: getattr(image, name) for name in ("height", "width", "is_bigendian", "step")},
    )


def _take_into(target: ctypes.Structure, function: Any, subscription: Any, info: _MessageInfo) -> bool:
    with subscription.handle:
        code = function(c_void_p(subscription.handle.pointer), ctypes.byref(target), ctypes.byref(info), None)
    return _succeeded(code, "take a message")


def _borrowed(address: int, size: int, owner: object) -> memoryview:
    """Memory that `owner` frees, and which therefore keeps it alive."""
    if not size:
        return memoryview(b"")
    data: Any = (c_uint8 * size).from_address(address)
    data.owner = owner
    return memoryview(data).cast("B").toreadonly()


def publish(publisher: Any, message: Any) -> None:
    """An Image's pixels go straight from their array into the middleware's buffer."""
    if message.__msgtype__ != messages.IMAGE:
        publisher.publish(b"".join(messages.serialise_parts(message)))
        return
    header, pixels = message.header, np.ascontiguousarray(message.data)
    frame_id, encoding = (_string(text.encode()) for text in (header.frame_id, message.encoding))
    image = _Image(
        *(header.stamp.sec, header.stamp.nanosec, frame_id),
        *(message.height, message.width, encoding, message.is_bigendian, message.step),
        *(pixels.ctypes.data, pixels.nbytes, pixels.nbytes),
    )
    with publisher.handle:
        _succeeded(_library.rcl_publish(c_void_p(publisher.handle.pointer), ctypes.byref(image), None), "publish")


def _string(text: bytes) -> _String:
    return _String(text, len(text), len(text) + 1)


def _succeeded(code: int, action: str) -> bool:
    if code not in (_OK, _NOTHING_TO_TAKE):
        cause = _library.rcutils_get_error_string().text.decode(errors="replace")
        _library.rcutils_reset_error()
        raise WeatherError(f"ROS could not {action}: {cause}")
    return code == _OK

"""Taking and publishing through rcl, the C library under rclpy, on rclpy's own subscriptions and publishers.

rclpy holds the GIL through both, so two cameras could not use two cores, and it copies a frame once more on the way in
and three times more on the way out.
"""

import ctypes
from ctypes import c_char_p, c_int32, c_int64, c_size_t, c_uint8, c_uint32, c_uint64, c_void_p
from typing import Any

import numpy as np
from rclpy.impl.implementation_singleton import rclpy_implementation

from weather_i2i_ros.errors import WeatherError
from weather_i2i_ros.images import messages

_OK, _NOTHING_TO_TAKE = 0, 401
_NO_SEQUENCE_NUMBER = 2**64 - 1

_library = ctypes.CDLL(rclpy_implementation.__file__)  # Its dependencies' symbols are found through it.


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
_ALLOCATOR = _library.rcutils_get_default_allocator()


def take(subscription: Any) -> tuple[memoryview, int | None] | None:
    """The oldest waiting message, serialised, and its publisher's count of it if the middleware gives one."""
    taken, info = _Serialised(allocator=_ALLOCATOR), _MessageInfo()
    with subscription.handle:
        code = _library.rcl_take_serialized_message(
            c_void_p(subscription.handle.pointer), ctypes.byref(taken), ctypes.byref(info), None
        )
    if not _succeeded(code, "take a message"):
        return None
    data: Any = (c_uint8 * taken.length).from_address(taken.buffer) if taken.length else (c_uint8 * 1)()
    data.owner = taken
    return memoryview(data).cast("B").toreadonly(), None if info.sequence in (0, _NO_SEQUENCE_NUMBER) else info.sequence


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

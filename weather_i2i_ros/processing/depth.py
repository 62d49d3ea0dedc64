"""The last few depth images of a camera, for fog."""

from typing import Any

from weather_i2i_ros.images import messages
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.images.raw import decode_depth

MAX_MESSAGES = 8
SAME_STAMP_NS = 5_000_000
MAX_GAP_NS = 100_000_000


class RecentDepth:
    def __init__(self) -> None:
        self._messages: list[Any] = []

    def add(self, message: Any) -> None:
        self._messages = [*self._messages[1 - MAX_MESSAGES :], message]  # A new list: another thread may be reading.

    def has_reached(self, stamp_ns: int) -> bool:
        """Whether waiting would bring nothing nearer to this stamp."""
        return bool(self._messages) and messages.stamp_ns(self._messages[-1]) >= stamp_ns - SAME_STAMP_NS

    def nearest(self, stamp_ns: int) -> Any | None:
        def gap(message: Any) -> int:
            return abs(messages.stamp_ns(message) - stamp_ns)

        return min((message for message in self._messages if gap(message) <= MAX_GAP_NS), key=gap, default=None)

    def at(self, stamp_ns: int) -> Array | None:
        message = self.nearest(stamp_ns)
        return None if message is None else decode_depth(message)

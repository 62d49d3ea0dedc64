"""One camera's depth topic, subscribed while fog, rain or snow needs it."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rclpy.node import Node

from weather_i2i_ros.errors import FrameError
from weather_i2i_ros.images import messages
from weather_i2i_ros.node.receiver import Receiver
from weather_i2i_ros.node.ros_types import all_reliable, qos
from weather_i2i_ros.processing.depth import RecentDepth


class DepthLink:
    def __init__(self, node: Node, receiver: Receiver, topic: str, depth: RecentDepth) -> None:
        self._node, self._receiver, self._topic, self._depth = node, receiver, topic, depth
        self._subscription: Any = None
        self._reliable: bool | None = None
        self._lock = threading.Lock()
        self._waiting: tuple[int, Callable[[], None]] | None = None
        self._missed = 0

    def refresh(self, needed: bool) -> None:
        offers = self._node.get_publishers_info_by_topic(self._topic) if needed and self._topic else []
        reliable = all_reliable(offers) if offers else None
        if reliable != self._reliable:
            self._receiver.unsubscribe(self._subscription)
            self._subscription, self._reliable = None, reliable
            if reliable is not None:
                profile = qos(reliable, 3)
                self._subscription = self._receiver.subscribe(messages.IMAGE, self._topic, profile, self._receive)

    def diagnose(self) -> dict[str, object]:
        return {"fog_without_depth": self._missed} if self._topic else {}

    def when_ready(self, stamp_ns: int, then: Callable[[], None]) -> None:
        """Calls `then` once the depth for this stamp is in, or else when the next frame comes."""
        with self._lock:
            self._release()
            self._waiting = stamp_ns, then
            if self._subscription is None or self._depth.has_reached(stamp_ns):
                self._release()

    def _receive(self, message: Any, _sequence: int | None) -> None:
        if isinstance(message, FrameError):
            return
        with self._lock, suppress(FrameError):  # It then shows as fog without depth.
            self._depth.add(message)
            if self._waiting and self._depth.has_reached(self._waiting[0]):
                self._release()

    def _release(self) -> None:
        if self._waiting:
            (stamp_ns, then), self._waiting = self._waiting, None
            self._missed += self._depth.nearest(stamp_ns) is None
            then()

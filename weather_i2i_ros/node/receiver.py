"""A thread that takes the cameras' messages, so that none waits for the executor or pays for its bookkeeping."""

import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.exceptions import InvalidHandle
from rclpy.guard_condition import GuardCondition
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import QoSProfile

from weather_i2i_ros.node import rcl
from weather_i2i_ros.node.ros_types import ros_type

Callback = Callable[[Any, int | None], None]
"""Given the two fields of `rcl.Taken`. It must be quick."""


class _HiddenFromExecutors(ReentrantCallbackGroup):
    def can_execute(self, entity: Any) -> bool:
        return False


class Receiver:
    def __init__(self, node: Node) -> None:
        self._node, self._group = node, _HiddenFromExecutors()
        self._callbacks: dict[Any, tuple[str, Callback]] = {}  # With the message type.
        self._changed = GuardCondition(None, None, node.context)
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="receiver", daemon=True)
        self._thread.start()

    def subscribe(self, msgtype: str, topic: str, qos: QoSProfile, callback: Callback) -> Any:
        subscription = self._node.create_subscription(
            ros_type(msgtype), topic, lambda _: None, qos, callback_group=self._group, raw=True
        )
        self._callbacks[subscription] = msgtype, callback
        self._changed.trigger()
        return subscription

    def unsubscribe(self, subscription: Any | None) -> None:
        if self._callbacks.pop(subscription, None):
            self._node.destroy_subscription(subscription)  # It ends once the thread has let go of it.
            self._changed.trigger()

    def stop(self) -> None:
        self._stopping = True
        self._changed.trigger()
        self._thread.join()
        for subscription in list(self._callbacks):
            self.unsubscribe(subscription)
        self._changed.destroy()

    def _run(self) -> None:
        while not self._stopping:
            for subscription in self._wait():
                try:
                    self._deliver(subscription)
                except InvalidHandle:
                    pass
                except Exception as error:  # One message must never end the thread.
                    self._node.get_logger().error(f"{subscription.topic}: {error}", throttle_duration_sec=5)

    def _deliver(self, subscription: Any) -> None:
        if entry := self._callbacks.get(subscription):
            msgtype, callback = entry
            if (taken := rcl.take(subscription, msgtype)) and subscription in self._callbacks:
                callback(*taken)

    def _wait(self) -> list[Any]:
        """The subscriptions that have a message."""
        subscriptions = list(self._callbacks)
        with ExitStack() as in_use:
            waiting = rclpy_implementation.WaitSet(len(subscriptions), 1, 0, 0, 0, 0, self._node.context.handle)
            waiting.clear_entities()
            waiting.add_guard_condition(self._changed.handle)
            by_pointer = {}
            for subscription in subscriptions:
                with suppress(InvalidHandle):
                    in_use.enter_context(subscription.handle)
                    waiting.add_subscription(subscription.handle)
                    by_pointer[subscription.handle.pointer] = subscription
            waiting.wait(-1)
            return [by_pointer[pointer] for pointer in waiting.get_ready_entities("subscription") if pointer]

"""Two executors for one node, so that a parameter that takes seconds to set holds up no frame.

rclpy's multi-threaded executor would do that too, but slows every frame.
"""

import threading
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.service import Service

STOP_POLL_S = 0.2


class _TopicExecutor(SingleThreadedExecutor):
    def can_execute(self, entity: Any) -> bool:
        return not isinstance(entity, Service) and super().can_execute(entity)


class _ServiceExecutor(SingleThreadedExecutor):
    def __init__(self, node: Node) -> None:
        super().__init__(context=node.context)
        self._node = node  # `add_node` would take it from the other executor.
        group = MutuallyExclusiveCallbackGroup()  # In the default one, a running service excludes every topic.
        for service in node.services:
            group.add_entity(service)
            service.callback_group = group

    def get_nodes(self) -> list[Node]:
        return [self._node]

    def can_execute(self, entity: Any) -> bool:
        return isinstance(entity, Service) and super().can_execute(entity)


def spin(node: Node, stop: threading.Event) -> bool:
    """Serves the node until `stop` is set. Returns False if a service call is still running."""
    topics, services = _TopicExecutor(context=node.context), _ServiceExecutor(node)
    topics.add_node(node)

    def serve() -> None:
        while not stop.is_set():
            try:
                services.spin_once(STOP_POLL_S)
            except Exception as error:  # rclpy raises on a malformed request, before the node sees it.
                node.get_logger().error(f"a service call failed: {error}")

    thread = threading.Thread(target=serve, name="services", daemon=True)
    thread.start()
    while not stop.is_set():
        topics.spin_once()  # The node's timers wake it.
    thread.join(2 * STOP_POLL_S)
    return not thread.is_alive()

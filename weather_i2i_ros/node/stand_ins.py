"""Listeners for the shared-memory ports of subscribers that were killed.

Fast DDS goes on sending to such a subscriber until its lease ends, which by default takes 20 s. While nobody listens on
its port, the port is made and removed again for each 64 kB of every frame, and a 1080p frame takes longer to publish
than the next takes to come. A new participant listens on the lowest free port, and throws away what is not for it.
"""

import os
import resource
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from rclpy.context import Context
from rclpy.node import Node
from rclpy.utilities import get_rmw_implementation_identifier

LIFETIME_S = 25.0
MAX_STAND_INS = 4
"""Processes that ended earlier may have left lower ports free."""
# Making a port touches a dozen new pages and changes this folder. A new buffer does only the first.
PORTS = "/dev/shm"
BYTES_PER_FAULT, MIN_FAULTS, JUST_NOW_S, FRAMES_IN_A_ROW = 16_384, 64, 0.02, 2


class StandIns:
    def __init__(self, node: Node) -> None:
        self._node, self._lock = node, threading.Lock()
        self._needed = "fastrtps" in get_rmw_implementation_identifier() and os.path.isdir(PORTS)
        self._streaks: Counter[str] = Counter()  # By topic.
        self._nodes: list[Node] = []
        self._until = 0.0

    @contextmanager
    def watching(self, topic: str, size: int) -> Iterator[None]:
        """Publish an image of `size` bytes inside the block."""
        before = _page_faults() if self._needed else 0
        yield
        faults = self._needed and _page_faults() - before >= max(MIN_FAULTS, size // BYTES_PER_FAULT)
        churns = faults and time.time() - os.stat(PORTS).st_mtime < JUST_NOW_S
        self._streaks[topic] = self._streaks[topic] + 1 if churns else 0
        if self._streaks[topic] >= FRAMES_IN_A_ROW:
            self._add(topic)

    def expire(self) -> None:
        if self._nodes and time.monotonic() > self._until:
            self.close()

    def close(self) -> None:
        with self._lock:
            nodes, self._nodes = self._nodes, []
        for node in nodes:
            node.destroy_node()
            node.context.try_shutdown()

    def _add(self, topic: str) -> None:
        with self._lock:
            if len(self._nodes) == MAX_STAND_INS or not self._streaks[topic]:  # Another thread may have added one.
                return
            if not self._nodes:
                self._node.get_logger().info(f"a subscriber of {topic} seems to have been killed")
            context, name = Context(), f"_stand_in_{os.getpid()}_{len(self._nodes)}"  # An underscore hides a node.
            try:
                context.init([], initialize_logging=False, domain_id=self._node.context.get_domain_id())
                self._nodes.append(Node(name, context=context, enable_rosout=False, start_parameter_services=False))
            except Exception as error:  # Security may allow no further participant, and frames must go on.
                self._needed = False
                self._node.get_logger().warning(f"cannot stand in for it: {error}")
            self._until = time.monotonic() + LIFETIME_S
            self._streaks.clear()


def _page_faults() -> int:
    return resource.getrusage(resource.RUSAGE_THREAD).ru_minflt

"""Plays frames to a node in another process and times what comes back: for the demo and benchmarks."""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import rclpy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image

from weather_i2i_ros.errors import WeatherError
from weather_i2i_ros.images import messages
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.node.transport import confine_to_loopback

NODE_COMMAND = [sys.executable, "-m", "weather_i2i_ros.node.main"]
CONNECT_S = 30.0
MAX_IN_FLIGHT = 60


@contextmanager
def loopback_ros() -> Iterator[Any]:
    """An rclpy node that, with every process started inside the block, stays on loopback."""
    confine_to_loopback()
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("player")
    try:
        yield node
    finally:
        node.destroy_node()
        rclpy.shutdown()


@contextmanager
def running(command: list[str], **options: Any) -> Iterator[subprocess.Popen[Any]]:
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)  # The signal that `ros2 launch` passes on to its nodes.


def kill(process: subprocess.Popen[Any]) -> None:
    """SIGKILL, and then removes the 64 MB of shared memory that Fast DDS would leave behind."""
    open_files = [Path(os.path.realpath(link)) for link in Path(f"/proc/{process.pid}/fd").glob("*")]
    process.kill()
    for lock in open_files:
        if re.fullmatch("/dev/shm/fast(dds|rtps)_[0-9a-f]+_el", str(lock)):  # Only a segment's owner holds its lock.
            lock.with_name(lock.name.removesuffix("_el")).unlink(missing_ok=True)
            lock.unlink(missing_ok=True)


class Playback(NamedTuple):
    latencies: dict[int, float]
    """Milliseconds from publishing to receipt, by the number of each frame that came back."""
    rate_hz: float


class Player:
    """A camera on `source`, and a viewer of `results`. A frame has come back once all of them have it."""

    def __init__(self, node: Any, source: str, *results: str) -> None:
        self._node = node
        self._publisher = node.create_publisher(Image, source, 3)
        self._results = results
        self._subscriptions = [
            node.create_subscription(Image, result, partial(self._receive, result), 3, raw=True) for result in results
        ]
        self._sent: dict[int, tuple[int, float, dict[str, Any]]] = {}  # By stamp: number, when it left, answers.
        self._on_result: Callable[[int, Any, float], None] = lambda *_: None

    def close(self) -> None:
        self._node.destroy_publisher(self._publisher)
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)

    def connect(self, frame: Frame, process: subprocess.Popen[Any]) -> None:
        """Send `frame` until the node answers."""
        deadline = time.monotonic() + CONNECT_S
        while not self.play([frame] * 2, 10.0, drain_s=0.0).latencies:
            if process.poll() is not None:
                raise WeatherError("the node stopped; its message is above")
            if time.monotonic() > deadline:
                raise WeatherError(f"the node did not answer in {CONNECT_S:.0f} s; try `weather-i2i doctor`")
        self._spin_until(time.monotonic() + 0.2)

    def play(
        self,
        frames: Iterable[Frame],
        rate_hz: float,
        on_result: Callable[[int, Any], None] | None = None,
        drain_s: float = 1.0,
    ) -> Playback:
        latencies: dict[int, float] = {}

        def record(number: int, answers: Any, latency_ms: float) -> None:
            latencies[number] = latency_ms
            if on_result:
                on_result(number, answers)

        self._on_result, self._sent = record, {}
        due = start = time.monotonic()
        for number, frame in enumerate(frames):
            stamp = time.time_ns()
            if len(self._sent) > MAX_IN_FLIGHT:
                del self._sent[next(iter(self._sent))]
            data = bytes(messages.serialise(messages.image(messages.header(stamp, "camera"), frame)))
            self._sent[stamp] = number, time.monotonic(), {}
            self._publisher.publish(data)
            # After a stall, carry on at the set rate as a camera would, not in a burst.
            due = max(due + 1 / rate_hz, time.monotonic() + 0.5 / rate_hz)
            self._spin_until(due)
        self._spin_until(due + drain_s, lambda: not self._sent)
        return Playback(latencies, len(latencies) / (due - start))

    def _spin_until(self, deadline: float, done: Callable[[], bool] = lambda: False) -> None:
        while (left := deadline - time.monotonic()) > 0 and not done():
            rclpy.spin_once(self._node, timeout_sec=left)

    def _receive(self, result: str, data: Any) -> None:
        now = time.monotonic()
        message = messages.deserialise(data, messages.IMAGE)
        if (stamp := messages.stamp_ns(message)) in self._sent:
            number, sent, answers = self._sent[stamp]
            answers[result] = message
            if len(answers) == len(self._results):
                del self._sent[stamp]
                self._on_result(number, [answers[name] for name in self._results], 1000 * (now - sent))

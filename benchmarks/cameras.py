"""One to six cameras through one node, and the time from its start to its first frame."""

import struct
import time

import numpy as np
import rclpy
from common import foggy_frames, parser, print_machine
from rclpy.node import Node
from sensor_msgs.msg import Image

from weather_i2i_ros.images import messages
from weather_i2i_ros.memory import keep_freed_frames
from weather_i2i_ros.node.player import NODE_COMMAND, loopback_ros, running

STAMP = struct.Struct("<4xiI")  # What a serialised image starts with.

options = parser(__doc__)
options.add_argument("--cameras", type=int, nargs="+", default=[1, 4, 6])
options.add_argument("--rate", type=float, default=15)
options.add_argument("--seconds", type=float, default=20)
arguments = options.parse_args()
keep_freed_frames()
print_machine()
frames = foggy_frames(arguments.frames, (720, 1280), 15)
payloads = [bytes(messages.serialise(messages.image(messages.header(0), frame)))[STAMP.size :] for frame in frames]


def measure(node: Node, count: int) -> None:
    names, latencies = [f"/of{count}/cam{number}" for number in range(count)], [[] for _ in range(count)]

    def receive(data: bytes, into: list[float]) -> None:
        seconds, nanoseconds = STAMP.unpack_from(data)
        into.append(1000 * (time.time() - seconds - nanoseconds / 1e9))

    publishers = [node.create_publisher(Image, f"{name}/image_raw", 3) for name in names]
    for name, into in zip(names, latencies, strict=True):
        node.create_subscription(Image, f"{name}/sunny/image", lambda data, into=into: receive(data, into), 3, raw=True)

    def spin(until: float) -> None:
        while (left := until - time.monotonic()) > 0:
            rclpy.spin_once(node, timeout_sec=left)

    def play(ticks: int) -> None:
        """The cameras are synchronised, which is the hard case."""
        start = time.monotonic()
        for tick in range(ticks):
            data = b"\0\1\0\0" + STAMP.pack(*divmod(time.time_ns(), 10**9))[4:] + payloads[tick % len(payloads)]
            for publisher in publishers:
                publisher.publish(data)
            spin(start + (tick + 1) / arguments.rate)

    began, topics = time.monotonic(), ",".join(f"{name}/image_raw" for name in names)
    with running([*NODE_COMMAND, "--ros-args", "--log-level", "error", "-p", f"cameras:=[{topics}]"]) as process:
        while not all(latencies) and process.poll() is None:
            play(1)
        first = time.monotonic() - began
        spin(time.monotonic() + 0.5)
        for into in latencies:
            into.clear()
        play(sent := round(arguments.seconds * arguments.rate))
        spin(time.monotonic() + 1)
    median, slow = np.percentile(np.concatenate(latencies), [50, 99])
    print(
        f"{count} at 720p and {arguments.rate:g} Hz: first frames after {first:.1f} s; the worst camera lost "
        f"{sent - min(map(len, latencies))} of {sent}; median {median:.1f} ms, 99% within {slow:.1f} ms"
    )


with loopback_ros() as player:
    for cameras in arguments.cameras:
        measure(player, cameras)

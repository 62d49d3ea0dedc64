"""Synchronised cameras through one node, and through a bare relay. Sender and receiver share the node's cores."""

import struct
import sys
import time
from pathlib import Path

import numpy as np
import psutil
from common import foggy_frames, parser, print_machine
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import Image

from weather_i2i_ros.images import messages
from weather_i2i_ros.memory import keep_freed_frames
from weather_i2i_ros.node.player import NODE_COMMAND, loopback_ros, running

STAMP = struct.Struct("<4xiI")  # What a serialised image starts with.

options = parser(__doc__)
options.add_argument("--cameras", type=int, nargs="+", default=[1, 4, 6])
options.add_argument("--height", type=int, default=1080, help="of a 16:9 frame")
options.add_argument("--rate", type=float, default=30)
options.add_argument("--seconds", type=float, default=20)
options.add_argument("--through", nargs="+", choices=["relay", "node"], default=["relay", "node"])
arguments = options.parse_args()
keep_freed_frames()
print_machine()
frames = foggy_frames(arguments.frames, (arguments.height, arguments.height * 16 // 9), 8)
payloads = [bytes(messages.serialise(messages.image(messages.header(0), frame)))[STAMP.size :] for frame in frames]


def cpu_seconds(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def measure(node: Node, count: int, through: str) -> None:
    names, latencies = [f"/{through}{count}/cam{number}" for number in range(count)], [[] for _ in range(count)]
    executor = SingleThreadedExecutor()
    executor.add_node(node)

    def receive(data: bytes, into: list[float]) -> None:
        seconds, nanoseconds = STAMP.unpack_from(data)
        into.append(1000 * (time.time() - seconds - nanoseconds / 1e9))

    publishers = [node.create_publisher(Image, f"{name}/image_raw", 3) for name in names]
    for name, into in zip(names, latencies, strict=True):
        node.create_subscription(Image, f"{name}/sunny/image", lambda data, into=into: receive(data, into), 3, raw=True)

    def spin(until: float) -> None:
        while (left := until - time.monotonic()) > 0:
            executor.spin_once(left)

    def play(ticks: int) -> float:
        """Returns the rate that was kept. Like a camera, it sends no burst after a stall."""
        due = start = time.monotonic()
        for tick in range(ticks):
            data = b"\0\1\0\0" + STAMP.pack(*divmod(time.time_ns(), 10**9))[4:] + payloads[tick % len(payloads)]
            for publisher in publishers:
                publisher.publish(data)
            spin(due := max(due + 1 / arguments.rate, time.monotonic() + 0.25 / arguments.rate))
        return ticks / (due - start)

    began, topics = time.monotonic(), ",".join(f"{name}/image_raw" for name in names)
    command = [*NODE_COMMAND, "--ros-args", "--log-level", "error", "-p", f"cameras:=[{topics}]"]
    if through == "relay":
        command = [sys.executable, str(Path(__file__).with_name("relay.py")), *names]
    with running(command) as process:
        while not all(latencies) and process.poll() is None:
            play(1)
        first = time.monotonic() - began
        play(round(arguments.rate))
        spin(time.monotonic() + 0.5)
        for into in latencies:
            into.clear()
        processes = psutil.Process(process.pid), psutil.Process()
        before = np.array([cpu_seconds(each) for each in processes])
        rate = play(sent := round(arguments.seconds * arguments.rate))
        spin(time.monotonic() + 0.5)
        own, peers = 1000 * ([cpu_seconds(each) for each in processes] - before) / (sent * count)
    executor.remove_node(node)
    median, slow = np.percentile(np.concatenate(latencies), [50, 99])
    lost = 1 - sum(map(len, latencies)) / (sent * count)
    print(
        f"{through}, {count} at {arguments.height}p and {rate:.1f} Hz: first frames after {first:.1f} s; "
        f"{lost:.1%} lost, and {sent - min(map(len, latencies))} of {sent} by the worst camera; "
        f"median {median:.1f} ms, 99% within {slow:.1f} ms; "
        f"CPU per frame {own:.1f} ms, and {peers:.1f} ms to send and receive it"
    )


with loopback_ros() as player:
    for cameras in arguments.cameras:
        for name in arguments.through:
            measure(player, cameras, name)

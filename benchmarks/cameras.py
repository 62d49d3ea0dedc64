"""Synchronised cameras through one node, and through a bare relay. Sender and receiver share the node's cores."""

import json
import shlex
import shutil
import struct
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np
import psutil
from common import bonnet_mask, foggy_frames, parser, print_machine, video_packets
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from weather_i2i_ros.images import messages
from weather_i2i_ros.inference.model import DEFAULT_MODEL
from weather_i2i_ros.memory import keep_freed_frames
from weather_i2i_ros.node import rcl
from weather_i2i_ros.node.player import NODE_COMMAND, loopback_ros, running
from weather_i2i_ros.node.receiver import Receiver
from weather_i2i_ros.node.ros_types import qos, ros_type

STAMP = struct.Struct("<4xiI")  # What a serialised image starts with.

options = parser(__doc__)
options.add_argument("--cameras", type=int, nargs="+", default=[1, 4, 6])
options.add_argument("--height", type=int, default=1080, help="of a 16:9 frame")
options.add_argument("--rate", type=float, default=30)
options.add_argument("--seconds", type=float, default=20)
options.add_argument("--through", nargs="+", choices=["relay", "node"], default=["relay", "node"])
options.add_argument("--source", choices=["raw", "jpeg", "h264", "h265"], default="raw")
options.add_argument("--compressed", action="store_true", help="receive /compressed in place of the image")
options.add_argument("--pairs", action="store_true", help="group the cameras two by two")
options.add_argument("--models", action="store_true", help="give each camera a model of its own")
options.add_argument("--mask", action="store_true", help="hide the lowest fifth of each frame")
options.add_argument(
    "--peers", choices=["rclpy", "rcl"], default="rclpy", help="rcl sends and receives with a C++ node's copies alone"
)
options.add_argument("--command", type=shlex.split, default=NODE_COMMAND, help="what starts the node")
arguments = options.parse_args()
keep_freed_frames()
print_machine()
frames = foggy_frames(arguments.frames, (arguments.height, arguments.height * 16 // 9), 8)


def camera_messages() -> list:
    header = messages.header(0)
    if arguments.source in ("raw", "jpeg"):
        return [(messages.image if arguments.source == "raw" else messages.compressed)(header, f) for f in frames]
    packets = video_packets([*frames, *frames[::-1]], arguments.source, 8_000_000)
    return [messages.new(messages.COMPRESSED_IMAGE, header=header, format=arguments.source, data=p) for p in packets]


playlist = camera_messages()
payloads = [bytes(messages.serialise(message))[STAMP.size :] for message in playlist]


def node_command(topics: list[str], folder: Path) -> list[str]:
    parameters = {"cameras": topics}
    if arguments.pairs:
        parameters["groups"] = [",".join(topics[n : n + 2]) for n in range(0, len(topics), 2)]
    if arguments.models:
        parameters["models"] = [
            str(shutil.copytree(DEFAULT_MODEL, tempfile.mkdtemp(dir=folder), dirs_exist_ok=True)) for _ in topics
        ]
    if arguments.mask:
        cv2.imwrite(str(folder / "mask.png"), bonnet_mask(frames[0].shape))
        parameters["masks"] = [str(folder / "mask.png")] * len(topics)
    settings = (word for name, value in parameters.items() for word in ("-p", f"{name}:={json.dumps(value)}"))
    return [*arguments.command, "--ros-args", "--log-level", "error", *settings]


def cpu_seconds(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def measure(node: Node, count: int, through: str, folder: Path) -> None:
    names, latencies = [f"/{through}{count}/cam{number}" for number in range(count)], [[] for _ in range(count)]
    executor = SingleThreadedExecutor()
    executor.add_node(node)

    receiver, numbers = Receiver(node), cycle(range(len(playlist)))
    topics = [f"{name}/image_raw" for name in names]
    publishers = [node.create_publisher(ros_type(playlist[0].__msgtype__), topic, 3) for topic in topics]

    def send(number: int) -> None:
        if arguments.peers == "rcl":
            playlist[number].header = messages.header(time.time_ns())
            for publisher in publishers:
                rcl.publish(publisher, playlist[number])
            return
        data = b"\0\1\0\0" + STAMP.pack(*divmod(time.time_ns(), 10**9))[4:] + payloads[number]
        for publisher in publishers:
            publisher.publish(data)

    def listen(name: str, into: list[float]) -> None:
        def record(seconds: int, nanoseconds: int) -> None:
            into.append(1000 * (time.time() - seconds - nanoseconds / 1e9))

        topic = f"{name}/sunny/image" + "/compressed" * arguments.compressed
        msgtype = messages.COMPRESSED_IMAGE if arguments.compressed else messages.IMAGE
        if arguments.peers == "rcl":
            receiver.subscribe(msgtype, topic, qos(True, 3), lambda message, _: record(0, messages.stamp_ns(message)))
        else:
            node.create_subscription(
                ros_type(msgtype), topic, lambda data: record(*STAMP.unpack_from(data)), 3, raw=True
            )

    for name, into in zip(names, latencies, strict=True):
        listen(name, into)

    def spin(until: float) -> None:
        while (left := until - time.monotonic()) > 0:
            executor.spin_once(left)

    def play(ticks: int) -> float:
        """Returns the rate that was kept. Like a camera, it sends no burst after a stall."""
        due = start = time.monotonic()
        for _ in range(ticks):
            send(next(numbers))
            spin(due := max(due + 1 / arguments.rate, time.monotonic() + 0.25 / arguments.rate))
        return ticks / (due - start)

    began, command = time.monotonic(), node_command(topics, folder)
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
    receiver.stop()
    executor.remove_node(node)
    median, slow = np.percentile(np.concatenate(latencies), [50, 99])
    lost = 1 - sum(map(len, latencies)) / (sent * count)
    print(
        f"{through}, {count} at {arguments.height}p and {rate:.1f} Hz: first frames after {first:.1f} s; "
        f"{lost:.1%} lost, and {sent - min(map(len, latencies))} of {sent} by the worst camera; "
        f"median {median:.1f} ms, 99% within {slow:.1f} ms; "
        f"CPU per frame {own:.1f} ms, and {peers:.1f} ms to send and receive it"
    )


relayed = arguments.source == "raw" and not arguments.compressed
with loopback_ros() as player, tempfile.TemporaryDirectory() as scratch:
    for cameras in arguments.cameras:
        for name in arguments.through if relayed else ["node"]:
            measure(player, cameras, name, Path(scratch))

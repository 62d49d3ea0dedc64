"""The `replay_bag` executable: plays a bag's cameras at their recorded pace.

Unlike `ros2 bag play`, it takes ROS 1 bags and cut ones, and waits for the node to subscribe.
"""

import argparse
import os
import sys
import threading
import time
from functools import cache
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path
from typing import Any

import rclpy
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import remove_ros_args

from weather_i2i_ros.errors import FrameError, WeatherError
from weather_i2i_ros.images import messages
from weather_i2i_ros.images.video_packets import video_format
from weather_i2i_ros.node.main import stop_on_signals
from weather_i2i_ros.node.ros_types import ros_type
from weather_i2i_ros.node.transport import profile_settings
from weather_i2i_ros.recordings.bags.bag import Bag
from weather_i2i_ros.recordings.bags.camera import require_cameras
from weather_i2i_ros.recordings.bags.names import LegalNames, legal_name
from weather_i2i_ros.recordings.bags.records import Record
from weather_i2i_ros.recordings.bags.summary import BagSummary, summarise
from weather_i2i_ros.recordings.paths import is_bag

LOOK_AHEAD_NS = 10 * 10**9


def _opening(path: Path) -> tuple[Bag, BagSummary]:
    """What the bag holds in the ten seconds from its first frame. A large one is not read through."""
    if not is_bag(path):
        raise WeatherError(f"{path} is not a bag")
    bag = Bag(path)
    start = next((record.time_ns for record in bag.records() if record.topic.msgtype in messages.CAMERAS), 1 << 62)
    return bag, summarise(takewhile(lambda record: record.time_ns < start + LOOK_AHEAD_NS, bag.records()))


def cameras_in(path: Path) -> list[str]:
    """Under the names that they are played on."""
    return [legal_name(camera.topic.name) for camera in require_cameras(*_opening(path), [])[0]]


@cache
def _played_as(msgtype: str) -> str:
    """A video type whose ROS package is not installed goes out as a CompressedImage, which the node reads too."""
    return msgtype if find_spec(msgtype.partition("/")[0]) else messages.COMPRESSED_IMAGE


def _payload(record: Record) -> bytes:
    if _played_as(record.topic.msgtype) == record.topic.msgtype:
        return bytes(record.data)
    try:
        packet = messages.deserialise(record.data, record.topic.msgtype)
    except FrameError:
        return bytes(record.data)  # The node counts it as damaged.
    fields = {"header": packet.header, "format": video_format(packet), "data": packet.data}
    return bytes(messages.serialise(messages.new(messages.COMPRESSED_IMAGE, **fields)))


def _play(node: Any, path: Path, loop: bool, stop: threading.Event) -> None:
    bag, summary = _opening(path)
    publishers: dict[str, Any] = {}
    names = LegalNames()

    def publisher(name: str, msgtype: str) -> Any:
        if name not in publishers:
            if (legal := names.of(name)) != name:
                node.get_logger().warning(f"playing {name!a} as {legal}, which ROS 2 accepts")
            publishers[name] = node.create_publisher(ros_type(_played_as(msgtype)), legal, 5)
        return publishers[name]

    cameras = [publisher(*camera.topic[:2]) for camera in summary.cameras.values()]
    for name in summary.first_info:
        publisher(name, messages.CAMERA_INFO)
    node.get_logger().info("waiting until something listens to a camera's outputs")
    while not any(camera.get_subscription_count() for camera in cameras) and not stop.wait(0.1):
        pass
    stop.wait(0.5)  # For the other subscriptions to match.
    while not stop.is_set():
        offset = None
        for record in bag.records():
            if record.topic.msgtype in (*messages.CAMERAS, messages.CAMERA_INFO):
                offset = time.monotonic() - record.time_ns / 1e9 if offset is None else offset
                if stop.wait(offset + record.time_ns / 1e9 - time.monotonic()):
                    return
                publisher(*record.topic[:2]).publish(_payload(record))
        for loss in bag.losses:
            node.get_logger().warning(loss)
        if stop.wait(0.1 if loop else 1.0) or not loop:  # The last frames are still on their way.
            return


def main() -> int:
    stop = stop_on_signals()
    parser = argparse.ArgumentParser("replay_bag", description=__doc__)
    parser.add_argument("bag", type=Path)
    parser.add_argument("--loop", action="store_true")
    arguments = parser.parse_args(remove_ros_args()[1:])
    os.environ.update(profile_settings(os.environ))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("replay_bag")
    try:
        _play(node, arguments.bag, arguments.loop, stop)
    except WeatherError as error:
        node.get_logger().fatal(str(error))
        return 1
    finally:
        node.destroy_node()
        rclpy.shutdown()
    return 0


if __name__ == "__main__":
    sys.exit(main())

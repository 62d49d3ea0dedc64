"""The node's memory while cameras come and go, sizes change, time jumps back, frames are corrupt and models swap."""

import argparse
import shutil
import tempfile
import time
from collections import Counter

import numpy as np
import psutil
import rclpy
from common import foggy_frames
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import Image

from weather_i2i_ros.images import messages
from weather_i2i_ros.inference.model import DEFAULT_MODEL
from weather_i2i_ros.node.player import NODE_COMMAND, loopback_ros, running

CAMERAS, RATE_HZ = 3, 10
SHAPES = (240, 320), (376, 1241), (480, 640), (720, 1280)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--minutes", type=float, default=30)
minutes = parser.parse_args().minutes
rng, counts, resident = np.random.default_rng(0), Counter(), []
pictures = [foggy_frames(None, shape, 4) for shape in SHAPES]
topics = [f"/cam{number}/image_raw" for number in range(CAMERAS)]
command = [*NODE_COMMAND, "--ros-args", "--log-level", "error", "-p", f"cameras:=[{','.join(topics)}]"]

with tempfile.TemporaryDirectory() as folder, loopback_ros() as node, running(command) as process:
    models = "", shutil.copytree(DEFAULT_MODEL, f"{folder}/model")
    for topic in topics:
        output = topic.replace("image_raw", "sunny/image")
        node.create_subscription(Image, output, lambda _: counts.update(["frames out"]), 5, raw=True)
    client = node.create_client(SetParameters, "/translate_node/set_parameters")
    client.wait_for_service()
    cameras, sizes, stamps = {}, [0] * CAMERAS, [1e6] * CAMERAS

    def happens(name: str, once_in: float) -> bool:
        counts[name] += (now := bool(rng.random() < 1 / once_in))
        return now

    start = time.monotonic()
    for tick in range(round(60 * RATE_HZ * minutes)):
        for number, topic in enumerate(topics):
            if number not in cameras:
                if happens("cameras came", 3 * RATE_HZ):
                    cameras[number] = node.create_publisher(Image, topic, 3)
            elif happens("cameras left", 40 * RATE_HZ):
                node.destroy_publisher(cameras.pop(number))
            elif cameras[number].get_subscription_count():
                sizes[number] = (sizes[number] + happens("size changes", 10 * RATE_HZ)) % len(SHAPES)
                stamps[number] += 1 / RATE_HZ - 20 * happens("jumps back", 30 * RATE_HZ)
                message = messages.image(messages.header(int(stamps[number] * 1e9)), pictures[sizes[number]][tick % 4])
                if happens("corrupt frames", 100):
                    message.data = message.data[: rng.integers(len(message.data))]
                counts["frames in"] += 1
                cameras[number].publish(bytes(messages.serialise(message)))
        if happens("model swaps", 20 * RATE_HZ):
            change = Parameter("model", value=models[counts["model swaps"] % 2]).to_parameter_msg()
            swap = client.call_async(SetParameters.Request(parameters=[change]))
            swap.add_done_callback(lambda done: counts.update(["swaps accepted"] * done.result().results[0].successful))
        while (left := start + (tick + 1) / RATE_HZ - time.monotonic()) > 0:
            rclpy.spin_once(node, timeout_sec=left)
        if tick % RATE_HZ == 0:
            resident.append(psutil.Process(process.pid).memory_info().rss / 1e6)
    threads, alive = psutil.Process(process.pid).num_threads(), process.poll() is None

print(f"alive: {alive}, with {threads} threads; " + ", ".join(f"{count:,} {name}" for name, count in counts.items()))
print("resident MB in each sixth of the run:", *(f"{np.median(part):.0f}" for part in np.array_split(resident, 6)))

"""The share of frames that the normalised stream loses at 30 Hz, undisturbed and through each disturbance."""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import psutil
from common import foggy_frames, parser, print_machine
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter

from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.inference.model import DEFAULT_MODEL
from weather_i2i_ros.memory import keep_freed_frames
from weather_i2i_ros.node.player import NODE_COMMAND, Player, kill, loopback_ros, running
from weather_i2i_ros.node.transport import LOOPBACK_UNICAST, PROFILE_VARIABLES

RATE_HZ = 30
LEAD_FRAMES = 15  # Played before the disturbance.

VIEWER = """
import signal, sys, rclpy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image
signal.signal(signal.SIGINT, signal.SIG_DFL)
rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
node = rclpy.create_node("viewer")
node.create_subscription(Image, sys.argv[1], lambda _: None, 3, raw=True)
print(flush=True)
rclpy.spin(node)
"""
# No GPU is needed: the build is one that keeps a core busy outside the GIL, as TensorRT's does, and never ends.
BUILDING_NODE = """
import hashlib, sys
from weather_i2i_ros.inference import selection
from weather_i2i_ros.node.main import main
def build(*_):
    while True:
        hashlib.pbkdf2_hmac("sha256", b"", b"", 10**7)
selection.require_driver = lambda: None
selection.gpu_backend = lambda _: build
sys.exit(main())
"""


class Disturbance(NamedTuple):
    change: dict[str, Any] | None = None
    viewer: str = ""
    """The stream that a second, reliable viewer takes."""
    kill_viewer: bool = False
    stock_lease: bool = False
    command: list[str] = NODE_COMMAND
    seconds: float = 12


def write_generator(folder: Path, channels: int = 256, layers: int = 18) -> str:
    """Random weights, as many and as slow as a ResNet generator's."""
    widths, rng, make = [3, *[channels] * layers, 3], np.random.default_rng(0), onnx.helper
    nodes, weights = [], []
    for layer, (before, after) in enumerate(itertools.pairwise(widths)):
        kernel = rng.normal(0, (9 * before) ** -0.5, (after, before, 3, 3)).astype(np.float32)
        weights.append(onnx.numpy_helper.from_array(kernel, f"w{layer}"))
        nodes.append(make.make_node("Conv", [f"x{layer}", f"w{layer}"], [f"x{layer + 1}"], pads=[1] * 4))
    first, last = (
        make.make_tensor_value_info(f"x{n}", onnx.TensorProto.FLOAT, [1, 3, 32, 32]) for n in (0, len(nodes))
    )
    graph = make.make_graph(nodes, "generator", [first], [last], weights)
    onnx.save(make.make_model(graph, ir_version=8, opset_imports=[make.make_opsetid("", 17)]), folder / "network.onnx")
    (folder / "card.yaml").write_text("format_version: 1\nname: generator\nkind: image\nwidth: 32\nheight: 32\n")
    return str(folder)


@contextmanager
def viewing(disturbance: Disturbance, folder: Path) -> Iterator[Callable[[], None]]:
    """Yields what kills the viewer."""
    if not disturbance.viewer:
        yield lambda: None
        return
    environment = dict(os.environ)
    if disturbance.stock_lease:
        before, _, rest = LOOPBACK_UNICAST.read_text().partition("<discovery_config>")
        (profile := folder / "stock_lease.xml").write_text(before + rest.partition("</discovery_config>")[2])
        environment |= {name: str(profile) for name in PROFILE_VARIABLES if name in environment}
    command = [sys.executable, "-c", VIEWER, f"/camera/{disturbance.viewer}/image"]
    with running(command, env=environment, stdout=subprocess.PIPE) as viewer:
        viewer.stdout.readline()
        yield lambda: kill(viewer)


def measure(node: Any, frames: list[Frame], disturbance: Disturbance, folder: Path) -> str:
    client = node.create_client(SetParametersAtomically, "/translate_node/set_parameters_atomically")
    count, arrivals, notes = round(disturbance.seconds * RATE_HZ), [], []

    def set_parameters(change: dict[str, Any]) -> None:
        began, parameters = time.monotonic(), [Parameter(k, value=v).to_parameter_msg() for k, v in change.items()]
        notes.append("no answer")

        def answered(call: Any) -> None:
            verdict = "accepted" if call.result().result.successful else "rejected"
            notes[0] = f"{verdict} after {time.monotonic() - began:.1f} s"

        client.call_async(SetParametersAtomically.Request(parameters=parameters)).add_done_callback(answered)

    def disturbed(kill_viewer: Callable[[], None]) -> Iterator[Frame]:
        for number in range(count):
            if number == LEAD_FRAMES and disturbance.change:
                set_parameters(disturbance.change)
            if number == LEAD_FRAMES and disturbance.kill_viewer:
                kill_viewer()
            yield frames[number % len(frames)]
        arrivals.append(time.monotonic())  # A stream that never came back has a gap up to here.

    with (
        running([*disturbance.command, "--ros-args", "--log-level", "error"]) as process,
        viewing(disturbance, folder) as kill_viewer,
        closing(Player(node, "/camera/image_raw", "/camera/sunny/image")) as player,
    ):
        player.connect(frames[0], process)
        client.wait_for_service(10)
        arrivals.append(began := time.monotonic())
        cpu_before = sum(psutil.Process(process.pid).cpu_times()[:2])
        latencies, _ = player.play(disturbed(kill_viewer), RATE_HZ, lambda *_: arrivals.append(time.monotonic()))
        cores = (sum(psutil.Process(process.pid).cpu_times()[:2]) - cpu_before) / (time.monotonic() - began)
    node.destroy_client(client)
    median = np.median(list(latencies.values()))
    lost = count - len(latencies)
    figures = f"lost {lost / count:.1%} ({lost} of {count}), longest gap {1000 * np.diff(arrivals).max():.0f} ms"
    return ", ".join([figures, f"median latency {median:.1f} ms", f"{cores:.2f} cores in the node's process", *notes])


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--only", default="", help="run the disturbances whose name holds this")
    options.add_argument("--height", type=int, default=720, help="of a 16:9 frame")
    options.add_argument("--seconds", type=float, help="for each; the default outlasts every lease and load")
    arguments = options.parse_args()
    keep_freed_frames()
    print_machine()
    frames = foggy_frames(arguments.frames, (arguments.height, arguments.height * 16 // 9))
    with tempfile.TemporaryDirectory() as temporary, loopback_ros() as node:
        folder = Path(temporary)
        disturbances = {
            "undisturbed": Disturbance(),
            "a bad model path": Disturbance({"model": "~models/night"}),
            "a model is loaded": Disturbance({"model": str(DEFAULT_MODEL)}),
            "occlusions are switched on": Disturbance({"occlusions": ["raindrops"]}, viewer="raindrops"),
            "a slow weather model is loaded": Disturbance({"weather_model": write_generator(folder)}, viewer="weather"),
            "an engine builds": Disturbance(command=[sys.executable, "-c", BUILDING_NODE]),
            "a viewer is killed": Disturbance(viewer="sunny", kill_viewer=True),
            "a viewer with the stock lease is killed": Disturbance(
                viewer="sunny", kill_viewer=True, stock_lease=True, seconds=22
            ),
        }
        for name, disturbance in disturbances.items():
            if arguments.only in name:
                timed = disturbance._replace(seconds=arguments.seconds or disturbance.seconds)
                print(f"{name}: {measure(node, frames, timed, folder)}", flush=True)


if __name__ == "__main__":
    main()

"""The node as a process: signals, exit statuses, colcon and launch."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import cv2
import pytest

pytest.importorskip("rclpy")

from weather_i2i_ros.node.player import NODE_COMMAND, running

from support import bags
from support.pictures import contrast, difference
from support.ros_peer import image_message, pixels

REPLAY = "weather_i2i_ros.node.replay"
ROOT = Path(__file__).parents[2]
CAPTURE = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
BUILDING_FOREVER = """
import sys, time
from weather_i2i_ros.inference.selection import Selection
from weather_i2i_ros.node.main import main
Selection.ready = lambda *_: None
Selection.prepare = lambda *_: time.sleep(600)
sys.exit(main())
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("state", ["idle", "busy", "building"])
def test_signals_end_it_quietly(peer, fog, number, state):
    command = [sys.executable, "-c", BUILDING_FOREVER] if state == "building" else NODE_COMMAND
    with running([*command, "--ros-args", "-r", f"__ns:={peer.namespace}"], **CAPTURE) as process:
        if state == "idle":
            peer.until(lambda: peer.node.count_publishers("camera/sunny/image"))
        else:
            camera, message = peer.camera(), image_message(cv2.resize(fog, (1920, 1080)))
            peer.exchange(camera, message, peer.listen())
            for _ in range(3):
                camera.publish(message)
        process.send_signal(number)
        output = process.communicate(timeout=10)[0]
    assert process.returncode == 0
    assert all(line.startswith(("[INFO]", "[WARN]")) for line in output.splitlines()), output


def test_a_bad_model_ends_it_with_one_line():
    result = subprocess.run([*NODE_COMMAND, "--ros-args", "-p", "model:=/nowhere"], timeout=60, **CAPTURE)
    assert result.returncode == 1
    assert result.stdout.strip().endswith("/nowhere is not a model folder: it has no card.yaml")
    assert "Traceback" not in result.stdout


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """A copy of the package built by colcon. Returns a function that makes a command to run in it."""
    pytest.importorskip("colcon_ros")
    folder = tmp_path_factory.mktemp("workspace")
    unwanted = shutil.ignore_patterns(".*", "*.egg-info", "build", "install", "log", "runs", "demo_output")
    shutil.copytree(ROOT, folder / "src/weather_i2i_ros", ignore=unwanted)
    built = subprocess.run([sys.executable, "-m", "colcon", "build"], cwd=folder, **CAPTURE)
    assert built.returncode == 0, built.stdout
    script = 'export PATH="$1:$PATH"; cd "$0"; source install/setup.bash; shift; exec "$@"'
    return lambda *command: ["bash", "-c", script, str(folder), os.path.dirname(sys.executable), *command]


def test_colcon_installs_a_node_that_finds_the_active_venv(workspace, peer, fog):
    executable = "install/weather_i2i_ros/lib/weather_i2i_ros/translate_node"
    assert subprocess.check_output(workspace("head", "-1", executable), text=True) == "#!/usr/bin/env python3\n"
    with running(workspace(executable, "--ros-args", "-r", f"__ns:={peer.namespace}")):
        (image,) = peer.exchange(peer.camera(), image_message(fog), peer.listen())
    assert contrast(pixels(image)) > 1.4 * contrast(fog)


@pytest.mark.parametrize("arguments", [False, True], ids=["bare", "with_arguments"])
def test_launch(workspace, peer, translator, fog, tmp_path, arguments):
    pytest.importorskip("launch_ros")
    command, name, expected = ["ros2", "launch", "weather_i2i_ros", "translate.launch.py"], "/camera", translator(fog)
    if arguments:
        (tmp_path / "mine.yaml").write_text("/**:\n  ros__parameters:\n    strength: 0.0\n    cameras: [unused]\n")
        command += [f"params_file:={tmp_path}/mine.yaml", "cameras:=a/image_raw, b/image_raw"]
        command += [f"namespace:={peer.namespace}", "bit_depth:=12"]
        name, expected = "b", fog
    with running(workspace(*command), **CAPTURE) as process:
        try:
            camera, images = peer.camera(f"{name}/image_raw"), peer.listen(f"{name}/sunny/image")
            (image,) = peer.exchange(camera, image_message(fog), images)
        finally:
            process.send_signal(signal.SIGINT)
            print(output := process.communicate(timeout=20)[0])
    assert difference(pixels(image), expected).mean() < 1
    assert "finished cleanly" in output


@pytest.mark.parametrize("launched", [False, True])
def test_a_bag_replays_into_the_live_node(request, peer, translator, fog, tmp_path, launched):
    topic = f"{peer.namespace}/cam/image_raw"
    bag = bags.write_ros1(tmp_path / "a b.bag", [bags.frame_entry(n, fog, topic) for n in range(5)])
    commands = [[*NODE_COMMAND, "--ros-args", "-p", f"cameras:=[{topic}]"], [sys.executable, "-m", REPLAY, bag]]
    if launched:
        pytest.importorskip("launch_ros")
        launch = "ros2", "launch", "weather_i2i_ros", "translate.launch.py", f"bag:={bag}", "loop:=true"
        commands = [request.getfixturevalue("workspace")(*launch)]
    images = peer.listen("cam/sunny/image")
    with ExitStack() as stack:
        for command in commands:
            stack.enter_context(running(command))
        peer.until(lambda: len(images) >= (7 if launched else 3))
    assert difference(pixels(images[-1]), translator(fog)).mean() < 1

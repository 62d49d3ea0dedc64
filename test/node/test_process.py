"""The node as a process: signals, exit statuses, colcon and launch."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack

import cv2
import pytest

pytest.importorskip("rclpy")

from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python

from weather_i2i_ros.node.player import NODE_COMMAND, running

from support import bags
from support.pictures import contrast, difference
from support.ros_peer import image_message, pixels
from support.source import copy_source

REPLAY = "weather_i2i_ros.node.replay"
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


def colcon_build(folder, *options):
    """Builds a copy of the package. Returns a function that makes a command to run in that workspace."""
    pytest.importorskip("colcon_ros")
    copy_source(folder / "src/weather_i2i_ros")
    built = subprocess.run([sys.executable, "-m", "colcon", "build", *options], cwd=folder, **CAPTURE)
    assert built.returncode == 0, built.stdout
    script = 'export PATH="$1:$PATH"; cd "$0"; source install/setup.bash; shift; exec "$@"'
    return lambda *command: ["bash", "-c", script, str(folder), os.path.dirname(sys.executable), *command]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return colcon_build(tmp_path_factory.mktemp("workspace"))


@pytest.mark.parametrize("symlinks", [False, True], ids=["copied", "symlinked"])
def test_colcon_installs_a_node_that_finds_the_active_venv(request, peer, fog, tmp_path, symlinks):
    workspace = colcon_build(tmp_path, "--symlink-install") if symlinks else request.getfixturevalue("workspace")
    folder = "install/weather_i2i_ros/lib/weather_i2i_ros"
    for name in ("translate_node", "replay_bag", "weather-i2i"):
        first_line = subprocess.check_output(workspace("head", "-1", f"{folder}/{name}"), text=True)
        assert first_line == "#!/usr/bin/env python3\n"
    with running(workspace(f"{folder}/translate_node", "--ros-args", "-r", f"__ns:={peer.namespace}")):
        (image,) = peer.exchange(peer.camera(), image_message(fog), peer.listen())
    assert contrast(pixels(image)) > 1.4 * contrast(fog)


@pytest.mark.parametrize("arguments", [False, True], ids=["bare", "with_arguments"])
def test_launch(workspace, peer, translator, fog, tmp_path, arguments):
    pytest.importorskip("launch_ros")
    command, name, expected = ["ros2", "launch", "weather_i2i_ros", "translate.launch.py"], "/camera", translator(fog)
    if arguments:
        (tmp_path / "mine.yaml").write_text("/**:\n  ros__parameters:\n    strength: 0.0\n    cameras: [unused]\n")
        command += [f"params_file:={tmp_path}/mine.yaml", "cameras:=a/image_raw, b/image_raw"]
        command += [f"namespace:={peer.namespace}", "bit_depth:=12", "groups:=a/image_raw,b/image_raw"]
        command += ["strengths:=1,0.5", "output_namespaces:=,second", "remap:=second/sunny/image:=b/sunny/image"]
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
    assert ("share one correction" in output) == ("/second/sunny/image is remapped to" in output) == arguments


@pytest.mark.parametrize("nested", [False, True], ids=["root", "nested"])
def test_a_launch_argument_wins_over_every_section_of_a_parameter_file(workspace, peer, tmp_path, nested):
    pytest.importorskip("launch_ros")
    namespace = f"{peer.namespace}/front" if nested else ""
    node = f"{namespace}/translate_node"
    sections = dict.fromkeys(("/**", node, "/**/translate_node"), "seed: 1, strength: 0.25, cameras: [a], severity: 2")
    (tmp_path / "mine.yaml").write_text("".join(f"{k}: {{ros__parameters: {{{v}}}}}\n" for k, v in sections.items()))
    arguments = [f"params_file:={tmp_path}/mine.yaml", "seed:=7", "strength:=1e-5", "cameras:=y", "backend:=cpu"]
    arguments += ["ramp:=0=0,30=5"]
    arguments += [f"namespace:={namespace}"] if nested else []
    with running(workspace("ros2", "launch", "weather_i2i_ros", "translate.launch.py", *arguments)):
        client = peer.node.create_client(GetParameters, f"{node}/get_parameters")
        peer.until(client.service_is_ready)
        answer = client.call_async(GetParameters.Request(names=["seed", "strength", "cameras", "severity", "ramp"]))
        peer.until(answer.done)
    assert [parameter_value_to_python(value) for value in answer.result().values] == [7, 1e-5, ["y"], 2, "0=0,30=5"]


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

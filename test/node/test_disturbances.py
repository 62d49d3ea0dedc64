"""The normalised stream goes on, whatever else the node is doing."""

import mmap
import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import psutil
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.msg import Parameter, ParameterValue
from rcl_interfaces.srv import SetParameters
from sensor_msgs.msg import Image

from weather_i2i_ros.errors import BackendError
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.inference import selection
from weather_i2i_ros.inference.model import NETWORK
from weather_i2i_ros.node import render_client, stand_ins
from weather_i2i_ros.node.parameters import PARAMETERS
from weather_i2i_ros.node.player import NODE_COMMAND, kill, running
from weather_i2i_ros.node.render_server import RenderServer
from weather_i2i_ros.node.render_settings import render_settings

from support.pictures import difference
from support.ros_peer import image_message, pixels, values


def render_processes(parent=None):
    return [child for child in psutil.Process(parent).children() if "render_server" in " ".join(child.cmdline())]


@pytest.fixture
def assert_flowing(peer, translator, fog):
    camera, images = peer.camera(), peer.listen()

    def check():
        for _ in range(3):
            assert np.array_equal(pixels(*peer.exchange(camera, image_message(fog), images)), translator(fog))

    check.camera = camera
    return check


@pytest.mark.parametrize("name", ["model", "weather_model"])
def test_frames_flow_while_a_load_is_blocked(start, peer, assert_flowing, model_copy, name):
    start()
    network = model_copy / NETWORK
    weights = network.read_bytes()
    network.unlink()
    os.mkfifo(network)
    call = peer.begin_set(**{name: str(model_copy)})
    with network.open("wb") as slow_disk:  # This returns once the load has begun.
        assert_flowing()
        assert not call.done()
        slow_disk.write(weights)
    peer.until(call.done)
    assert call.result().result.successful


def test_no_value_of_any_live_parameter_ends_it(start, peer, assert_flowing):
    start()
    odd_values = ["~nobody/x", "a=b", "{", float("nan"), -(2**63), [1, 2], [b"x"], ["~nobody/x"]]
    for name in (name for name, parameter in PARAMETERS.items() if parameter.live):
        for value in odd_values if name != "weather_model" else odd_values[3:]:  # Each path starts a process.
            result = peer.set(**{name: value})
            assert result.reason or (result.successful and type(value) is int), (name, value)
    assert_flowing()


def test_a_malformed_request_does_not_end_it(start, peer, assert_flowing):
    start()
    client = peer.node.create_client(SetParameters, "translate_node/set_parameters")
    assert client.wait_for_service(30)
    client.call_async(SetParameters.Request(parameters=[Parameter(name="seed", value=ParameterValue(type=99))]))
    assert_flowing()
    assert peer.set(seed=1).successful


def test_a_render_process_that_hangs_or_dies_costs_only_its_own_streams(
    start, peer, assert_flowing, model_copy, fog, monkeypatch
):
    monkeypatch.setattr(render_client, "RESTART_INTERVAL_S", 0)
    start(weather_model=str(model_copy))
    camera, weather = assert_flowing.camera, peer.listen("camera/weather/image")
    peer.exchange(camera, image_message(fog), weather)
    (process,) = render_processes()
    process.suspend()
    assert_flowing()
    assert peer.set(strength=1.0).successful
    process.kill()
    peer.diagnosis("the render process ended with status -9", lambda: camera.publish(image_message(fog)))
    peer.exchange(camera, image_message(fog), weather)

    assert "~models/night" in peer.set(weather_model="~models/night").reason
    peer.exchange(camera, image_message(fog), weather)
    assert peer.set(weather_model="").successful
    assert not render_processes()


def test_a_weather_model_that_hangs_can_be_replaced(model_copy, fog, monkeypatch):
    defaults = {name: parameter.default for name, parameter in PARAMETERS.items()}
    server, settings = RenderServer(), render_settings(defaults | {"weather_model": str(model_copy), "backend": "cpu"})
    server.configure(settings, reload_weather=True)
    release = threading.Event()
    monkeypatch.setattr(server._weather, "run", lambda *_, **__: release.wait(60))
    with pytest.raises(BackendError, match="the weather model: inference hangs"):
        server.add_weather(Frame(fog, bgr=False))
    server.configure(settings, reload_weather=True)
    assert server.add_weather(Frame(fog, bgr=False)).amount > 0
    release.set()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_pytorch_stays_out_of_the_node(peer, fog):
    with running([*NODE_COMMAND, "--ros-args", "-r", f"__ns:={peer.namespace}"]) as node:
        assert peer.set(occlusions=["dirt"]).successful
        peer.exchange(peer.camera(), image_message(fog), peer.listen("camera/dirt/image"))
        assert not any("libtorch" in mapped.path for mapped in psutil.Process(node.pid).memory_maps())


@pytest.mark.parametrize("killed", [True, False])
def test_a_render_process_that_is_stuck_in_a_load_ends_with_the_node(peer, model_copy, killed):
    network = model_copy / NETWORK
    network.unlink()
    os.mkfifo(network)
    with running([*NODE_COMMAND, "--ros-args", "-r", f"__ns:={peer.namespace}"]) as node:
        peer.begin_set(weather_model=str(model_copy))
        with network.open("wb"):  # This returns once the load has begun.
            (process,) = render_processes(node.pid)
            if killed:
                kill(node)
            else:
                node.send_signal(signal.SIGINT)
            assert node.wait(30) == (-signal.SIGKILL if killed else 0)
            peer.until(lambda: has_ended(process))


def test_a_slow_occluded_translation_holds_up_no_normalised_one(start, peer, assert_flowing, fog, monkeypatch):
    translator = start(occlusions=["dirt"], translate_occluded=True).rig.setups.cameras[0].translator
    blocked, release, run = threading.Event(), threading.Event(), translator.run

    def slow_on_dirt(frame, *arguments, **options):
        if not np.array_equal(frame.pixels, fog):
            blocked.set()
            release.wait(60)
        return run(frame, *arguments, **options)

    monkeypatch.setattr(translator, "run", slow_on_dirt)
    peer.listen("camera/dirt/sunny/image")
    peer.until(blocked.is_set, lambda: assert_flowing.camera.publish(image_message(fog)))
    assert_flowing()
    release.set()


VIEWER = """
import sys, rclpy
from sensor_msgs.msg import Image
rclpy.init(args=[])
node = rclpy.create_node("viewer")
node.create_subscription(Image, sys.argv[1], lambda _: None, 3)
rclpy.spin(node)
"""


def test_a_killed_viewer_is_forgotten_long_before_the_stock_lease_of_20_s(peer):
    publisher = peer.camera("watched", Image)
    with running([sys.executable, "-c", VIEWER, publisher.topic_name], stderr=subprocess.DEVNULL) as viewer:
        peer.until(publisher.get_subscription_count)
        kill(viewer)
    peer.until(lambda: publisher.get_subscription_count() == 0, timeout=12)


def test_a_stand_in_comes_for_ports_that_are_made_again_and_again_and_then_goes(peer, monkeypatch, tmp_path):
    monkeypatch.setattr(stand_ins, "PORTS", tmp_path)
    monkeypatch.setattr(stand_ins, "JUST_NOW_S", 60)
    watch = stand_ins.StandIns(peer.node)
    if not watch._needed:
        pytest.skip("only Fast DDS has such ports")

    def publish(new_pages, folder_age_s):
        with watch.watching("image", 1 << 20), mmap.mmap(-1, 1 << 20) as memory:
            memory.write(bytes(new_pages * 4096))
            os.utime(tmp_path, (0, time.time() - folder_age_s))

    def count():
        return sum(name.startswith(f"_stand_in_{os.getpid()}_") for name in peer.node.get_node_names())

    for harmless in 3 * [(200, 100)] + 3 * [(0, 0)] + [(200, 0), (0, 0), (200, 0)]:
        publish(*harmless)
    assert not watch._nodes
    publish(200, 0)
    peer.until(lambda: count() == 1)
    watch.expire()
    assert watch._nodes
    watch._until = 0
    watch.expire()
    peer.until(lambda: count() == 0)


def test_auto_serves_from_the_cpu_while_engines_build_and_past_their_limit(
    gpu, start, peer, translator, fog, monkeypatch
):
    monkeypatch.setattr(selection, "MAX_GPU_SHAPES", 1)
    monkeypatch.setattr(selection.Selection, "_time", lambda self, backend, _: float(backend is self._cpu))
    gpu.may_build.clear()
    start(backend="auto")
    camera, images, statuses = peer.camera(), peer.listen(), peer.listen("camera/sunny/status", DiagnosticArray)

    def served(frame):
        image, report = peer.exchange(camera, image_message(frame), images, statuses)
        assert difference(pixels(image), translator(frame)).mean() < 0.6
        assert report.status[0].level == DiagnosticStatus.OK
        return values(report.status[0])["backend"], values(report.status[0])["reason"]

    assert served(fog) == ("cpu", "the engine is still building")
    gpu.may_build.set()
    peer.until(lambda: served(fog) == ("tensorrt", ""))
    assert served(fog[:90]) == ("cpu", "")

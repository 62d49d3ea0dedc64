import threading

import pytest


@pytest.fixture(scope="session")
def ros():
    rclpy = pytest.importorskip("rclpy")
    from rclpy.signals import SignalHandlerOptions

    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    yield rclpy
    rclpy.shutdown()


@pytest.fixture
def peer(ros):
    from support.ros_peer import Peer

    result = Peer()
    yield result
    result.node.destroy_node()


@pytest.fixture
def start(ros, peer, monkeypatch):
    """Starts the node in this process, in the peer's namespace."""
    from weather_i2i_ros.node.executors import spin
    from weather_i2i_ros.node.translate_node import TranslateNode

    monkeypatch.setattr("weather_i2i_ros.node.translate_node.DIAGNOSTICS_S", 0.25)
    started, stop = [], threading.Event()

    def start_node(*remappings, **parameters):
        values = {"backend": "cpu"} | parameters
        overrides = [ros.parameter.Parameter(name, value=value) for name, value in values.items()]
        rules = ["--ros-args", *(word for rule in remappings for word in ("-r", rule))]
        node = TranslateNode(namespace=peer.namespace, parameter_overrides=overrides, cli_args=rules)
        started.append((node, threading.Thread(target=spin, args=(node, stop))))
        started[-1][1].start()
        return node

    yield start_node
    stop.set()
    for node, thread in started:
        thread.join()
        node.stop()
        node.destroy_node()

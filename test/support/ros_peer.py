"""The rest of a robot, for the node's tests. It uses rclpy's own message classes, as users do."""

import array
import itertools
import time

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from sensor_msgs.msg import Image

_numbers = itertools.count()


def image_message(rgb, stamp=1.0, encoding="rgb8"):
    message = Image(height=rgb.shape[0], width=rgb.shape[1], encoding=encoding, step=rgb[0].nbytes)
    message.data = array.array("B", rgb.tobytes())
    message.header.frame_id = "lens"
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(round(stamp * 1e9), 10**9)
    return message


def pixels(message):
    result = np.frombuffer(message.data, np.uint8).reshape(message.height, message.width, -1)
    return result[..., ::-1] if message.encoding == "bgr8" else result


def values(status):
    return {pair.key: pair.value for pair in status.values}


class Peer:
    def __init__(self):
        self.namespace = f"/robot{next(_numbers)}"
        self.node = rclpy.create_node("peer", namespace=self.namespace)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._diagnostics = self.listen("/diagnostics", DiagnosticArray)
        self._parameters = self.node.create_client(SetParametersAtomically, "translate_node/set_parameters_atomically")

    def camera(self, topic="camera/image_raw", kind=Image, qos=10):
        return self.node.create_publisher(kind, topic, qos)

    def listen(self, topic="camera/sunny/image", kind=Image, qos=50):
        received = []
        self.node.create_subscription(kind, topic, lambda message: received.append(message), qos)
        return received

    def spin(self, seconds):
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._executor.spin_once(left)

    def until(self, condition, doing=lambda: None, timeout=30):
        deadline = time.monotonic() + timeout
        while not (result := condition()):
            assert time.monotonic() < deadline, "timed out"
            doing()
            self.spin(0.04)
        return result

    def exchange(self, camera, message, *outputs):
        """Sends the message under a new stamp until each output has answered, and returns the answers."""
        message.header.stamp.sec = 10 * next(_numbers)

        def answers():
            found = [next((m for m in output if m.header == message.header), None) for output in outputs]
            return None if None in found else found

        return self.until(answers, lambda: camera.publish(message))

    def diagnosis(self, text, doing=lambda: None):
        """The next entry about this robot that holds `text`."""
        self._diagnostics.clear()

        def find():
            entries = (entry for report in self._diagnostics for entry in report.status)
            return next(
                (e for e in entries if e.hardware_id.startswith(f"{self.namespace}/") and text in e.message), None
            )

        return self.until(find, doing)

    def begin_set(self, **parameters):
        """Returns the call's future, without waiting for it."""
        assert self._parameters.wait_for_service(30)
        changes = [Parameter(name, value=value).to_parameter_msg() for name, value in parameters.items()]
        return self._parameters.call_async(SetParametersAtomically.Request(parameters=changes))

    def set(self, **parameters):
        future = self.begin_set(**parameters)
        self.until(future.done, timeout=120)
        return future.result().result

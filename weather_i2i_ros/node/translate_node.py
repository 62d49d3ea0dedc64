"""The node: its parameters, its cameras and /diagnostics."""

from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.validate_topic_name import validate_topic_name

from weather_i2i_ros.errors import SettingError, WeatherError
from weather_i2i_ros.images import messages
from weather_i2i_ros.node.camera_link import CameraLink
from weather_i2i_ros.node.parameters import PARAMETERS, string_list
from weather_i2i_ros.node.render_client import RenderClient
from weather_i2i_ros.node.setup import make_setup
from weather_i2i_ros.node.supervisor import Supervisor
from weather_i2i_ros.node.worker import Worker, Workers
from weather_i2i_ros.processing.pipeline import Pipeline
from weather_i2i_ros.recordings.topics import distinct_cameras
from weather_i2i_ros.settings import require

NAME = "translate_node"
REFRESH_S = 0.1
DIAGNOSTICS_S = 1.0


class TranslateNode(Node):
    def __init__(self, **options: Any) -> None:
        super().__init__(NAME, **options)
        # Typed here and not by rclpy, which would refuse `strength:=1` for not being 1.0.
        self._values: dict[str, Any] = {
            name: self.declare_parameter(
                name, default, ParameterDescriptor(description=text, read_only=not live, dynamic_typing=True)
            ).value
            for name, (default, live, text) in PARAMETERS.items()
        }
        cameras = distinct_cameras(filter(None, self._resolve("cameras")))
        depth_topics = self._resolve("depth_topics")
        depth_topics = depth_topics if any(depth_topics) else [""] * len(cameras)
        require(len(depth_topics) == len(cameras), "depth_topics needs one entry for each camera")
        bits = self._values["bit_depth"]
        require(type(bits) is int and (bits == 0 or 8 <= bits <= 16), f"bit_depth must be 0 or 8 to 16, got {bits!r}")
        self._renderer = RenderClient()
        given = [name for name, value in self._values.items() if value != PARAMETERS[name].default]
        self.setup = make_setup(self._values, given, None, self._renderer)
        self.add_on_set_parameters_callback(self._on_set)

        self._workers = Workers(Worker("normalised"), Worker("rendered"))
        self._supervisors = normalised, occluded = Supervisor(), Supervisor()
        self._links = [
            CameraLink(
                self, Pipeline(camera, bits, normalised.run, occluded.run), self._workers, lambda: self.setup, depth
            )
            for camera, depth in zip(cameras, depth_topics, strict=True)
        ]
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # A paused bag stops simulated time.
        self.create_timer(REFRESH_S, self._refresh, clock=steady)
        self.create_timer(DIAGNOSTICS_S, self._diagnose, clock=steady)
        for camera in cameras:
            self.get_logger().info(f"{camera.image} -> {camera.output('sunny/image')}")

    def stop(self) -> bool:
        """Stop working on frames. Returns False if a thread is still inside a runtime."""
        self._renderer.stop()
        ended = [worker.stop(timeout_s=0.5) for worker in self._workers]
        return all(ended) and not any(supervisor.busy for supervisor in self._supervisors)

    def _resolve(self, name: str) -> list[str]:
        topics = string_list(self._values, name)
        try:
            for topic in filter(None, topics):
                validate_topic_name(topic)
        except Exception as error:  # Its class differs between distributions.
            raise SettingError(f"{name}: {error}") from error
        return [topic and self.resolve_topic_name(topic) for topic in topics]

    def _on_set(self, parameters: list[Any]) -> SetParametersResult:
        changes = {parameter.name: parameter.value for parameter in parameters if parameter.name in PARAMETERS}
        try:
            for name, value in changes.items():
                require(value is not None, f"{name} cannot be deleted")  # It could then never be set again.
            self.setup = make_setup(self._values | changes, changes, self.setup, self._renderer)
        except WeatherError as error:
            self.get_logger().warning(f"rejected: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        self._values |= changes
        return SetParametersResult(successful=True)

    def _refresh(self) -> None:
        for link in self._links:
            link.refresh()

    def _diagnose(self) -> None:
        header = messages.header(self.get_clock().now().nanoseconds)
        report = messages.new(messages.DIAGNOSTICS, header=header, status=[link.diagnose() for link in self._links])
        self._diagnostics.publish(bytes(messages.serialise(report)))

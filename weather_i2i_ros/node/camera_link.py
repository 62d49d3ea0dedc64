"""One camera's subscriptions and publishers."""

import difflib
import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from weather_i2i_ros.camera.pipeline import Pipeline, Status
from weather_i2i_ros.camera.topics import OUTPUT_TYPES, is_output
from weather_i2i_ros.images import messages
from weather_i2i_ros.inference.translator import Translator
from weather_i2i_ros.node.health import Health
from weather_i2i_ros.node.ros_types import ROS_TYPES
from weather_i2i_ros.node.worker import Worker


def _qos(reliable: bool, depth: int, **more: Any) -> QoSProfile:
    reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
    return QoSProfile(depth=depth, reliability=reliability, **more)


class CameraLink:
    def __init__(self, node: Node, pipeline: Pipeline, worker: Worker, translator: Callable[[], Translator]) -> None:
        self._node, self._pipeline, self._worker, self._translator = node, pipeline, worker, translator
        self._topics = pipeline.topics
        self._health = Health()
        # Reliable publishers match viewers of both kinds.
        self._publishers = {
            name: node.create_publisher(
                ROS_TYPES[msgtype], self._topics.output(name), _qos(True, 2 if msgtype == messages.IMAGE else 10)
            )
            for name, msgtype in OUTPUT_TYPES.items()
        }
        self._subscription: Any = None
        self._source: tuple[str, bool] | None = None  # The message type, and whether it is reliable.
        self._offered: list[Any] = []
        self._sequence: int | None = None
        self._logged = ""
        # Always subscribed, because a driver may send its calibration only once.
        self._subscribe_to_info(_qos(False, 1))
        self._latched_info = False

    def refresh(self) -> None:
        """Subscribe as the camera publishes, and only while someone listens."""
        self._offered = self._node.get_publishers_info_by_topic(self._topics.image)
        cameras = [offer for offer in self._offered if offer.topic_type in messages.IMAGES]
        source = None
        if cameras and self._wanted():
            reliable = all(offer.qos_profile.reliability == ReliabilityPolicy.RELIABLE for offer in cameras)
            source = cameras[0].topic_type, reliable
        if source != self._source:
            self._subscribe(source)
        if not self._latched_info:
            offers = self._node.get_publishers_info_by_topic(self._topics.info)
            if any(offer.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers):
                self._subscribe_to_info(_qos(True, 1, durability=DurabilityPolicy.TRANSIENT_LOCAL))
                self._latched_info = True

    def diagnose(self) -> Any:
        """This camera's DiagnosticStatus. A change for the worse is logged too."""
        level, text, values = self._health.report()
        if self._source is None:
            level, text = self._why_not_subscribed()
        if level != messages.OK and text != self._logged:
            self._node.get_logger().warning(f"{self._topics.image}: {text}")
        self._logged = text
        values["calibration"] = self._pipeline.calibration
        name = f"{self._node.get_name()}: {self._topics.image}"
        return messages.diagnostic(name, self._topics.image, level, text, values)

    def _why_not_subscribed(self) -> tuple[int, str]:
        types = {offer.topic_type for offer in self._offered}
        if types & set(messages.IMAGES):
            return messages.OK, "idle: nobody listens to its outputs"
        if types:
            return messages.ERROR, f"the topic carries {', '.join(sorted(types))}, not Image or CompressedImage"
        others = [
            topic
            for topic, carried in self._node.get_topic_names_and_types()
            if set(carried) & set(messages.IMAGES) and topic != self._topics.image and not is_output(topic)
        ]
        close = difflib.get_close_matches(self._topics.image, others, n=3, cutoff=0)
        return messages.ERROR, "no publisher on this topic" + (f"; there is {', '.join(close)}" if close else "")

    def _wanted(self) -> set[str]:
        return {name for name, publisher in self._publishers.items() if publisher.get_subscription_count()}

    def _subscribe(self, source: tuple[str, bool] | None) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._subscription, self._source, self._sequence = None, source, None
        self._health.restart()
        if source is None:
            return
        msgtype, reliable = source

        def with_info(data: Any, info: Any) -> None:
            self._receive(data, msgtype, info.get("publication_sequence_number"))

        def without_info(data: Any) -> None:  # All that Humble's rclpy offers.
            self._receive(data, msgtype, None)

        callback = with_info if hasattr(Subscription, "CallbackType") else without_info
        # Room for a short stall, so that it shows as `dropped_busy` and not as a transport fault.
        qos = _qos(reliable, 3)
        self._subscription = self._node.create_subscription(
            ROS_TYPES[msgtype], self._topics.image, callback, qos, raw=True
        )

    def _subscribe_to_info(self, qos: QoSProfile) -> None:
        def receive(data: Any) -> None:
            self._pipeline.info = messages.deserialise(data, messages.CAMERA_INFO)

        self._node.create_subscription(ROS_TYPES[messages.CAMERA_INFO], self._topics.info, receive, qos, raw=True)

    def _receive(self, data: bytes, msgtype: str, sequence: int | None) -> None:
        arrived = time.monotonic()
        self._health.count("received")
        if sequence and self._sequence and sequence > self._sequence + 1 and len(self._offered) == 1:
            self._health.count("lost_in_transport", sequence - self._sequence - 1)
        self._sequence = sequence
        if self._worker.offer(self, lambda: self._process(data, msgtype, arrived)):
            self._health.count("dropped_busy")

    def _process(self, data: bytes, msgtype: str, arrived: float) -> None:
        try:
            message = messages.deserialise(data, msgtype)
            status = self._pipeline.process(message, self._translator(), self._wanted(), self._publish)
        except Exception as error:  # One frame must never end the worker.
            status = Status("dropped", messages.ERROR, str(error))
        self._health.finished(status, arrived)

    def _publish(self, name: str, message: Any) -> None:
        self._publishers[name].publish(bytes(messages.serialise(message)))

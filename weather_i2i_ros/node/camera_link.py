"""One camera's subscriptions and publishers."""

import difflib
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from rclpy.exceptions import InvalidHandle
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.subscription import Subscription

from weather_i2i_ros.errors import FrameError
from weather_i2i_ros.images import messages
from weather_i2i_ros.node.depth_link import DepthLink
from weather_i2i_ros.node.health import Health
from weather_i2i_ros.node.render_client import SupersededError
from weather_i2i_ros.node.ros_types import ROS_TYPES, all_reliable, qos
from weather_i2i_ros.node.worker import Workers
from weather_i2i_ros.processing.pipeline import Pipeline, Status
from weather_i2i_ros.processing.setup import Setup
from weather_i2i_ros.recordings.topics import is_output


class CameraLink:
    def __init__(
        self, node: Node, pipeline: Pipeline, workers: Workers, setup: Callable[[], Setup], depth_topic: str
    ) -> None:
        self._node, self._pipeline, self._workers, self._setup = node, pipeline, workers, setup
        self._topics = pipeline.topics
        self._health = Health()
        self._publishers: dict[str, Any] = {}
        self._advertise()
        self._depth = DepthLink(node, depth_topic, pipeline.depth)
        self._subscription: Any = None
        self._source: tuple[str, bool] | None = None  # The message type, and whether it is reliable.
        self._camera_publishers: list[Any] = []
        self._sequence: int | None = None
        self._logged = ""
        # Always subscribed, because a driver may send its calibration only once.
        self._subscribe_to_info(qos(False, 1))
        self._latched_info = False

    def refresh(self) -> None:
        """Subscribe as the camera publishes, and only while someone listens."""
        self._advertise()
        wanted = self._wanted()
        self._depth.refresh(any(name.startswith("fog/") for name in wanted))
        self._camera_publishers = self._node.get_publishers_info_by_topic(self._topics.image)
        cameras = [offer for offer in self._camera_publishers if offer.topic_type in messages.IMAGES]
        source = None
        if cameras and wanted:
            source = cameras[0].topic_type, all_reliable(cameras)
        if source != self._source:
            self._subscribe(source)
        if not self._latched_info:
            offers = self._node.get_publishers_info_by_topic(self._topics.info)
            if any(offer.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers):
                self._subscribe_to_info(qos(True, 1, durability=DurabilityPolicy.TRANSIENT_LOCAL))
                self._latched_info = True

    def diagnose(self) -> Any:
        """This camera's DiagnosticStatus. A change for the worse is logged too."""
        level, text, values = self._health.report()
        if self._source is None:
            level, text = self._why_not_subscribed()
        if level != messages.OK and text != self._logged:
            self._node.get_logger().warning(f"{self._topics.image}: {text}")
        self._logged = text
        values |= self._depth.diagnose()
        values["calibration"] = self._pipeline.calibration
        name = f"{self._node.get_name()}: {self._topics.image}"
        return messages.diagnostic(name, self._topics.image, level, text, values)

    def _why_not_subscribed(self) -> tuple[int, str]:
        types = {offer.topic_type for offer in self._camera_publishers}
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

    def _advertise(self) -> None:
        """Reliable, so that viewers of both kinds match."""
        outputs, old = self._setup().outputs, self._publishers
        if outputs.keys() != old.keys():
            self._publishers = {
                name: old.get(name)
                or self._node.create_publisher(
                    ROS_TYPES[msgtype], self._topics.output(name), qos(True, 2 if msgtype == messages.IMAGE else 10)
                )
                for name, msgtype in outputs.items()
            }
            for name in old.keys() - outputs.keys():
                self._node.destroy_publisher(old[name])

    def _wanted(self) -> set[str]:
        wanted = set()
        for name, publisher in self._publishers.items():
            with suppress(InvalidHandle):  # Its stream has just been switched off.
                wanted |= {name} if publisher.get_subscription_count() else set()
        return wanted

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
        self._subscription = self._node.create_subscription(
            ROS_TYPES[msgtype], self._topics.image, callback, qos(reliable, 3), raw=True
        )

    def _subscribe_to_info(self, profile: QoSProfile) -> None:
        def receive(data: Any) -> None:
            with suppress(FrameError):  # It then shows as no calibration.
                self._pipeline.info = messages.deserialise(data, messages.CAMERA_INFO)

        self._node.create_subscription(ROS_TYPES[messages.CAMERA_INFO], self._topics.info, receive, profile, raw=True)

    def _receive(self, data: bytes, msgtype: str, sequence: int | None) -> None:
        arrived = time.monotonic()
        self._health.count("received")
        if sequence and self._sequence and sequence > self._sequence + 1 and len(self._camera_publishers) == 1:
            self._health.count("lost_in_transport", sequence - self._sequence - 1)
        self._sequence = sequence
        if self._workers.normalised.offer(self, lambda: self._process(data, msgtype, arrived)):
            self._health.count("dropped_busy")

    def _process(self, data: bytes, msgtype: str, arrived: float) -> None:
        try:
            message = messages.deserialise(data, msgtype)
            status, deferred = self._pipeline.process(message, self._setup(), self._wanted(), self._publish)
        except Exception as error:  # One frame must never end the worker.
            status, deferred = Status("dropped", messages.ERROR, str(error)), {}
        self._health.finished(status, arrived)
        for kind, job in deferred.items():
            queue = partial(self._queue, kind, job)
            if kind == "fog":
                self._depth.when_ready(messages.stamp_ns(message), queue)
            else:
                queue()

    def _queue(self, kind: str, job: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                job()
            except SupersededError:
                self._health.count("occlusions_dropped")
            except Exception as error:
                self._health.count("occlusions_dropped", fault=Status("dropped", messages.ERROR, f"{kind}: {error}"))

        if self._workers.rendered.offer((self, kind), guarded):
            self._health.count("occlusions_dropped")

    def _publish(self, name: str, message: Any) -> None:
        with suppress(KeyError, InvalidHandle):  # Its stream has just been switched off.
            self._publishers[name].publish(bytes(messages.serialise(message)))

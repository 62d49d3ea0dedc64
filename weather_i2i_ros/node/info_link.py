"""One camera's calibration, from wherever its driver puts it."""

from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from weather_i2i_ros.errors import FrameError
from weather_i2i_ros.images import messages
from weather_i2i_ros.node.receiver import Receiver
from weather_i2i_ros.node.ros_types import qos
from weather_i2i_ros.recordings.topics import MAX_CAMERAS, CameraTopics


class InfoLink:
    """Always subscribed, because a driver may send its calibration only once."""

    def __init__(self, node: Node, receiver: Receiver, topics: CameraTopics) -> None:
        self._node, self._receiver, self._topics = node, receiver, topics
        self._own: dict[str, Any] = dict.fromkeys(topics.infos)
        self._shared: dict[str, Any] = {}  # By frame_id.
        self._not_latched = [*topics.infos, *filter(None, [topics.shared_info])]
        for topic in self._not_latched:
            # A shared topic carries every camera's at once.
            self._subscribe(topic, qos(False, 1 if topic in self._own else MAX_CAMERAS))

    def latest(self, frame_id: str) -> Any | None:
        return next((info for info in self._own.values() if info is not None), self._shared.get(frame_id))

    def refresh(self) -> None:
        for topic in list(self._not_latched):
            offers = self._node.get_publishers_info_by_topic(topic)
            if any(offer.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers):
                self._subscribe(topic, qos(True, MAX_CAMERAS, durability=DurabilityPolicy.TRANSIENT_LOCAL))
                self._not_latched.remove(topic)

    def _subscribe(self, topic: str, profile: QoSProfile) -> None:
        self._receiver.subscribe(messages.CAMERA_INFO, topic, profile, partial(self._receive, topic))

    def _receive(self, topic: str, info: Any, _sequence: int | None) -> None:
        if isinstance(info, FrameError):  # It then shows as no calibration.
            return
        if topic in self._own:
            self._own[topic] = info
        elif info.header.frame_id and (info.header.frame_id in self._shared or len(self._shared) < MAX_CAMERAS):
            self._shared[info.header.frame_id] = info

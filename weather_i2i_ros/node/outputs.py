"""One camera's publishers. Each image also has image_transport's `/compressed`."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from rclpy.exceptions import InvalidHandle
from rclpy.node import Node

from weather_i2i_ros.images import messages
from weather_i2i_ros.images.bit_depth import BitDepth
from weather_i2i_ros.node import rcl
from weather_i2i_ros.node.ros_types import qos, ros_type
from weather_i2i_ros.node.stand_ins import StandIns
from weather_i2i_ros.recordings.topics import CameraTopics

COMPRESSED = "/compressed"


class Outputs:
    def __init__(self, node: Node, topics: CameraTopics, stand_ins: StandIns) -> None:
        self._node, self._topics, self._stand_ins = node, topics, stand_ins
        self._types: Mapping[str, str] = {}
        self._publishers: dict[str, Any] = {}  # Replaced whole, since workers read it.
        self.active = False
        """Whether anything may be published."""

    def advertise(self, types: Mapping[str, str]) -> None:
        """Exactly these outputs, by name and message type. They are reliable, so that viewers of both kinds match."""
        if types == self._types:
            return
        old, new = self._publishers, {}
        for name, msgtype in types.items():
            topic = self._topics.output(name)
            new[name] = old.get(name) or self._create(msgtype, topic)
            if msgtype == messages.IMAGE:  # It follows its image when that is remapped, as image_transport's does.
                packed = old.get(name + COMPRESSED)
                new[name + COMPRESSED] = packed or self._create(
                    messages.COMPRESSED_IMAGE, new[name].topic_name + COMPRESSED
                )
            if name not in old and new[name].topic_name != topic:
                self._node.get_logger().info(f"{topic} is remapped to {new[name].topic_name}")
        self._types, self._publishers = types, new
        for name in old.keys() - new.keys():
            self._node.destroy_publisher(old[name])

    def wanted(self) -> set[str]:
        """The outputs that someone listens to, in either form."""
        return {name.removesuffix(COMPRESSED) for name in self._publishers if self._has_listener(name)}

    def publish(self, name: str, message: Any) -> None:
        with suppress(KeyError, InvalidHandle):  # Its stream has just been switched off.
            if not self._has_listener(name):
                return
            if message.__msgtype__ not in messages.IMAGES:
                rcl.publish(self._publishers[name], message)
                return
            with self._stand_ins.watching(self._publishers[name].topic_name, message.data.size):
                rcl.publish(self._publishers[name], message)

    def publish_compressed(self, name: str, image: Any, encoded: Any | None = None) -> None:
        """`encoded` is the same picture as a CompressedImage, if there is one already."""
        if self._has_listener(name + COMPRESSED):
            self.publish(name + COMPRESSED, encoded or _compressed(image))

    def _create(self, msgtype: str, topic: str) -> Any:
        return self._node.create_publisher(ros_type(msgtype), topic, qos(True, 2 if msgtype in messages.IMAGES else 10))

    def _has_listener(self, name: str) -> bool:
        try:
            return self.active and name in self._publishers and self._publishers[name].get_subscription_count() > 0
        except (KeyError, InvalidHandle):
            return False


def _compressed(image: Any) -> Any:
    if image.encoding == "mono8":
        return messages.compressed_mask(image.header, image.data.reshape(image.height, image.width))
    return messages.compressed(image.header, messages.decode(image, BitDepth()))

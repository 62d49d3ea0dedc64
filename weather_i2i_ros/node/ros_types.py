"""rclpy's class for each message type in use, and its QoS."""

from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from weather_i2i_ros.images import messages

ROS_TYPES = {
    messages.IMAGE: Image,
    messages.COMPRESSED_IMAGE: CompressedImage,
    messages.CAMERA_INFO: CameraInfo,
    messages.DIAGNOSTICS: DiagnosticArray,
}


def qos(reliable: bool, depth: int, **more: Any) -> QoSProfile:
    reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
    return QoSProfile(depth=depth, reliability=reliability, **more)


def all_reliable(offers: list[Any]) -> bool:
    return all(offer.qos_profile.reliability == ReliabilityPolicy.RELIABLE for offer in offers)

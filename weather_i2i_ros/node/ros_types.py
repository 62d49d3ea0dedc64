"""rclpy's class for each message type in use, and its QoS."""

import importlib
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy

from weather_i2i_ros.errors import SettingError


def ros_type(msgtype: str) -> Any:
    """The video types' packages are not part of ROS itself, so only their users need them."""
    package, _, name = msgtype.split("/")
    try:
        return getattr(importlib.import_module(f"{package}.msg"), name)
    except (ImportError, AttributeError) as error:
        apt = f"ros-$ROS_DISTRO-{package.replace('_', '-')}"
        raise SettingError(f"{msgtype} needs the ROS package {package}; install {apt} and start again") from error


def qos(reliable: bool, depth: int, **more: Any) -> QoSProfile:
    reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
    return QoSProfile(depth=depth, reliability=reliability, **more)


def all_reliable(offers: list[Any]) -> bool:
    return all(offer.qos_profile.reliability == ReliabilityPolicy.RELIABLE for offer in offers)

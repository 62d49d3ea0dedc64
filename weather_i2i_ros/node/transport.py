"""The DDS profiles, and the environment that selects one."""

import os
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path

LARGE_FRAMES = Path(__file__).parent / "profiles" / "fastdds_large_frames.xml"
LOOPBACK = Path(__file__).parent / "profiles" / "fastdds_loopback.xml"
LOOPBACK_UNICAST = Path(__file__).parent / "profiles" / "fastdds_loopback_unicast.xml"
CYCLONE_LOOPBACK_UNICAST = Path(__file__).parent / "profiles" / "cyclonedds_loopback_unicast.xml"

# Fast DDS 3 renamed the second to the first.
PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
_PEER_VARIABLES = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS2_EASY_MODE", "ROS_SUPER_CLIENT")


def _selecting(profile: Path) -> dict[str, str]:
    """Kilted (rclpy 9) and later warn about the old name; earlier distributions know no other."""
    renamed = any(int(found.version.split(".")[0]) >= 9 for found in metadata.distributions(name="rclpy"))
    return dict.fromkeys(PROFILE_VARIABLES[:1] if renamed else PROFILE_VARIABLES, str(profile))


def users_profile(environment: Mapping[str, str]) -> str | None:
    """The user's own transport set-up, if there is one."""
    for name in (*PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS"):
        if environment.get(name):
            return environment[name]
    in_working_folder = ("DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml")
    return next(filter(os.path.exists, in_working_folder), None)


def profile_settings(environment: Mapping[str, str]) -> dict[str, str]:
    """The variables that add a large-frame profile, without undoing any choice of the user's."""
    if users_profile(environment):
        return {}
    # ROS keeps a profile's transports beside its own, so open UDP would break this promise.
    one_host = environment.get("ROS_LOCALHOST_ONLY") == "1"
    one_host |= environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE") in ("LOCALHOST", "OFF")
    if one_host and environment.get("ROS_STATIC_PEERS"):
        return {}
    return _selecting(LOOPBACK if one_host else LARGE_FRAMES)


def confine_to_loopback() -> None:
    """Keep this process and its children on loopback, in a domain of their own. Call before rclpy.init.

    It uses Fast DDS, or Cyclone DDS if WEATHER_I2I_CYCLONE is 1.
    """
    cyclone = os.environ.get("WEATHER_I2I_CYCLONE") == "1"
    for name in (*PROFILE_VARIABLES, *_PEER_VARIABLES, "ROS_LOCALHOST_ONLY", "FASTDDS_BUILTIN_TRANSPORTS"):
        os.environ.pop(name, None)
    os.environ.update(
        _selecting(LOOPBACK_UNICAST),
        CYCLONEDDS_URI=f"file://{CYCLONE_LOOPBACK_UNICAST}",
        RMW_IMPLEMENTATION="rmw_cyclonedds_cpp" if cyclone else "rmw_fastrtps_cpp",
        ROS_AUTOMATIC_DISCOVERY_RANGE="SYSTEM_DEFAULT",  # Leaves discovery to the profile.
        ROS_DOMAIN_ID=str(215 + os.getpid() % 17),  # Above Linux's ephemeral ports, and rarely used.
    )

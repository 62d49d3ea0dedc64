"""Recorded QoS profiles in the numeric form, which every rosbag2 since Humble reads."""

from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import ReaderError
from rosbags.rosbag2.metadata import dump_qos_v8, parse_qos

_UNSET = QosTime(0, 0)
LATCHED = dump_qos_v8(
    [
        Qos(
            QosHistory.KEEP_LAST,
            1,
            QosReliability.RELIABLE,
            QosDurability.TRANSIENT_LOCAL,
            _UNSET,
            _UNSET,
            QosLiveliness.AUTOMATIC,
            _UNSET,
            False,
        )
    ]
)


def numeric(profiles: str) -> str:
    """Profiles that cannot be read are left out, and rosbag2 then plays with its defaults."""
    try:
        return dump_qos_v8(parse_qos(profiles))
    except (ReaderError, KeyError, TypeError, AttributeError):
        return ""

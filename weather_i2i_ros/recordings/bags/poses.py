"""The positions in a bag."""

import math
from array import array
from collections.abc import Iterable, Iterator

import numpy as np

from weather_i2i_ros.errors import FrameError
from weather_i2i_ros.images import messages
from weather_i2i_ros.recordings.bags.camera_summary import measurement_time
from weather_i2i_ros.recordings.bags.records import Record
from weather_i2i_ros.recordings.track import Track, make_track

FIX = "sensor_msgs/msg/NavSatFix"
ODOMETRY = "nav_msgs/msg/Odometry"
MIN_INTERVAL_S = 0.02  # Faster poses add nothing at driving speeds.


class Poses:
    """Gathers each NavSatFix or Odometry topic from records that are being read anyway."""

    def __init__(self) -> None:
        self._tables: dict[tuple[str, str], array[float]] = {}

    def noting(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            if record.topic.msgtype in (FIX, ODOMETRY):
                _add(self._tables.setdefault((record.topic.name, record.topic.msgtype), array("d")), record)
            yield record

    def tracks(self) -> list[Track]:
        tracks = []
        for (name, msgtype), table in self._tables.items():
            rows = np.array(table).reshape(-1, 5)
            tracks.append(make_track(name, rows[:, 0], rows[:, 1:3], msgtype == FIX, rows[:, 3] > 0, rows[:, 4]))
        return tracks


def _add(table: "array[float]", record: Record) -> None:
    try:
        message = messages.deserialise(record.data, record.topic.msgtype)
    except FrameError:
        table.extend([record.time_ns / 1e9, math.nan, math.nan, 0, 0])
        return
    seconds = measurement_time(message, record)
    if table and 0 <= seconds - table[-5] < MIN_INTERVAL_S:
        return
    if record.topic.msgtype == FIX:
        deviation = math.sqrt(abs(message.position_covariance[0])) if message.position_covariance_type else 0
        table.extend([seconds, message.latitude, message.longitude, message.status.status < 0, deviation])
    else:
        table.extend([seconds, message.pose.pose.position.x, message.pose.pose.position.y, 0, 0])

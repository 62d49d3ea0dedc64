"""One pass over a bag: its cameras, their rates and gaps, and its size."""

import heapq
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from weather_i2i_ros.errors import FrameError, RecordingError
from weather_i2i_ros.images import messages
from weather_i2i_ros.images.raw import BitDepth
from weather_i2i_ros.recordings.bags.records import Record, Topic
from weather_i2i_ros.recordings.sequence_bit_depth import SequenceBitDepth
from weather_i2i_ros.recordings.topics import CameraTopics, distinct_cameras, is_output
from weather_i2i_ros.settings import suggestion

GAP_INTERVALS = 2.5  # A gap is this many usual intervals.
_BIN_RATIO = 1.02  # Intervals are counted in bins this far apart, so that memory does not grow with the bag.


@dataclass
class CameraSummary:
    topic: Topic
    frames: int = 0
    size_bytes: int = 0
    pixels: int = 0
    """In all frames, taking each to be as large as the last one that was decoded."""
    formats: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Each encoding and size that decodes, with its shape."""
    decode_error: str = "it has no frames"
    backward_stamps: int = 0
    intervals: Counter[int] = field(default_factory=Counter)
    longest: list[tuple[float, float]] = field(default_factory=list)
    """The longest intervals, and when each began."""
    times: list[float] | None = None
    """Each frame's, if they were asked for."""
    bit_depth: SequenceBitDepth | None = None
    """If it was asked for."""
    _last: tuple[float | None, int] = None, 0

    def add(self, record: Record) -> None:
        self.frames += 1
        self.size_bytes += len(record.data)
        before, pixels = self._last
        seconds = record.time_ns / 1e9
        try:
            message = messages.deserialise(record.data, record.topic.msgtype)
            seconds = measurement_time(message, record)
            raw = record.topic.msgtype == messages.IMAGE
            image_format = (
                f"{message.encoding} {message.width}×{message.height}" if raw else message.format or "compressed"
            )
            if self.bit_depth and self.bit_depth.wants_frames:
                self.formats.setdefault(image_format, self.bit_depth.observe(partial(messages.decode, message)).shape)
            elif image_format not in self.formats:
                self.formats[image_format] = messages.decode(message, BitDepth()).shape
            pixels = math.prod(self.formats[image_format])
        except FrameError as error:
            self.decode_error = str(error)
        self.pixels += pixels
        self._last = seconds, pixels
        if self.times is not None:
            self.times.append(seconds)
        if before is not None and seconds > before:
            self.intervals[round(math.log(seconds - before, _BIN_RATIO))] += 1
            (heapq.heappush if len(self.longest) < 3 else heapq.heappushpop)(self.longest, (seconds - before, before))
        elif before is not None:
            self.backward_stamps += 1

    @property
    def interval(self) -> float | None:
        """The median time between frames, to within 1%."""
        seen = 0
        for step, count in sorted(self.intervals.items()):
            if (seen := seen + count) * 2 >= self.intervals.total():
                return _BIN_RATIO**step
        return None

    @property
    def gaps(self) -> int:
        usual = self.interval or 0.0
        return sum(count for step, count in self.intervals.items() if _BIN_RATIO**step > GAP_INTERVALS * usual)


@dataclass
class BagSummary:
    cameras: dict[str, CameraSummary] = field(default_factory=dict)
    first_info: dict[str, Any] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    size_bytes: int = 0
    start: float = math.inf
    end: float = -math.inf

    def choose(self, names: Sequence[str] = ()) -> tuple[list[CameraSummary], list[str]]:
        """The cameras to use, and why each other image topic is not. One topic serves each namespace."""
        if names:
            chosen = [self._named(name) for name in names]
            distinct_cameras(camera.topic.name for camera in chosen)
            return chosen, []
        best: dict[str, CameraSummary] = {}
        passed_over = []
        for camera in sorted(self.cameras.values(), key=_preference):
            name = camera.topic.name
            if not camera.formats or is_output(name):
                passed_over.append(
                    f"{name}: {'it is an output of this package' if camera.formats else camera.decode_error}"
                )
            elif (other := best.setdefault(CameraTopics(name).namespace, camera)) is not camera:
                passed_over.append(f"{name}: {other.topic.name} stands for this camera; --camera chooses")
        return sorted(best.values(), key=lambda camera: camera.topic.name), passed_over

    def _named(self, name: str) -> CameraSummary:
        camera = self.cameras.get(name) or self.cameras.get(f"/{name}")
        if camera is None:
            hint = f"; {suggestion(name, self.cameras)}" if self.cameras else ""
            raise RecordingError(f"the bag has no image topic {name!r}{hint}")
        if not camera.formats:
            raise RecordingError(f"no frame of {name} can be read: {camera.decode_error}")
        return camera


def _preference(camera: CameraSummary) -> tuple[bool, int, bool, str]:
    """Colour, then the fullest, then uncompressed."""
    grey = all(image_format.startswith("mono") for image_format in camera.formats)
    return grey, -round(math.log(camera.frames, 1.5)), camera.topic.msgtype != messages.IMAGE, camera.topic.name


def measurement_time(message: Any, record: Record) -> float:
    """When a message was measured, in seconds: its stamp, unless that is unset or on another clock."""
    stamp = messages.stamp_ns(message)
    return (stamp if stamp and abs(stamp - record.time_ns) < 2e9 else record.time_ns) / 1e9


def summarise(records: Iterable[Record], times: bool = False, bit_depth: int | None = None) -> BagSummary:
    """With a `bit_depth`, each camera gets that one, or for 0, an estimate from all its frames."""
    result = BagSummary()
    for record in records:
        topic = record.topic
        result.counts[topic.name] += 1
        result.size_bytes += len(record.data)
        result.start, result.end = min(result.start, record.time_ns / 1e9), max(result.end, record.time_ns / 1e9)
        if topic.msgtype in messages.IMAGES:
            if topic.name not in result.cameras:
                held = None if bit_depth is None else SequenceBitDepth(bit_depth)
                result.cameras[topic.name] = CameraSummary(topic, times=[] if times else None, bit_depth=held)
            result.cameras[topic.name].add(record)
        elif topic.msgtype == messages.CAMERA_INFO and topic.name not in result.first_info:
            try:
                result.first_info[topic.name] = messages.deserialise(bytes(record.data), topic.msgtype)
            except FrameError:
                continue
    return result

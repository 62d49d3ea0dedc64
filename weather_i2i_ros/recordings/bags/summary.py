"""One pass over a bag: its cameras, their calibrations, and its size."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from weather_i2i_ros.errors import FrameError, RecordingError
from weather_i2i_ros.images import messages
from weather_i2i_ros.recordings.bags.camera_summary import GAP_INTERVALS as GAP_INTERVALS
from weather_i2i_ros.recordings.bags.camera_summary import CameraSummary as CameraSummary
from weather_i2i_ros.recordings.bags.records import Record
from weather_i2i_ros.recordings.sequence_bit_depth import SequenceBitDepth
from weather_i2i_ros.recordings.topics import (
    MAX_CAMERAS,
    CameraTopics,
    camera_among,
    camera_of,
    is_output,
    seems_derived,
)
from weather_i2i_ros.settings import suggestion

NO_CAMERA = "its name says that it is no camera; --camera chooses"


@dataclass
class BagSummary:
    cameras: dict[str, CameraSummary] = field(default_factory=dict)
    first_info: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Each CameraInfo topic's first message for each `frame_id`."""
    counts: Counter[str] = field(default_factory=Counter)
    size_bytes: int = 0
    start: float = math.inf
    end: float = -math.inf

    def choose(self, names: Sequence[str] = ()) -> tuple[list[CameraSummary], list[str]]:
        """The cameras to use, and why each other image topic is not. One topic serves each camera."""
        if names:
            return [self.named(name) for name in names], []
        best: dict[tuple[str, str], CameraSummary] = {}
        passed_over = []
        with_camera = {camera_of(name)[0] for name, c in self.cameras.items() if c.formats and not seems_derived(name)}
        for camera in sorted(self.cameras.values(), key=_preference):
            name = camera.topic.name
            if not camera.formats or is_output(name):
                passed_over.append(
                    f"{name}: {'it is an output of this package' if camera.formats else camera.decode_error}"
                )
            elif seems_derived(name) and camera_of(name)[0] in with_camera:
                passed_over.append(f"{name}: {NO_CAMERA}")
            elif (other := best.setdefault(camera_of(name), camera)) is not camera:
                passed_over.append(f"{name}: {other.topic.name} stands for this camera; --camera chooses")
        return sorted(best.values(), key=lambda camera: camera.topic.name), passed_over

    def named(self, name: str) -> CameraSummary:
        camera = self.cameras.get(name) or self.cameras.get(f"/{name}") or self.cameras.get(name.lstrip("/"))
        if camera is None:
            hint = f"; {suggestion(name, self.cameras)}" if self.cameras else ""
            raise RecordingError(f"the bag has no image topic {name!r}{hint}")
        if not camera.formats:
            raise RecordingError(f"no frame of {name} can be read: {camera.decode_error}")
        return camera

    def other_forms(self, name: str) -> list[CameraSummary]:
        """The other readable topics of the same camera, such as its `image_rect` or `/compressed`."""
        others = (camera for other, camera in self.cameras.items() if other != name and camera.formats)
        return [camera for camera in others if camera_of(camera.topic.name) == camera_of(name)]

    def topics_of(self, name: str) -> CameraTopics:
        """A camera's names beside all the bag's other cameras, whichever of those are used."""
        chosen = (camera.topic.name for camera in self.choose()[0])
        return camera_among(name, [other for other in chosen if camera_of(other) != camera_of(name)])

    def calibration(self, name: str) -> tuple[str, Any | None]:
        """A camera's CameraInfo topic, and its first message there."""
        topics, frame_id = self.topics_of(name), self.cameras[name].frame_id
        parent, identity = camera_of(name)
        alike = (camera_of(other) for other, camera in self.cameras.items() if camera.frame_id == frame_id)
        told_apart = all(other == identity for namespace, other in alike if namespace == parent)
        shared = topics.shared_info if told_apart else None
        for topic in filter(None, (*topics.infos, shared)):
            if frame_id in self.first_info.get(topic, {}):
                return topic, self.first_info[topic][frame_id]
        topic = next((topic for topic in topics.infos if topic in self.first_info), topics.info)
        return topic, next(iter(self.first_info.get(topic, {}).values()), None)


def _preference(camera: CameraSummary) -> tuple[bool, int, bool, bool, str]:
    """Colour, then the fullest, then the least compressed."""
    grey = all(image_format.startswith("mono") for image_format in camera.formats)
    fullness = round(math.log(max(1, camera.frames), 1.5))
    return grey, -fullness, camera.topic.msgtype != messages.IMAGE, camera.video is not None, camera.topic.name


def summarise(records: Iterable[Record], times: bool = False, bit_depth: int | None = None) -> BagSummary:
    """With a `bit_depth`, each camera gets that one, or for 0, an estimate from all its frames."""
    result = BagSummary()
    for position, record in enumerate(records):
        topic = record.topic
        result.counts[topic.name] += 1
        result.size_bytes += record.size
        result.start, result.end = min(result.start, record.time_ns / 1e9), max(result.end, record.time_ns / 1e9)
        if topic.msgtype in messages.CAMERAS:
            if topic.name not in result.cameras:
                held = None if bit_depth is None else SequenceBitDepth(bit_depth)
                result.cameras[topic.name] = CameraSummary(topic, times={} if times else None, bit_depth=held)
            result.cameras[topic.name].add(record, position)
        elif topic.msgtype == messages.CAMERA_INFO and len(result.first_info.get(topic.name, ())) < MAX_CAMERAS:
            with suppress(FrameError):
                info = messages.deserialise(bytes(record.data), topic.msgtype)
                result.first_info.setdefault(topic.name, {}).setdefault(info.header.frame_id, info)
    for camera in result.cameras.values():
        camera.finish()
    return result

"""One camera of a bag as a recording."""

from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from weather_i2i_ros.camera.info import lens_of
from weather_i2i_ros.camera.topics import CameraTopics
from weather_i2i_ros.errors import FrameError, RecordingError
from weather_i2i_ros.images import messages
from weather_i2i_ros.images.raw import BitDepth
from weather_i2i_ros.recordings.bags.bag import Bag
from weather_i2i_ros.recordings.bags.poses import read_tracks
from weather_i2i_ros.recordings.bags.survey import CameraSurvey, Survey, moment, survey
from weather_i2i_ros.recordings.shots import Shot, Skipped
from weather_i2i_ros.recordings.track import Places


def require_cameras(bag: Bag, found: Survey, names: Sequence[str]) -> tuple[list[CameraSurvey], list[str]]:
    cameras, passed_over = found.choose(names)
    if not cameras:
        topics = [f"its topics are {', '.join(sorted(found.counts)[:12]) or 'empty'}"]
        raise RecordingError(
            "\n  ".join([f"{bag.path} has no camera that can be read", *bag.losses, *(passed_over or topics)])
        )
    return cameras, passed_over


class BagCamera:
    def __init__(self, path: Path, name: str | None = None, any_camera: bool = False) -> None:
        self._bag = Bag(path)
        found = survey(self._bag.records())
        named = [name] if name and (name in found.cameras or not any_camera) else []
        cameras, _ = require_cameras(self._bag, found, named)
        if len(cameras) > 1:
            names = ", ".join(camera.topic.name for camera in cameras)
            raise RecordingError(f"{path} has several cameras; choose one with --camera: {names}")
        self.topic = cameras[0].topic.name
        self._info = found.first_info.get(CameraTopics(self.topic).info)
        self.path, self.skipped = path, Skipped(losses=list(self._bag.losses))
        self._listing: dict[str, float | None] = {}
        self.length: int | None = cameras[0].frames

    def _messages(self) -> Iterator[tuple[str, float, Any]]:
        ours = (r for r in self._bag.records() if r.topic.name == self.topic and r.topic.msgtype in messages.IMAGES)
        for number, record in enumerate(ours):
            try:
                message = messages.deserialise(record.data, record.topic.msgtype)
                yield f"{number:06d}", moment(message, record), message
            except FrameError as error:
                yield f"{number:06d}", record.time_ns / 1e9, error

    def listing(self) -> dict[str, float | None]:
        self._listing = self._listing or {name: seconds for name, seconds, _ in self._messages()}
        return self._listing

    def shots(self, wanted: Container[str] | None = None) -> Iterator[Shot]:
        depth, namespace = BitDepth(), CameraTopics(self.topic).namespace
        for name, _, message in self._messages():
            if wanted is not None and name not in wanted:
                continue
            try:
                if isinstance(message, FrameError):
                    raise message
                frame = messages.decode(message, depth)
                yield Shot(name, messages.stamp_ns(message) / 1e9, frame, namespace, lens_of(self._info, frame.shape))
            except FrameError as error:
                self.skipped.add(f"frame {name}", error)

    def places(self) -> Places | None:
        """Satellite fixes if there are any, since odometry starts anew on each drive."""
        usable = [track for track in read_tracks(self._bag.records()) if len(track.times) > 1]
        best = max(usable, key=lambda track: (track.geographic, len(track.times)), default=None)
        return best.places(np.array(list(self.listing().values()), float)) if best else None

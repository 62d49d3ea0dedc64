"""One camera of a bag as a recording."""

from collections.abc import Container, Iterator, Sequence
from pathlib import Path

import numpy as np

from weather_i2i_ros.errors import FrameError, RecordingError
from weather_i2i_ros.images import messages
from weather_i2i_ros.images.camera_info import lens_of
from weather_i2i_ros.recordings.bags.bag import Bag
from weather_i2i_ros.recordings.bags.poses import Poses
from weather_i2i_ros.recordings.bags.summary import BagSummary, CameraSummary, summarise
from weather_i2i_ros.recordings.recording import Skipped, StampedFrame
from weather_i2i_ros.recordings.sequence_bit_depth import SequenceBitDepth
from weather_i2i_ros.recordings.topics import CameraTopics
from weather_i2i_ros.recordings.track import Places


def require_cameras(bag: Bag, summary: BagSummary, names: Sequence[str]) -> tuple[list[CameraSummary], list[str]]:
    cameras, passed_over = summary.choose(names)
    if not cameras:
        topics = [f"its topics are {', '.join(sorted(summary.counts)[:12]) or 'empty'}"]
        raise RecordingError(
            "\n  ".join([f"{bag.path} has no camera that can be read", *bag.losses, *(passed_over or topics)])
        )
    return cameras, passed_over


class BagCamera:
    def __init__(self, path: Path, name: str | None = None, any_camera: bool = False, bit_depth: int = 0) -> None:
        self._bag, self._poses = Bag(path), Poses()
        summary = summarise(self._poses.noting(self._bag.records()), times=True, bit_depth=bit_depth)
        named = [name] if name and (name in summary.cameras or not any_camera) else []
        cameras, _ = require_cameras(self._bag, summary, named)
        if len(cameras) > 1:
            names = ", ".join(camera.topic.name for camera in cameras)
            raise RecordingError(f"{path} has several cameras; choose one with --camera: {names}")
        self._topics = CameraTopics(cameras[0].topic.name)
        self.topic: str | None = self._topics.image
        self._bit_depth = cameras[0].bit_depth or SequenceBitDepth()
        self._info = summary.first_info.get(self._topics.info)
        self.path, self.skipped = path, Skipped(losses=list(self._bag.losses))
        self._listing: dict[str, float | None] = {f"{n:06d}": time for n, time in enumerate(cameras[0].times or ())}
        self.length: int | None = cameras[0].frames

    def listing(self) -> dict[str, float | None]:
        return self._listing

    def frames(self, wanted: Container[str] | None = None) -> Iterator[StampedFrame]:
        ours = (r for r in self._bag.records() if r.topic.name == self.topic and r.topic.msgtype in messages.IMAGES)
        for name, record in zip(self._listing, ours, strict=False):  # A bag that is still being recorded has grown.
            if wanted is not None and name not in wanted:
                continue
            try:
                message = messages.deserialise(record.data, record.topic.msgtype)
                frame = messages.decode(message, self._bit_depth.for_frame())
                stamp = messages.stamp_ns(message) / 1e9
                yield StampedFrame(name, stamp, frame, self._topics.namespace, lens_of(self._info, frame.shape))
            except FrameError as error:
                self.skipped.add(f"frame {name}", error)

    def places(self) -> Places | None:
        """Satellite fixes if there are any, since odometry starts anew on each drive."""
        usable = [track for track in self._poses.tracks() if len(track.times) > 1]
        best = max(usable, key=lambda track: (track.geographic, len(track.times)), default=None)
        return best.places(np.array(list(self.listing().values()), float)) if best else None

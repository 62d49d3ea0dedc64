"""One camera of a bag as a recording."""

import bisect
from collections.abc import Collection, Container, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from weather_i2i_ros.errors import FrameError, RecordingError
from weather_i2i_ros.images import messages
from weather_i2i_ros.images.camera_info import lens_of
from weather_i2i_ros.recordings.bags.bag import Bag
from weather_i2i_ros.recordings.bags.camera_reader import CameraReader, RecordedFrame
from weather_i2i_ros.recordings.bags.poses import Poses
from weather_i2i_ros.recordings.bags.summary import BagSummary, CameraSummary, summarise
from weather_i2i_ros.recordings.recording import Skipped, StampedFrame
from weather_i2i_ros.recordings.sequence_bit_depth import SequenceBitDepth
from weather_i2i_ros.recordings.topics import camera_of
from weather_i2i_ros.recordings.track import Places


def require_cameras(bag: Bag, summary: BagSummary, names: Sequence[str]) -> tuple[list[CameraSummary], list[str]]:
    cameras, passed_over = summary.choose(names)
    if not cameras:
        topics = [f"its topics are {', '.join(sorted(summary.counts)[:12]) or 'empty'}"]
        raise RecordingError(
            "\n  ".join([f"{bag.path} has no camera that can be read", *bag.losses, *(passed_over or topics)])
        )
    return cameras, passed_over


def _main_camera(summary: BagSummary, cameras: list[CameraSummary]) -> CameraSummary | None:
    """The only one, or the one that has the only namespace: `image_raw` beside `image_debug`."""
    if len(cameras) == 1:
        return cameras[0]
    if len({camera_of(camera.topic.name)[0] for camera in cameras}) > 1:
        return None
    return next((camera for camera in cameras if not summary.topics_of(camera.topic.name).shares_namespace), None)


class BagCamera:
    def __init__(self, path: Path, name: str | None = None, any_camera: bool = False, bit_depth: int = 0) -> None:
        self._bag, self._poses = Bag(path), Poses()
        summary = summarise(self._poses.noting(self._bag.records()), times=True, bit_depth=bit_depth)
        named = [name] if name and (name in summary.cameras or not any_camera) else []
        cameras, _ = require_cameras(self._bag, summary, named)
        self.path, self.skipped = path, Skipped(losses=list(self._bag.losses))
        camera = _main_camera(summary, cameras)
        if camera is None:
            names = ", ".join(camera.topic.name for camera in cameras)
            raise RecordingError(f"{path} has several cameras; choose one with --camera: {names}")
        for other in cameras:
            if other is not camera:
                self.skipped.note(f"passed over {other.topic.name}; --camera chooses")
        self._topics = summary.topics_of(camera.topic.name)
        self.topic: str | None = camera.topic.name
        self._bit_depth = camera.bit_depth or SequenceBitDepth()
        _, self._info = summary.calibration(camera.topic.name)
        times = camera.times or {}
        self._names = {record: f"{number:06d}" for number, record in enumerate(times)}
        self._listing: dict[str, float | None] = dict(zip(self._names.values(), times.values(), strict=True))
        self._idr_records = camera.video.idr_records if camera.video else []
        self.length: int | None = camera.frames

    def listing(self) -> dict[str, float | None]:
        return self._listing

    def frames(self, wanted: Container[str] | None = None) -> Iterator[StampedFrame]:
        names = {record: name for record, name in self._names.items() if wanted is None or name in wanted}
        for recorded in self._recorded(names):
            if (name := names.get(recorded.number)) is None:
                continue
            try:
                frame = recorded.decode(self._bit_depth.for_frame())
                stamp = messages.stamp_ns(recorded.message) / 1e9
                lens = lens_of(self._info, frame.shape)
                yield StampedFrame(name, stamp, frame, self._topics.namespace, lens, video=bool(recorded.picture))
            except FrameError as error:
                self.skipped.add(f"frame {name}", error, listed=not recorded.same_fault)

    def _recorded(self, wanted: Collection[int]) -> Iterator[RecordedFrame]:
        """Of video, it decodes only the GOPs that hold one of these records."""
        gop_of = partial(bisect.bisect_right, self._idr_records)
        gops, reader, last = set(map(gop_of, wanted)), CameraReader(), max(self._names, default=-1)
        ours = (r for r in self._bag.records() if r.topic.name == self.topic and r.topic.msgtype in messages.CAMERAS)
        for number, record in enumerate(islice(ours, last + 1)):  # A bag that is still being recorded has grown.
            yield from reader.read(record, needed=gop_of(number) in gops)
        yield from reader.finish()

    def places(self) -> Places | None:
        """Satellite fixes if there are any, since odometry starts anew on each drive."""
        usable = [track for track in self._poses.tracks() if len(track.times) > 1]
        best = max(usable, key=lambda track: (track.geographic, len(track.times)), default=None)
        return best.places(np.array(list(self.listing().values()), float)) if best else None

"""Several cameras of a bag as one recording."""

import copy
import heapq
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from weather_i2i_ros.errors import FrameError, RecordingError
from weather_i2i_ros.images import messages
from weather_i2i_ros.recordings.bags.bag import Bag
from weather_i2i_ros.recordings.bags.camera import BagCamera, require_cameras
from weather_i2i_ros.recordings.bags.summary import summarise
from weather_i2i_ros.recordings.paths import is_bag, open_media
from weather_i2i_ros.recordings.recording import Recording, StampedFrame
from weather_i2i_ros.recordings.topics import camera_of, distinct_cameras
from weather_i2i_ros.recordings.track import Places


def short_names(namespaces: Iterable[str]) -> dict[str, str]:
    """By namespace, what tells each camera from the others, fit for a file's name: `front` for /sensors/front."""
    parts = {namespace: re.findall(r"[A-Za-z0-9_]+", namespace) or ["camera"] for namespace in namespaces}
    while len({own[0] for own in parts.values()}) == 1 and all(
        own[1:] and own[1][0].isalpha() for own in parts.values()
    ):
        parts = {namespace: own[1:] for namespace, own in parts.items()}
    while len({own[-1] for own in parts.values()}) == 1 and all(own[1:] for own in parts.values()):
        parts = {namespace: own[:-1] for namespace, own in parts.items()}
    names = {namespace: "_".join(own) for namespace, own in parts.items()}
    if len({name.lower() for name in names.values()}) < len(names):
        return {namespace: f"{name}_{number}" for number, (namespace, name) in enumerate(sorted(names.items()))}
    return names


class BagCameras:
    """With one camera, a frame's name is its number. With more, the camera's comes first, as in `front_000042`."""

    def __init__(self, path: Path, topics: Sequence[str] = (), bit_depth: int = 0) -> None:
        self._bag = Bag(path)
        only = None if topics else _only_camera(path, bit_depth)
        chosen, every = ([str(only.topic)],) * 2 if only else _topics(self._bag, topics)
        named = distinct_cameras(every)
        short = short_names(camera.namespace for camera in named)
        self.in_bag = {short[camera.namespace]: camera.image for camera in named}
        """The topic of each camera in the bag, chosen or not, by its short name."""
        self.cameras = {
            name: only or BagCamera(path, topic, bit_depth=bit_depth)
            for name, topic in self.in_bag.items()
            if topic in chosen
        }
        self.path, self.skipped = path, next(iter(self.cameras.values())).skipped
        self.topic = chosen[0] if len(chosen) == 1 else None
        self.length: int | None = sum(len(camera.listing()) for camera in self.cameras.values())

    def frame_name(self, camera: str, number: str) -> str:
        return number if self.topic else f"{camera}_{number}"

    def camera_of(self, frame_name: str) -> str:
        return frame_name.rpartition("_")[0] or next(iter(self.cameras))

    def listing(self) -> dict[str, float | None]:
        """Camera after camera, so that an even sample of it is even in each."""
        return {
            self.frame_name(name, number): time
            for name, camera in self.cameras.items()
            for number, time in camera.listing().items()
        }

    def frames(self, wanted: Container[str] | None = None) -> Iterator[StampedFrame]:
        """The cameras' frames, merged in order of time."""

        def of(name: str) -> Iterator[tuple[float, StampedFrame]]:
            camera = copy.copy(self.cameras[name])
            camera.skipped, times = self.skipped, camera.listing()
            numbers = None if wanted is None else {n for n in times if self.frame_name(name, n) in wanted}
            for stamped in camera.frames(numbers) if numbers != set() else ():
                yield times[stamped.name] or 0, stamped._replace(name=self.frame_name(name, stamped.name))

        return (stamped for _, stamped in heapq.merge(*map(of, self.cameras), key=lambda timed: timed[0]))

    def require_one(self, why: str) -> None:
        if self.topic is None:
            topics = ", ".join(self.in_bag[name] for name in self.cameras)
            raise RecordingError(f"{self.path} has several cameras, and {why}; choose one with --camera: {topics}")

    def places(self) -> Places | None:
        self.require_one("two drives are compared a camera at a time")
        return next(iter(self.cameras.values())).places()

    def clocks(self) -> dict[str, tuple[list[float], list[float]]]:
        """By camera, each frame's header stamp and its time of recording. Exporters name files by either."""
        found: dict[str, tuple[list[float], list[float]]] = {self.in_bag[name]: ([], []) for name in self.cameras}
        for record in self._bag.records():
            if record.topic.name in found and record.topic.msgtype in messages.CAMERAS:
                stamp_ns = record.time_ns
                with suppress(FrameError):
                    stamp_ns = messages.stamp_ns(messages.deserialise(record.data, record.topic.msgtype))
                for clock, time_ns in zip(found[record.topic.name], (stamp_ns, record.time_ns), strict=True):
                    clock.append(time_ns / 1e9)
        return {name: found[self.in_bag[name]] for name in self.cameras}


def _only_camera(path: Path, bit_depth: int) -> BagCamera | None:
    """Most bags have one, and are then read through only once to be opened."""
    with suppress(RecordingError):  # It has several; or `_topics` meets the same fault, and names it.
        return BagCamera(path, bit_depth=bit_depth)
    return None


def _topics(bag: Bag, names: Sequence[str]) -> tuple[list[str], list[str]]:
    """Those that are named, or else all; and one for every camera."""
    summary = summarise(bag.records())
    chosen = [camera.topic.name for camera in require_cameras(bag, summary, names)[0]]
    usual = (camera.topic.name for camera in summary.choose()[0])
    return chosen, sorted([*chosen, *(topic for topic in usual if camera_of(topic) not in map(camera_of, chosen))])


def open_cameras(path: Path, sequence: bool = False, topics: Sequence[str] = (), bit_depth: int = 0) -> Recording:
    """As `open_recording`, but a bag gives all its cameras, or those named."""
    return BagCameras(path, topics, bit_depth) if is_bag(path) else open_media(path, sequence, bit_depth)


def topic_of(recording: Recording, frame_name: str) -> str | None:
    if isinstance(recording, BagCameras):
        return recording.in_bag[recording.camera_of(frame_name)]
    return recording.topic

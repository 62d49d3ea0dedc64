"""One camera's image message in, that frame's output messages out."""

import math
from collections.abc import Callable, Collection
from functools import cache, partial
from typing import Any, NamedTuple

from weather_i2i_ros.conditions.monitor import READING_KEYS, Monitor, MonitorStream, Reading
from weather_i2i_ros.conditions.unsharpen import sharpens
from weather_i2i_ros.errors import FrameError
from weather_i2i_ros.images import messages
from weather_i2i_ros.images.bit_depth import BitDepth
from weather_i2i_ros.images.camera_info import describes, lens_of, matching_info
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.images.video_packets import Picture
from weather_i2i_ros.inference.backend import Result
from weather_i2i_ros.inference.group import Group
from weather_i2i_ros.inference.scene_mask import SceneMask
from weather_i2i_ros.inference.selection import Choice, Shape
from weather_i2i_ros.inference.translator import Stream, Translator
from weather_i2i_ros.occlusions import takes_depth
from weather_i2i_ros.processing.depth import RecentDepth
from weather_i2i_ros.processing.setup import Setup
from weather_i2i_ros.recordings.topics import SUNNY_IMAGE, SUNNY_INFO, SUNNY_STATUS, WEATHER, CameraTopics

# Does a translator's work on a frame of some size, or says why it cannot just now.
Runner = Callable[[Translator, Shape, Callable[[Choice], Result]], "Served | Status"]
Emit = Callable[[str, Any], None]
DeferredJobs = dict[str, Callable[[], None]]

UNHEARD = "nobody listens to the image"
UNHEARD_GAP_S = 0.24  # With no output wanted, frames closer together than this are not even decoded.


class Status(NamedTuple):
    state: str
    """translated, unchanged, raw (the camera's frame, flagged) or dropped (no frame)."""
    level: int = messages.OK
    reason: str = ""
    amount: float = 0.0
    backend: str = ""
    reading: Reading | None = None
    """What the camera sees, if anyone wants to know."""


class Served(NamedTuple):
    result: Result
    backend: str
    note: str = ""
    """Why the CPU stands in, if it does."""


class _FrameJob(NamedTuple):
    frame: Frame
    header: Any
    stamp_ns: int
    info: Any | None
    setup: Setup
    wanted: Collection[str]
    emit: Emit

    def offer(self, name: str, make: Callable[[], Any]) -> None:
        if name in self.wanted:
            self.emit(name, make())

    def matching_info(self) -> Any:
        return matching_info(self.info, self.header, self.frame.shape)


def is_plain_jpeg(message: Any) -> bool:
    """Whether a camera's message can stand for its own untouched frame, which encoding again would change."""
    jpeg = getattr(message, "__msgtype__", "") == messages.COMPRESSED_IMAGE and bytes(message.data[:2]) == b"\xff\xd8"
    return jpeg and not any(word in message.format.lower() for word in ("bayer", "mono", "compressed rgb"))


def _run_blocking(translator: Translator, shape: Shape, work: Callable[[Choice], Result]) -> Served:
    choice = translator.selection.prepare(shape)
    return Served(work(choice), choice.name)


class Pipeline:
    def __init__(
        self,
        topics: CameraTopics,
        bit_depth: int = 0,
        runner: Runner = _run_blocking,
        occluded_runner: Runner = _run_blocking,
        group: Group | None = None,
    ) -> None:
        """Occluded frames have a runner of their own, so that the normalised stream never queues behind them.

        Pipelines with the same `group` get one decision for each stamp of the normalised stream.
        """
        self.topics = topics
        self.info: Any | None = None
        """The driver's latest CameraInfo."""
        self.depth = RecentDepth()
        self.calibration = "unknown"
        self.bit_depth = BitDepth(bit_depth)
        self.is_video = False
        self.diagnosed = False
        """Whether the camera's conditions are wanted even when its status is not."""
        self._runner, self._occluded_runner = runner, occluded_runner
        self._group = group
        self._streams: dict[str, Stream] = {}
        self._monitors: dict[str, tuple[Monitor, SceneMask | None, MonitorStream]] = {}
        self._last_stamp = math.nan

    def process(self, message: Any, setup: Setup, wanted: Collection[str], emit: Emit) -> tuple[Status, DeferredJobs]:
        """Call `emit(output, message)` for each of the `wanted` outputs, and do no work for others.

        The normalised stream is done now. Each other stream comes back as a job, which one other thread may run.
        """
        stamp, self.is_video = messages.stamp_ns(message) / 1e9, isinstance(message, Picture)
        if not wanted and 0 < stamp - self._last_stamp < UNHEARD_GAP_S:
            return Status("unchanged", reason=UNHEARD), {}
        self._last_stamp = stamp
        try:
            frame = messages.decode(message, self.bit_depth)
        except FrameError as error:
            return self.drop(message.header, Status("dropped", messages.ERROR, str(error)), setup, wanted, emit), {}
        return self.process_frame(frame, message.header, setup, wanted, emit)

    def drop(self, header: Any, status: Status, setup: Setup, wanted: Collection[str], emit: Emit) -> Status:
        """Says why a message gave no frame."""
        if SUNNY_STATUS in wanted:
            emit(SUNNY_STATUS, self._status_message(header, status, setup.translator))
        return status

    def process_frame(
        self, frame: Frame, header: Any, setup: Setup, wanted: Collection[str], emit: Emit
    ) -> tuple[Status, DeferredJobs]:
        """As `process`, for a frame that is already decoded."""
        info = self.info
        fits = info is not None and describes(info, frame.shape)
        self.calibration = "ok" if fits else "none" if info is None else "for another size"
        job = _FrameJob(frame, header, header.stamp.sec * 10**9 + header.stamp.nanosec, info, setup, wanted, emit)
        scene = cache(partial(self._scene, job))
        deferred: DeferredJobs = {WEATHER: partial(self._weather, job, scene)} if setup.weather else {}
        deferred |= {kind: partial(self._occlude, job, scene, kind) for kind in setup.occlusions}
        streams = {name.partition("/")[0] for name in wanted}
        return self._sunny(job, frame, ""), {name: work for name, work in deferred.items() if name in streams}

    def _sunny(self, job: _FrameJob, frame: Frame, prefix: str) -> Status:
        status, sunny = Status("unchanged", reason=UNHEARD), frame
        if prefix + SUNNY_IMAGE in job.wanted or prefix + SUNNY_STATUS in job.wanted:
            sunny, status = self._translate(frame, job.setup.translator, job.stamp_ns / 1e9, prefix)
        watch, stamp = self._watch(job.setup, prefix), job.stamp_ns / 1e9
        if watch and status.state == "translated" and sharpens(job.setup.translator):
            status = status._replace(reading=watch.process(frame, stamp))
            watch.spare_soiling(frame, sunny)
        job.offer(prefix + SUNNY_IMAGE, lambda: messages.image(job.header, sunny))
        job.offer(prefix + SUNNY_INFO, job.matching_info)
        if watch and not status.reading and (prefix + SUNNY_STATUS in job.wanted or (self.diagnosed and not prefix)):
            status = status._replace(reading=watch.process(frame, stamp))  # Last, so that no image waits.
        job.offer(prefix + SUNNY_STATUS, lambda: self._status_message(job.header, status, job.setup.translator))
        return status

    def _watch(self, setup: Setup, prefix: str) -> MonitorStream | None:
        monitor, mask = setup.monitor, setup.translator.mask
        if monitor is None:
            return None
        if prefix not in self._monitors or self._monitors[prefix][:2] != (monitor, mask):
            self._monitors[prefix] = monitor, mask, monitor.masked(mask).stream(self.is_video)
        return self._monitors[prefix][2]

    def _scene(self, job: _FrameJob) -> Frame:
        """What lies behind the lens. A test stream that lacks its weather is not sent at all."""
        return job.setup.weather.run(job.frame).frame if job.setup.weather else job.frame

    def _weather(self, job: _FrameJob, scene: Callable[[], Frame]) -> None:
        job.offer(f"{WEATHER}/image", lambda: messages.image(job.header, scene()))
        job.offer(f"{WEATHER}/camera_info", job.matching_info)

    def _occlude(self, job: _FrameJob, scene: Callable[[], Frame], kind: str) -> None:
        result = job.setup.occlusions[kind].process(
            scene(),
            job.stamp_ns / 1e9,
            self.topics.namespace,
            depth=self.depth.at(job.stamp_ns) if takes_depth(kind) else None,
            lens=lens_of(job.info, job.frame.shape),
        )
        job.offer(f"{kind}/image", lambda: messages.image(job.header, result.frame))
        job.offer(f"{kind}/mask", lambda: messages.mask(job.header, result.mask))
        job.offer(f"{kind}/camera_info", job.matching_info)
        self._sunny(job, result.frame, f"{kind}/")

    def _translate(self, frame: Frame, translator: Translator, stamp: float, prefix: str) -> tuple[Frame, Status]:
        if prefix not in self._streams or self._streams[prefix].translator.selection is not translator.selection:
            self._streams[prefix] = translator.stream(None if prefix else self._group)
        self._streams[prefix].translator = translator
        runner = self._occluded_runner if prefix else self._runner
        try:
            served = runner(translator, frame.shape, partial(self._streams[prefix].process, frame, stamp))
        except Exception as error:  # Whatever a runtime raises, perception still gets its frame.
            return frame, Status("raw", messages.ERROR, f"inference failed: {error}")
        if isinstance(served, Status):
            return frame, served
        amount = served.result.amount * translator.strength
        state = "translated" if amount else "unchanged"
        return served.result.frame, Status(state, reason=served.note, amount=amount, backend=served.backend)

    def _status_message(self, header: Any, status: Status, translator: Translator) -> Any:
        values: dict[str, object] = {
            "state": status.state,
            "reason": status.reason,
            "amount": status.amount,
            "model": translator.model.card.name,
            "backend": status.backend,
            "calibration": self.calibration,
            "bit_depth": self.bit_depth.bits or 8,
        }
        values |= status.reading.values() if status.reading else dict.fromkeys(READING_KEYS, "")
        text = f"{status.state}: {status.reason}" if status.reason else status.state
        entry = messages.diagnostic(self.topics.image, header.frame_id, status.level, text, values)
        return messages.new(messages.DIAGNOSTICS, header=header, status=[entry])

"""What every sort of recording gives."""

import copy
import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

from weather_i2i_ros.errors import RecordingError
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.recordings.track import Places

T = TypeVar("T")

MAX_LISTED = 20


class StampedFrame(NamedTuple):
    """A frame, with what its recording knows about it."""

    name: str
    """A file's path inside its folder, or a frame's number."""
    stamp: float | None
    """Seconds, as the node would see them, or None for a still that has nothing to do with its neighbours."""
    frame: Frame
    namespace: str = ""
    """The camera's, in a bag."""
    lens: tuple[float, float] | None = None
    """The horizon and focal length in frame heights, where there is a calibration."""
    video: bool = False
    """Whether it was decoded from H.264 or the like, where a still scene may repeat exactly."""

    @property
    def camera(self) -> str:
        """What an occlusion is tied to. An unrelated still is a camera of its own."""
        return self.name if self.stamp is None else self.namespace


@dataclass
class Skipped:
    """The frames that could not be read: all counted, the first few described."""

    count: int = 0
    reasons: list[str] = field(default_factory=list)
    losses: list[str] = field(default_factory=list)
    """What else is missing, where the frames in it cannot be counted."""

    def add(self, name: str, reason: object, listed: bool = True) -> None:
        self.count += 1
        if listed and len(self.reasons) < MAX_LISTED:
            self.reasons.append(f"{name}: {reason}")

    def note(self, loss: str) -> None:
        """Each is said once, however many passes meet it."""
        if loss not in self.losses:
            loss = loss if len(self.losses) < MAX_LISTED else "more was passed over than is listed here"
            self.losses += [loss] * (loss not in self.losses)


class Recording(Protocol):
    path: Path
    skipped: Skipped
    length: int | None
    """The number of frames, where it is known beforehand."""
    topic: str | None
    """The camera's, in a bag."""

    def frames(self, wanted: Container[str] | None = None) -> Iterator[StampedFrame]:
        """Its frames in order: all, or those named."""

    def listing(self) -> dict[str, float | None]:
        """Each frame's name and stamp, without decoding any."""

    def places(self) -> Places | None:
        """Where each frame of the listing was taken."""


def reopened(recording: Recording) -> Recording:
    """The recording for another pass, in which skipped frames are not counted again."""
    again = copy.copy(recording)
    again.skipped = Skipped()
    return again


def evenly(items: Sequence[T], most: int) -> list[T]:
    return [items[index * len(items) // most] for index in range(most)] if len(items) > most else list(items)


def natural_order(name: object) -> list[tuple[str, int]]:
    """A sort key that puts frame_9 before frame_10."""
    return [(text, int(digits or -1)) for text, digits in re.findall(r"(\D*)(\d*)", str(name))]


def require_frames(count: int, path: Path, skipped: Skipped) -> None:
    if not count:
        raise RecordingError("\n  ".join([f"no frame of {path} can be read", *skipped.reasons[:5]]))

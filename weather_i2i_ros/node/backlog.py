"""Which frame is worked on next, and which are dropped when there are too many."""

from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from weather_i2i_ros.inference.group import REMEMBERED, SAME_STAMP_S


class Job(NamedTuple):
    stream: Hashable
    run: Callable[[], None]
    on_drop: Callable[[], None]
    group: Hashable | None = None
    stamp: float = 0.0


@dataclass(eq=False)
class _Shot:
    """The frames that a group's cameras took at one time."""

    stamp: float
    streams: set[Hashable] = field(default_factory=set)
    begun: bool = False
    dropped: bool = False


class Backlog:
    """Keeps each stream's newest job, and takes the streams in turn. It is not thread-safe.

    The frames of a group that share a stamp share their fate: once one has begun the others are never dropped, and
    once one is dropped so are the others, even those that have yet to arrive. None waits for another to arrive.
    """

    def __init__(self) -> None:
        self._waiting: list[tuple[Job, _Shot]] = []
        self._shots: dict[Hashable, deque[_Shot]] = {}  # By group.
        self._running: set[Hashable] = set()
        self._last_turn: dict[Hashable, int] = {}
        self._turns = 0

    def add(self, job: Job) -> list[Job]:
        """Returns the jobs that this drops."""
        shot = self._shot_of(job)
        for other, older in self._waiting:
            older.dropped |= other.stream == job.stream and not older.begun and not shot.dropped
        self._waiting.append((job, shot))
        dropped = [other for other, its_shot in self._waiting if its_shot.dropped]
        self._waiting = [entry for entry in self._waiting if not entry[1].dropped]
        return dropped

    def begin(self) -> Job | None:
        """The next job, if any may run now. Its stream gets no other until `end`."""
        behind = {job.group for job, shot in self._waiting if shot.begun}
        ready = [
            (job, shot)
            for job, shot in self._waiting
            if job.stream not in self._running and (shot.begun or job.group not in behind)
        ]
        if not ready:
            return None
        job, shot = min(ready, key=lambda entry: (not entry[1].begun, self._last_turn.get(entry[0].stream, 0)))
        self._waiting.remove((job, shot))
        self._running.add(job.stream)
        self._last_turn[job.stream] = self._turns = self._turns + 1
        shot.begun = True
        return job

    def end(self, job: Job) -> None:
        self._running.remove(job.stream)

    def _shot_of(self, job: Job) -> _Shot:
        if job.group is None:
            return _Shot(job.stamp)
        shots = self._shots.setdefault(job.group, deque(maxlen=REMEMBERED))
        for shot in reversed(shots):
            if job.stream in shot.streams:  # Those before it are over for this camera, whatever their stamps.
                break
            if abs(shot.stamp - job.stamp) <= SAME_STAMP_S:
                shot.streams.add(job.stream)
                return shot
        shots.append(_Shot(job.stamp, {job.stream}))
        return shots[-1]

"""Which frame is worked on next, and which are dropped when there are too many."""

from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from weather_i2i_ros.inference.group import REMEMBERED, SAME_STAMP_S

RECOVERY_JOBS = 60
"""After a stream drops a job, only its newest may wait until it has had this many without a drop."""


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
    """Takes the streams in turn. It is not thread-safe.

    A stream that has been keeping up may have `slack` jobs waiting besides its newest, so that a short stall costs
    none. One that needs more is overloaded, and keeps its newest alone.

    The frames of a group that share a stamp share their fate: once one has begun the others are never dropped, and
    once one is dropped so are the others, even those that have yet to arrive. None waits for another to arrive.
    """

    def __init__(self, slack: int = 0) -> None:
        self._slack = slack
        self._recovering: dict[Hashable, int] = {}  # By stream: the jobs to go.
        self._waiting: list[tuple[Job, _Shot]] = []
        self._shots: dict[Hashable, deque[_Shot]] = {}  # By group.
        self._running: set[Hashable] = set()
        self._last_turn: dict[Hashable, int] = {}
        self._turns = 0

    def add(self, job: Job) -> list[Job]:
        """Returns the jobs that this drops."""
        shot = self._shot_of(job)
        older = [its_shot for other, its_shot in self._waiting if other.stream == job.stream]
        recovering = self._recovering.pop(job.stream, 0)
        if recovering > 1:
            self._recovering[job.stream] = recovering - 1
        if not shot.dropped and len(older) > (0 if recovering else self._slack):
            for each in older:
                each.dropped = not each.begun
        self._waiting.append((job, shot))
        dropped = [other for other, its_shot in self._waiting if its_shot.dropped]
        self._waiting = [entry for entry in self._waiting if not entry[1].dropped]
        self._recovering |= {other.stream: RECOVERY_JOBS for other in dropped}
        return dropped

    def begin(self) -> Job | None:
        """The next job, if any may run now. Its stream gets no other until `end`."""
        behind = {job.stream: job.group for job, shot in self._waiting if shot.begun}
        ready = [
            (job, shot)
            for job, shot in self._waiting
            if job.stream not in self._running and (job.stream in behind or job.group not in behind.values())
        ]
        if not ready:
            return None
        # A stream's jobs tie, so its oldest is taken.
        job, shot = min(
            ready, key=lambda entry: (entry[0].stream not in behind, self._last_turn.get(entry[0].stream, 0))
        )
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

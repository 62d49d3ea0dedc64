"""Threads that work on frames, so that the receiver only ever receives."""

import threading
import time
from typing import NamedTuple

from weather_i2i_ros.node.backlog import Backlog, Job


class Pool:
    """Runs a `Backlog`'s jobs: different streams side by side, and each stream's in order."""

    def __init__(self, name: str, threads: int, slack: int = 0) -> None:
        self._backlog = Backlog(slack)
        self._changed = threading.Condition()
        self._stopping = False
        self._threads = [threading.Thread(target=self._run, name=name, daemon=True) for _ in range(threads)]
        for thread in self._threads:
            thread.start()

    def offer(self, job: Job) -> None:
        with self._changed:
            dropped = self._backlog.add(job)
            self._changed.notify()
        for each in dropped:
            each.on_drop()

    def stop(self, timeout_s: float) -> bool:
        """Returns whether the threads have ended."""
        with self._changed:
            self._stopping = True
            self._changed.notify_all()
        deadline = time.monotonic() + timeout_s
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))
        return not any(thread.is_alive() for thread in self._threads)

    def _run(self) -> None:
        while self._run_next():
            pass

    def _run_next(self) -> bool:
        with self._changed:
            job = self._changed.wait_for(lambda: self._stopping or self._backlog.begin())
            self._changed.notify()  # A group's next stamp may have waited for this one to begin.
        if not isinstance(job, Job):
            return False
        job.run()
        with self._changed:
            self._backlog.end(job)
        return True


class Workers(NamedTuple):
    normalised: Pool
    rendered: Pool
    """For the weather and occlusion streams, which may be slow or hang."""

"""A thread that works on frames, so that the executor only ever receives."""

import threading
from collections.abc import Callable, Hashable
from typing import NamedTuple


class Worker:
    """Holds one waiting job for each stream, and takes the streams in turn."""

    def __init__(self, name: str) -> None:
        self._queue: dict[Hashable, Callable[[], None]] = {}
        self._changed = threading.Condition()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def offer(self, stream: Hashable, job: Callable[[], None]) -> bool:
        """Returns whether this replaced an older job. The stream keeps its place in the queue."""
        with self._changed:
            replaced, self._queue[stream] = stream in self._queue, job
            self._changed.notify()
        return replaced

    def stop(self, timeout_s: float) -> bool:
        """Returns whether the thread has ended."""
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join(timeout_s)
        return not self._thread.is_alive()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._stopping)
                if self._stopping:
                    return
                job = self._queue.pop(next(iter(self._queue)))
            job()


class Workers(NamedTuple):
    normalised: Worker
    rendered: Worker
    """For the weather and occlusion streams, which may be slow or hang."""

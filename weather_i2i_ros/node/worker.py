"""The thread that works on frames, so that the executor only ever receives."""

import threading
from collections.abc import Callable, Hashable


class Worker:
    """Holds one waiting job for each camera, and takes the cameras in turn."""

    def __init__(self) -> None:
        self._waiting: dict[Hashable, Callable[[], None]] = {}
        self._changed = threading.Condition()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="frames", daemon=True)
        self._thread.start()

    def offer(self, camera: Hashable, job: Callable[[], None]) -> bool:
        """Returns whether this replaced an older job. The camera keeps its place in the queue."""
        with self._changed:
            replaced = camera in self._waiting
            self._waiting[camera] = job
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
                self._changed.wait_for(lambda: self._waiting or self._stopping)
                if self._stopping:
                    return
                job = self._waiting.pop(next(iter(self._waiting)))
            job()

"""The thread that works on frames, so that the executor only ever receives."""

import threading
from collections.abc import Callable, Hashable


class Worker:
    """Holds one waiting job for each stream, and takes the streams in turn, the urgent ones first."""

    def __init__(self) -> None:
        self._queues: tuple[dict[Hashable, Callable[[], None]], ...] = {}, {}
        self._changed = threading.Condition()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="frames", daemon=True)
        self._thread.start()

    def offer(self, stream: Hashable, job: Callable[[], None], urgent: bool = True) -> bool:
        """Returns whether this replaced an older job. The stream keeps its place in the queue."""
        with self._changed:
            queue = self._queues[not urgent]
            replaced, queue[stream] = stream in queue, job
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
                self._changed.wait_for(lambda: any(self._queues) or self._stopping)
                if self._stopping:
                    return
                queue = next(filter(None, self._queues))
                job = queue.pop(next(iter(queue)))
            job()

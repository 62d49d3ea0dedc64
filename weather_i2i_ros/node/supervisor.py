"""Keeps frames flowing whatever a back end does: engines are built off the frame path, and a hang is left behind."""

import threading
import time
import weakref
from collections.abc import Callable
from concurrent import futures
from dataclasses import dataclass, field

from weather_i2i_ros.images.messages import ERROR, WARN
from weather_i2i_ros.inference.backend import Result
from weather_i2i_ros.inference.selection import Choice, Shape
from weather_i2i_ros.inference.translator import Translator
from weather_i2i_ros.processing.pipeline import Served, Status

RETRY_S = 30.0
# A call has hung after this long, plus this many times the duration of the model's probe check.
HANG_TIMEOUT_S = 1.0
HANG_TIMEOUT_PROBE_CHECKS = 3
_BUILDING = Status("raw", WARN, "the engine is still building")
_HUNG = Status("raw", ERROR, "inference hangs")


@dataclass
class _InferenceThread:
    """One translator's. It ends with the translator."""

    pool: futures.ThreadPoolExecutor = field(default_factory=lambda: futures.ThreadPoolExecutor(1, "inference"))
    failed_builds: dict[Shape, tuple[Status, float]] = field(default_factory=dict)
    hung_call: futures.Future[Result] | None = None


class Supervisor:
    """For one calling thread."""

    def __init__(self) -> None:
        self._builder: threading.Thread | None = None
        self._threads: weakref.WeakKeyDictionary[Translator, _InferenceThread] = weakref.WeakKeyDictionary()

    @property
    def building(self) -> bool:
        return self._builder is not None and self._builder.is_alive()

    @property
    def busy(self) -> bool:
        """Whether a thread is inside a runtime, and may never come out."""
        return self.building or any(thread.hung_call for thread in self._threads.values())

    def run(self, translator: Translator, shape: Shape, work: Callable[[Choice], Result]) -> Served | Status:
        """The work's result, or why there is none. A hung back end gets frames again once its call returns."""
        thread = self._threads.get(translator) or self._threads.setdefault(translator, _InferenceThread())
        choice, note = translator.selection.ready(shape), ""
        if choice is None:
            status, failed_at = thread.failed_builds.get(shape, (_BUILDING, -RETRY_S))
            if not self.building and time.monotonic() - failed_at >= RETRY_S:
                self._builder = threading.Thread(target=_build, args=(translator, shape, thread), daemon=True)
                self._builder.start()
            choice, note = translator.selection.fallback, status.reason
            if choice is None:
                return status
        if thread.hung_call and not thread.hung_call.done():
            return _HUNG
        call = thread.pool.submit(work, choice)
        _, late = futures.wait([call], HANG_TIMEOUT_S + HANG_TIMEOUT_PROBE_CHECKS * translator.selection.check_s)
        thread.hung_call = call if late else None
        return _HUNG if late else Served(call.result(), choice.name, note)


def _build(translator: Translator, shape: Shape, thread: _InferenceThread) -> None:
    try:
        translator.selection.prepare(shape)
    except Exception as error:  # It has to reach the status topic, whatever it is.
        thread.failed_builds[shape] = Status("raw", ERROR, str(error)), time.monotonic()

"""Keeps frames flowing whatever a back end does: engines are built off the frame path, and a hang is left behind."""

import threading
import time
import weakref
from collections.abc import Callable
from concurrent import futures
from dataclasses import dataclass, field

from weather_i2i_ros.images.messages import ERROR, WARN
from weather_i2i_ros.inference.backend import Result
from weather_i2i_ros.inference.selection import Choice, Selection, Shape
from weather_i2i_ros.inference.translator import Translator
from weather_i2i_ros.processing.pipeline import Served, Status

RETRY_S = 30.0
# A call has hung after this long, plus this many times the duration of the model's probe check.
HANG_TIMEOUT_S = 1.0
HANG_TIMEOUT_PROBE_CHECKS = 3
_BUILDING = Status("raw", WARN, "the engine is still building")
_HUNG = Status("raw", ERROR, "inference hangs")


@dataclass
class _Inference:
    """One loaded model's threads. They end with it."""

    pool: futures.ThreadPoolExecutor
    failed_builds: dict[Shape, tuple[Status, float]] = field(default_factory=dict)
    hung_calls: list[futures.Future[Result]] = field(default_factory=list)

    @property
    def hangs(self) -> bool:
        self.hung_calls = [call for call in self.hung_calls if not call.done()]
        return bool(self.hung_calls)


class Supervisor:
    def __init__(self, callers: int = 1) -> None:
        """`callers` is how many threads may be in `run` at once."""
        self._callers, self._lock = callers, threading.Lock()
        self._builder: threading.Thread | None = None
        self._models: weakref.WeakKeyDictionary[Selection, _Inference] = weakref.WeakKeyDictionary()

    @property
    def building(self) -> bool:
        return self._builder is not None and self._builder.is_alive()

    @property
    def busy(self) -> bool:
        """Whether a thread is inside a runtime, and may never come out."""
        with self._lock:
            return self.building or any(inference.hangs for inference in self._models.values())

    def run(self, translator: Translator, shape: Shape, work: Callable[[Choice], Result]) -> Served | Status:
        """The work's result, or why there is none. A hung back end gets frames again once its call returns."""
        selection = translator.selection
        with self._lock:
            if selection not in self._models:
                self._models[selection] = _Inference(futures.ThreadPoolExecutor(self._callers, "inference"))
            inference, choice, note = self._models[selection], selection.ready(shape), ""
            if choice is None:
                status, failed_at = inference.failed_builds.get(shape, (_BUILDING, -RETRY_S))
                if not self.building and time.monotonic() - failed_at >= RETRY_S:
                    self._builder = threading.Thread(target=_build, args=(selection, shape, inference), daemon=True)
                    self._builder.start()
                choice, note = selection.fallback, status.reason
                if choice is None:
                    return status
            if inference.hangs:
                return _HUNG
        call = inference.pool.submit(work, choice)
        if futures.wait([call], HANG_TIMEOUT_S + HANG_TIMEOUT_PROBE_CHECKS * selection.check_s).done:
            return Served(call.result(), choice.name, note)
        with self._lock:
            inference.hung_calls.append(call)
        return _HUNG


def _build(selection: Selection, shape: Shape, inference: _Inference) -> None:
    try:
        selection.prepare(shape)
    except Exception as error:  # It has to reach the status topic, whatever it is.
        inference.failed_builds[shape] = Status("raw", ERROR, str(error)), time.monotonic()

"""Keeps frames flowing whatever a back end does: engines are built off the frame path, and a hang is left behind."""

import threading
import time
import weakref
from collections.abc import Callable
from concurrent import futures
from dataclasses import dataclass, field

from weather_i2i_ros.images.messages import ERROR, WARN
from weather_i2i_ros.inference.backend import Result
from weather_i2i_ros.inference.translator import Translator
from weather_i2i_ros.processing.pipeline import Status

RETRY_S = 30.0
PATIENCE_S, PATIENCE_PROBES = 1.0, 3  # A call has hung after this long, plus that many times the model's own check.
_BUILDING = Status("raw", WARN, "the engine is still building")
_HUNG = Status("raw", ERROR, "inference hangs")


@dataclass
class _Lane:
    """One translator's thread. It ends with the translator."""

    pool: futures.ThreadPoolExecutor = field(default_factory=lambda: futures.ThreadPoolExecutor(1, "inference"))
    failures: dict[tuple[int, int], tuple[Status, float]] = field(default_factory=dict)
    stuck: futures.Future[Result] | None = None


class Supervisor:
    def __init__(self) -> None:
        self._builder: threading.Thread | None = None
        self._lanes: weakref.WeakKeyDictionary[Translator, _Lane] = weakref.WeakKeyDictionary()

    @property
    def building(self) -> bool:
        return self._builder is not None and self._builder.is_alive()

    @property
    def busy(self) -> bool:
        """Whether a thread is inside a runtime, and may never come out."""
        return self.building or any(lane.stuck for lane in self._lanes.values())

    def run(self, translator: Translator, shape: tuple[int, int], work: Callable[[], Result]) -> Result | Status:
        """The work's result, or why there is none. A hung back end gets frames again once its call returns."""
        lane = self._lanes.get(translator) or self._lanes.setdefault(translator, _Lane())
        if not translator.selection.ready(shape):
            status, failed_at = lane.failures.get(shape, (_BUILDING, -RETRY_S))
            if not self.building and time.monotonic() - failed_at >= RETRY_S:
                self._builder = threading.Thread(target=_build, args=(translator, shape, lane), daemon=True)
                self._builder.start()
            return status
        if lane.stuck and not lane.stuck.done():
            return _HUNG
        call = lane.pool.submit(work)
        _, late = futures.wait([call], PATIENCE_S + PATIENCE_PROBES * translator.selection.check_s)
        lane.stuck = call if late else None
        return _HUNG if late else call.result()


def _build(translator: Translator, shape: tuple[int, int], lane: _Lane) -> None:
    try:
        translator.selection.prepare(shape)
    except Exception as error:  # It has to reach the status topic, whatever it is.
        lane.failures[shape] = Status("raw", ERROR, str(error)), time.monotonic()

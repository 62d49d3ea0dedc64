"""Sets up GPU back ends off the frame path."""

import threading
import time
import weakref
from dataclasses import dataclass

from weather_i2i_ros.camera.pipeline import Status
from weather_i2i_ros.images.messages import ERROR, WARN
from weather_i2i_ros.inference.translator import Translator

RETRY_S = 30.0
_BUILDING = Status("raw", WARN, "the engine is still building")


@dataclass
class _Failure:
    status: Status
    at: float


class BackgroundEngines:
    def __init__(self) -> None:
        self._thread: threading.Thread | None = None
        self._failures: weakref.WeakKeyDictionary[Translator, dict[tuple[int, int], _Failure]]
        self._failures = weakref.WeakKeyDictionary()

    @property
    def busy(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def hold(self, translator: Translator, shape: tuple[int, int]) -> Status | None:
        """None if this frame size is served. Otherwise why not, with its build under way."""
        if translator.selection.ready(shape):
            return None
        failure = self._failures.setdefault(translator, {}).get(shape)
        if not self.busy and (failure is None or time.monotonic() - failure.at > RETRY_S):
            self._thread = threading.Thread(target=self._build, args=(translator, shape), daemon=True)
            self._thread.start()
        return failure.status if failure else _BUILDING

    def _build(self, translator: Translator, shape: tuple[int, int]) -> None:
        try:
            translator.selection.prepare(shape)
        except Exception as error:  # It has to reach the status topic, whatever it is.
            self._failures[translator][shape] = _Failure(Status("raw", ERROR, str(error)), time.monotonic())

"""One camera's counts, rates, latencies and conditions, and what they say about it."""

import math
import threading
import time
from collections import deque

import numpy as np

from weather_i2i_ros.conditions.alarms import Alarms
from weather_i2i_ros.conditions.thresholds import AlarmSettings
from weather_i2i_ros.images.messages import ERROR, OK, WARN
from weather_i2i_ros.processing.pipeline import Status

WINDOW_S = 5.0
SILENT_S = 2.0
COUNTS = (
    "received",
    "translated",
    "unchanged",
    "raw",
    "dropped_busy",
    "dropped_invalid",
    "lost_in_transport",
    "occlusions_dropped",
)
TRANSPORT_ADVICE = (
    "large frames need the large-frame DDS profile in the camera driver too; `weather-i2i doctor` prints the setting"
)


class Health:
    """The executor and the worker both report to it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._totals = dict.fromkeys(COUNTS, 0)
        self._events: deque[tuple[float, str, float]] = deque()  # When, what, and a count or a latency.
        self._fault: tuple[float, Status] | None = None
        self.alarm_settings = AlarmSettings()
        self.restart()

    def restart(self) -> None:
        """Frames are due from now on."""
        self._since = time.monotonic()
        self._last_frame: float | None = None
        self._alarms, self._last_reading = Alarms(), -math.inf

    def count(self, name: str, frames: int = 1, fault: Status | None = None) -> None:
        with self._lock:
            self._totals[name] += frames
            self._events.append((now := time.monotonic(), name, frames))
            if fault:
                self._fault = now, fault
            if name == "received":
                self._last_frame = now

    def finished(self, status: Status, arrived: float) -> None:
        name = "dropped_invalid" if status.state == "dropped" else status.state
        self.count(name, fault=status if status.level != OK else None)
        if status.state != "dropped":
            with self._lock:
                self._events.append((now := time.monotonic(), "latency", 1000 * (now - arrived)))
                if status.reading:
                    gap, self._last_reading = now - self._last_reading, now
                    self._alarms.update(status.reading, gap if gap < WINDOW_S else 0, self.alarm_settings)

    def report(self) -> tuple[int, str, dict[str, object]]:
        """A level, a sentence and the figures, for a camera that should be sending."""
        level, text, values = self._flow()
        with self._lock:
            if time.monotonic() - self._last_reading > SILENT_S:  # What it last saw says nothing of now.
                return level, text, values
            alarm_level, alarms, seen = self._alarms.report()
        return max(level, alarm_level), "; ".join([text, *alarms]), values | seen

    def _flow(self) -> tuple[int, str, dict[str, object]]:
        recent: dict[str, list[float]] = {name: [] for name in (*COUNTS, "latency")}
        with self._lock:
            now = time.monotonic()
            while self._events and self._events[0][0] < now - WINDOW_S:
                self._events.popleft()
            for when, name, value in self._events:
                if when >= self._since:
                    recent[name].append(value)
            values: dict[str, object] = dict(self._totals)
        span, received = max(min(WINDOW_S, now - self._since), 1e-3), len(recent["received"])
        values |= {"input_hz": received / span, "output_hz": len(recent["latency"]) / span}
        for percent in (50, 95, 99) if recent["latency"] else ():
            values[f"latency_p{percent}_ms"] = float(np.percentile(recent["latency"], percent))

        lost, busy = sum(recent["lost_in_transport"]), sum(recent["dropped_busy"])
        if self._last_frame is None:
            if now - self._since < SILENT_S:
                return OK, "waiting for the first frame", values
            return (
                ERROR,
                f"the camera has a publisher but no frame arrives; if it is sending, {TRANSPORT_ADVICE}",
                values,
            )
        if now - self._last_frame > SILENT_S:
            return ERROR, "the camera has gone silent", values | {"silent_s": now - self._last_frame}
        if self._fault and now - self._fault[0] < SILENT_S:
            status = self._fault[1]
            return status.level, f"frames are {status.state}: {status.reason}", values
        if lost > 3 + 0.05 * received:
            return WARN, f"frames are lost on the way here; {TRANSPORT_ADVICE}", values
        if busy > 3 + 0.05 * received:
            return WARN, "frames come faster than they can be translated, so older ones are dropped", values
        return OK, "running", values

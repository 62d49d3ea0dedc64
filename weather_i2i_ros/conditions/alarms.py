"""Readings as debounced diagnostics, under the keys of Autoware's image diagnostics."""

from weather_i2i_ros.conditions import BLOCKED, CLEAN
from weather_i2i_ros.conditions.blank import BLACK, BURNT_OUT
from weather_i2i_ros.conditions.monitor import Reading
from weather_i2i_ros.conditions.thresholds import AlarmSettings
from weather_i2i_ros.images.messages import ERROR, OK, WARN

FAULTS = "frozen", "shadow_clipping", "highlight_clipping", "blockage", "low_visibility"
LEVEL_NAMES = {OK: "OK", WARN: "WARNING", ERROR: "ERROR"}


def _faults(reading: Reading, settings: AlarmSettings) -> dict[str, tuple[int, str]]:
    """Each one's level and sentence."""
    found = {}
    if reading.frozen:
        found["frozen"] = ERROR, "the picture is frozen"
    if reading.blank in (BLACK, BURNT_OUT):
        clipping = "shadow_clipping" if reading.blank == BLACK else "highlight_clipping"
        found[clipping] = ERROR, f"the picture is {reading.blank}"
    if reading.lens != CLEAN:
        found["blockage"] = ERROR if reading.lens == BLOCKED else WARN, f"the lens is {reading.lens}"
    if reading.condition in settings.conditions and reading.lens != BLOCKED:
        found["low_visibility"] = WARN, f"the camera sees {reading.condition}"
    return found


class _Debounced:
    """It counts up while a fault is there and down while it is not, so one that comes and goes is raised if it is
    there most of the time, and a short break clears none.
    """

    def __init__(self) -> None:
        self.raised, self._seconds = False, 0.0

    def update(self, present: bool, gap: float, debounce: float) -> None:
        self._seconds = min(max(self._seconds + (gap if present else -gap), 0), debounce)
        if self._seconds == (debounce if present else 0):
            self.raised = present


class Alarms:
    """One camera's. It is not safe to share between threads."""

    def __init__(self) -> None:
        self._states = {(fault, level): _Debounced() for fault in FAULTS for level in (WARN, ERROR)}
        self._texts: dict[tuple[str, int], str] = {}
        self._reading: Reading | None = None

    def update(self, reading: Reading, gap: float, settings: AlarmSettings) -> None:
        """`gap` is the seconds since the reading before."""
        self._reading, found = reading, _faults(reading, settings)
        for (fault, level), state in self._states.items():
            present = fault in found and found[fault][0] >= level
            if present:
                self._texts[fault, level] = found[fault][1]
            state.update(present, gap, settings.debounce)

    def report(self) -> tuple[int, list[str], dict[str, object]]:
        """The worst level, a sentence for each alarm, and the figures."""
        if self._reading is None:
            return OK, [], {}
        levels = dict.fromkeys(FAULTS, OK) | {fault: level for (fault, level), s in self._states.items() if s.raised}
        values = self._reading.values() | {f"{fault}_status": LEVEL_NAMES[level] for fault, level in levels.items()}
        texts = [self._texts[fault, level] for fault, level in levels.items() if level != OK]
        return max(levels.values()), texts, values | {"blockage_ratio": self._reading.hidden}

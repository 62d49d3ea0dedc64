"""Severity that changes over a drive."""

import math
import numbers
from collections.abc import Iterable, Mapping

import numpy as np

from weather_i2i_ros.errors import SettingError
from weather_i2i_ros.occlusions import checked_severity
from weather_i2i_ros.settings import convert, require

NEEDS_STAMPS = "a ramp needs frames with stamps, and these are stills; for a folder that is one drive, add --sequence"


class Ramp:
    """Severities by seconds, such as `{0: 0, 30: 5}`. It is linear between them, and level before and after.

    Seconds count from the stamp `start`. Without one, they count from the first frame that each camera shows it.
    """

    def __init__(self, severities: Mapping[float, float], start: float | None = None) -> None:
        require(
            isinstance(severities, Mapping) and len(severities) >= 2, "a ramp needs severities at two times or more"
        )
        for seconds in (*severities, 0 if start is None else start):
            finite = isinstance(seconds, numbers.Real) and math.isfinite(seconds)
            require(finite, f"a ramp's times must be numbers of seconds, got {seconds!r}")
        self.severities = {float(seconds): checked_severity(severities[seconds]) for seconds in sorted(severities)}
        self.start = start
        self._first_stamps: dict[str, float] = {}

    @classmethod
    def parse(cls, words: Iterable[str], start: float | None = None) -> "Ramp":
        """From text such as `0=0,30=5`, in one word or several."""
        severities: dict[float, float] = {}
        for point in filter(str.strip, ",".join(words).split(",")):
            time, equals, severity = point.partition("=")
            require(bool(equals), f"a ramp is SECONDS=SEVERITY,... such as 0=0,30=5; got {point.strip()!r}")
            seconds = convert(float, time.strip().removesuffix("s"), "a ramp's time")
            require(seconds not in severities, f"the ramp gives {seconds:g} s twice")
            severities[seconds] = convert(float, severity, "a ramp's severity")
        return cls(severities, start)

    def __str__(self) -> str:
        return ",".join(f"{seconds:.12g}={severity:g}" for seconds, severity in self.severities.items())

    def at(self, stamp: float | None, camera: str = "") -> float:
        if stamp is None:
            raise SettingError(NEEDS_STAMPS)
        start = self._first_stamps.setdefault(camera, stamp) if self.start is None else self.start
        return float(np.interp(stamp - start, list(self.severities), list(self.severities.values())))

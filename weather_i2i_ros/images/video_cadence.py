"""What a video stream's stamps tell of lost packets."""

import math
import statistics
from collections import deque
from collections.abc import Iterable

import numpy as np

from weather_i2i_ros.images.nal_units import CodedPicture


class Cadence:
    """Picture counts wrap, and restart at key frames, so a loss can leave them in step."""

    SHORTEST_GOP, LONGEST_GOP = 8, 256
    """What is assumed until two key frames have come."""
    SHORTEST_GOP_NS = 120_000_000
    """That, at a little over 60 Hz."""
    ENOUGH_STAMPS, ENOUGH_IN_ORDER = 8, 3
    """To tell the frame rate: with B-frames, and without."""

    def __init__(self) -> None:
        self.in_order = True
        """Whether no stamp has gone back, other than at a key frame."""
        self._stamps: deque[int] = deque(maxlen=16)
        self._advances: deque[int] = deque(maxlen=15)  # With B-frames, each spans several frames.
        self._latest = 0
        self._key_stamp: int | None = None
        self._key_interval = self._since_key = 0
        self._foreseen = 0.0  # The time between frames, from packets that came after a gap at the start.

    @property
    def _young(self) -> bool:
        return len(self._stamps) < self.ENOUGH_STAMPS

    def cannot_judge(self, stamp: int) -> bool:
        """Whether the gap before this stamp could hide a whole GOP, for all that is known of the frame rate."""
        known = self._foreseen or not self._young or (self.in_order and len(self._stamps) >= self.ENOUGH_IN_ORDER)
        return not known and stamp - self._latest > self.SHORTEST_GOP_NS

    def is_steady(self, stamps: list[int]) -> bool:
        """Whether the two stamps after such a gap show it to be a slow camera's usual one."""
        return len(stamps) == 2 and math.isclose(stamps[0] - self._latest, stamps[1] - stamps[0], rel_tol=0.2)

    def foresee(self, stamps: list[int]) -> None:
        # The shortest step, since the others may yet be filled in by B-frames.
        self._foreseen = _interval(stamps, percentile=0) or self._foreseen

    def hides_loss(self, stamp: int, coded: CodedPicture) -> bool:
        """Whether the gap before this stamp has room for such a loss. Most gaps are frames that were never encoded."""
        advance, hidden = stamp - self._latest, False
        self._since_key += 1
        if self._young and self._foreseen:
            hidden = self._has_room(stamp, coded, self._foreseen)
        elif self._advances and advance > 1.5 * statistics.median(self._advances):
            hidden = self._has_room(stamp, coded, _interval(self._stamps))
        if self._stamps and advance > 0:
            self._advances.append(advance)
        self._stamps.append(stamp)
        self._latest = stamp if coded.key else max(stamp, self._latest)
        self.in_order &= coded.key or advance >= 0
        if coded.key:
            self._key_interval = 0 if self._key_stamp is None else max(0, stamp - self._key_stamp)
            self._key_stamp, self._since_key = stamp, 0
        return hidden

    def _has_room(self, stamp: int, coded: CodedPicture, interval: float) -> bool:
        if coded.idr or not interval or self._key_stamp is None:
            return False
        missing = round((stamp - self._latest) / interval) - 1
        if 0 < coded.frame_num_period <= missing:
            return True
        before, after = ((time - self._key_stamp) / interval for time in (self._latest, stamp))
        gop = self._key_interval / interval
        key_was_due = (
            before + 0.5 < gop < after - 0.5 if gop else after > self.SHORTEST_GOP and before < self.LONGEST_GOP
        )
        position = coded.frame_num if coded.frame_num_period else self._since_key
        return key_was_due and not coded.key and 0 < position <= missing


def _interval(stamps: Iterable[int], percentile: int = 50) -> float:
    """The usual time between frames, or 0 if there are too few."""
    steps = np.diff(sorted(set(stamps)))
    return float(np.percentile(steps, percentile)) if steps.size else 0.0

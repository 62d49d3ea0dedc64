"""A picture that has stopped, told apart from a scene that has."""

import itertools
from collections import deque

import numpy as np

BUFFERS = 4  # A stuck driver may go round its last few frames.
HISTORY = 8
BROAD = 0.2  # Noise or motion changes at least this share of the samples that are not clipped.
MIN_REPEATS = 2
QUIET_S = 30.0  # Longer than any usual gap between key frames, each of which brings a live sensor's noise.


class Freeze:
    """A live sensor never gives the same picture twice, but an encoder, a denoiser or a simulator does while nothing
    moves. So repeats count at once only if every frame before them differed broadly, and otherwise after `QUIET_S`.
    """

    def __init__(self) -> None:
        self._distinct: deque[bytes] = deque(maxlen=BUFFERS)
        self._history: deque[bytes] = deque(maxlen=HISTORY + 1)
        self._repeats, self._seconds, self._was_lively = 0, 0.0, False

    def update(self, samples: bytes, gap: float, after: float, video: bool) -> bool:
        """Whether these samples of a frame, `gap` seconds after the last, have been repeated for `after` seconds."""
        if samples in self._distinct:
            if not self._repeats:
                self._was_lively = self._lively(video)
            self._repeats, self._seconds = self._repeats + 1, self._seconds + gap
        else:
            self._repeats, self._seconds = 0, 0.0
            self._distinct.append(samples)
        self._history.append(samples)
        needed = after if self._was_lively else max(after, QUIET_S)
        return after > 0 and self._repeats >= MIN_REPEATS and self._seconds >= needed - 1e-3

    def _lively(self, video: bool) -> bool:
        """A driver that sends each frame twice is lively too."""
        pairs = list(itertools.pairwise(self._history))
        if video and len(pairs) < HISTORY:
            return False
        changes = [_changed_share(before, after) for before, after in pairs if before != after]
        return 2 * len(changes) >= len(pairs) and all(change >= BROAD for change in changes)


def _changed_share(before: bytes, after: bytes) -> float:
    changed = np.count_nonzero(np.frombuffer(before, np.uint8) != np.frombuffer(after, np.uint8))
    return int(changed) / max(1, len(after) - after.count(0) - after.count(255))

"""One decision for several cameras, such as a stereo pair.

One camera leads: its frames move the model's state on. The others' frames are run from the leader's state for the
same stamp with a `keep` of 1, which holds the model's view of the weather and its amount. Each still gets maps made
from its own pixels, since the leader's would lie a disparity away from what they were made for.

No frame waits for another, so they may come in any order, and a camera that stops holds nothing up.
"""

import threading
import weakref
from collections import deque
from dataclasses import dataclass, field

from weather_i2i_ros.images.frame import Array, Frame

SAME_STAMP_S = 0.005
"""Frames of two cameras that are this close were taken together."""
HANDOVER_S = 0.5
"""A camera leads if no other has decided within this time of its frame."""
REMEMBERED = 128
BLANK_LEVELS = 3  # The deviation of a frame from a covered lens, which is noise alone.
_SAMPLES = 32


@dataclass
class Decision:
    stamp: float
    state: Array
    leader: object
    held: bool = False
    """It repeats an earlier one, for a frame that came before the leader's."""
    cameras: set[object] = field(default_factory=set)
    """Those that have used it."""


class Decisions:
    """A group's recent decisions under one model. Hold `lock` from `find` to `add`."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._recent: deque[Decision] = deque(maxlen=REMEMBERED)

    def find(self, stamp: float) -> Decision | None:
        """The decision for this stamp, or else the leader's nearest."""
        found, nearest = None, HANDOVER_S
        for decision in self._recent:
            gap = abs(decision.stamp - stamp)
            if decision.held and gap <= SAME_STAMP_S:
                return decision
            if not decision.held and gap <= nearest:
                found, nearest = decision, gap
        return found

    def add(self, decision: Decision) -> None:
        self._recent.append(decision)

    def rewind(self, camera: object) -> None:
        """This camera's time has gone back, so all that it has seen is from another pass."""
        while any(camera in each.cameras for each in self._recent):
            self._recent.popleft()


class Group:
    """Give the same one to each camera's stream. Cameras under different models decide apart."""

    def __init__(self) -> None:
        self._by_model: weakref.WeakKeyDictionary[object, Decisions] = weakref.WeakKeyDictionary()

    def decisions(self, loaded_model: object) -> Decisions:
        return self._by_model.setdefault(loaded_model, Decisions())


def is_blank(frame: Frame) -> bool:
    """Whether it shows too little to decide for other cameras."""
    height, width = frame.shape
    samples = frame.pixels[:: max(1, height // _SAMPLES), :: max(1, width // _SAMPLES), 1]
    return bool(samples.std() < BLANK_LEVELS)

"""The Python interface, which the node and the CLI use too."""

import math
import numbers
import os
import threading
from contextlib import nullcontext

from weather_i2i_ros.images.frame import Array, Frame, rgb_frame
from weather_i2i_ros.inference.backend import Result
from weather_i2i_ros.inference.model import load_model
from weather_i2i_ros.inference.probe import initial_state
from weather_i2i_ros.inference.selection import Choice, Selection
from weather_i2i_ros.settings import checked_number, require

SMOOTHING_S = 0.4
MAX_GAP_S = 1.0
UNSTAMPED_GAP_S = 1 / 30


def checked_strength(strength: object) -> float:
    return checked_number(strength, "strength", 1)


class Translator:
    """Turns adverse weather sunny. Safe to share between threads.

    `model` is a model folder, or None for the packaged one. `strength` blends from the raw frame
    (0) to the full result (1). `backend` is auto, tensorrt, torch or cpu. `style` picks one of a
    guided generator's looks.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        strength: float = 1.0,
        backend: str = "auto",
        style: int = 0,
    ) -> None:
        self.strength = strength
        self.model = load_model(model)
        self.style = style
        self.selection = Selection(self.model, backend)
        self._lock = threading.Lock()

    @property
    def strength(self) -> float:
        return self._strength

    @strength.setter
    def strength(self, value: float) -> None:
        self._strength = checked_strength(value)

    @property
    def style(self) -> int:
        return self._style

    @style.setter
    def style(self, value: int) -> None:
        whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
        require(whole and value >= 0, f"style must be a whole number, 0 or more, got {value!r}")
        require(self.model.card.styled or not value, f"the model {self.model.card.name!r} has no styles")
        self._style, self._first_state = int(value), initial_state(self.model, int(value))

    def __call__(self, rgb: Array) -> Array:
        """H×W×3 uint8 RGB in, a new array of the same form out. No state is kept."""
        return self.stream()(rgb)

    def stream(self) -> "Stream":
        """The state of one camera."""
        return Stream(self)

    def run(self, frame: Frame, state: Array | None = None, keep: float = 0.0, choice: Choice | None = None) -> Result:
        """Without a `state`, the frame stands alone. Without a `choice` of back end, it waits for the selected one."""
        state = self._first_state if state is None or self.model.card.styled else state
        choice = choice or self.selection.prepare(frame.shape)
        with nullcontext() if choice.name == "cpu" else self._lock:  # A GPU back end has one set of buffers.
            return choice.backend(frame, state, keep, self.strength)


class Stream:
    """One camera's frames, in order. The model's view of the weather is smoothed over time.

    It starts afresh when a stamp repeats, goes back or jumps on by over a second, and at a cut.
    """

    def __init__(self, translator: Translator) -> None:
        self.translator = translator
        self._state: Array | None = None
        self._stamp = math.nan

    def __call__(self, rgb: Array, stamp: float | None = None) -> Array:
        """As `Translator`. `stamp` is in seconds; without it, frames are 1/30 s apart."""
        frame = rgb_frame(rgb)
        if stamp is None:
            stamp = 0.0 if math.isnan(self._stamp) else self._stamp + UNSTAMPED_GAP_S
        result = self.process(frame, stamp).frame
        return result.pixels.copy() if result is frame else result.pixels

    def process(self, frame: Frame, stamp: float | None, choice: Choice | None = None) -> Result:
        """A frame in either channel order. One without a stamp stands alone."""
        stamp = math.nan if stamp is None else stamp
        gap = stamp - self._stamp
        if 0 < gap <= MAX_GAP_S:
            result = self.translator.run(frame, self._state, math.exp(-gap / SMOOTHING_S), choice)
        else:
            result = self.translator.run(frame, choice=choice)
        self._state, self._stamp = result.state, stamp
        return result

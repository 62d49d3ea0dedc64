"""The Python interface, which the node and the CLI use too."""

import copy
import math
import numbers
import os
import threading
from contextlib import nullcontext

from weather_i2i_ros.images.frame import Array, Frame, rgb_frame
from weather_i2i_ros.inference.backend import Result
from weather_i2i_ros.inference.group import SAME_STAMP_S, Decision, Decisions, Group, is_blank
from weather_i2i_ros.inference.model import load_model
from weather_i2i_ros.inference.probe import initial_state
from weather_i2i_ros.inference.scene_mask import MaskSource, SceneMask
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
    guided generator's looks. `mask` is an image file or an H×W array that is black where the frame is
    not the scene: that part is ignored, and left as it is.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        strength: float = 1.0,
        backend: str = "auto",
        style: int = 0,
        mask: MaskSource | None = None,
    ) -> None:
        self.strength = strength
        self.mask = None if mask is None else SceneMask(mask)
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

    def for_camera(self, *, strength: float | None = None, mask: MaskSource | None = None) -> "Translator":
        """One with another strength or mask, which shares this one's model and engines."""
        other = copy.copy(self)
        other.strength = self.strength if strength is None else strength
        other.mask = self.mask if mask is None else SceneMask(mask)
        return other

    def stream(self, group: Group | None = None) -> "Stream":
        """The state of one camera. Streams with the same `group` get one decision for each stamp."""
        return Stream(self, group)

    def run(self, frame: Frame, state: Array | None = None, keep: float = 0.0, choice: Choice | None = None) -> Result:
        """Without a `state`, the frame stands alone. Without a `choice` of back end, it waits for the selected one."""
        state = self._first_state if state is None or self.model.card.styled else state
        choice, mask = choice or self.selection.prepare(frame.shape), self.mask
        scene = mask.filled(frame) if mask else frame
        with nullcontext() if choice.name == "cpu" else self._lock:  # A GPU back end has one set of buffers.
            result = choice.backend(scene, state, keep, self.strength)
        if result.frame is scene:
            return result._replace(frame=frame)
        if mask:
            mask.restore(result.frame, frame)
        return result


class Stream:
    """One camera's frames, in order. The model's view of the weather is smoothed over time.

    It starts afresh when a stamp repeats, goes back or jumps on by over a second, and at a cut.
    """

    def __init__(self, translator: Translator, group: Group | None = None) -> None:
        self.translator = translator
        """May be replaced between frames, by one that `for_camera` made from it."""
        self._decisions = group.decisions(translator.selection) if group else None
        self._name = object()  # In the group's decisions, which must not keep a model alive.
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
        if self._decisions is None or math.isnan(stamp):
            result = self._advance(self.translator, frame, stamp, choice)
        else:
            result = self._in_group(self._decisions, frame, stamp, choice)
        self._state, self._stamp = result.state, stamp
        return result

    def _advance(self, translator: Translator, frame: Frame, stamp: float, choice: Choice | None) -> Result:
        gap = stamp - self._stamp
        if 0 < gap <= MAX_GAP_S:
            return translator.run(frame, self._state, math.exp(-gap / SMOOTHING_S), choice)
        return translator.run(frame, choice=choice)

    def _in_group(self, decisions: Decisions, frame: Frame, stamp: float, choice: Choice | None) -> Result:
        with decisions.lock:
            if stamp <= self._stamp:
                decisions.rewind(self._name)
            found = decisions.find(stamp)
            exact = found is not None and abs(found.stamp - stamp) <= SAME_STAMP_S
            if found is None or found.leader is self._name:
                held = found if found and exact and found.held else None
                deciding = self.translator.for_camera(strength=0) if held else self.translator
                led = self._advance(deciding, frame, stamp, choice)
                if not is_blank(frame):
                    decisions.add(Decision(stamp, led.state, self._name, cameras={self._name}))
                if held is None:
                    return led
                # Another camera has already sent this stamp, under the decision before.
                return self.translator.run(frame, held.state, 1.0, choice)._replace(state=led.state)
            if not exact:
                decisions.add(found := Decision(stamp, found.state, found.leader, held=True))
            found.cameras.add(self._name)
        return self.translator.run(frame, found.state, 1.0, choice)

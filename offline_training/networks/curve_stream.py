"""How much of its correction the curve generator applies to each frame of a stream. Nothing here is learned.

It is part of the exported graph, so every back end does the same. Times are in time constants of the stream's
smoothing, of which `keep` is `exp(−elapsed)`; a `keep` of 0 is a frame that stands alone.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

CONDITIONS = "clear", "fog", "dusk", "night"
"""What the generator tells apart. Rain and falling snow veil a scene as fog does, and count as fog."""
CONTEXT = 32  # The size of its summary of a frame.
THUMBNAIL = 4, 8
CHANGED = 0.04, 0.1  # From the change in level at which a cell of the thumbnail starts to count, to where it does.
CUT = 0.6, 0.8  # The same for the share of changed cells that is a cut. A wiper or a lorry covers less.
OPEN = 1.0  # The gate's logit at which a frame gets all of its correction.
FADE = 0.5  # The amount's greatest change in one time constant.
TREND = 0.33  # The pace at which the trend follows the light, as a share of the smoothing's.
FALLING = 0.0004  # How far below its trend the light is, once it counts as failing.
SETTLED = 0.02  # What is left of a cut when the light's trend counts again: four time constants.
NOTICED = 0.008, 0.012  # A correction that brightens by less, two or three levels, is never held back.
CATCH_UP = 2.0  # While the light fails, the output may still rise by this many times any rise of the input.
BLANK = 0.003  # Mean distance from the mean level below which a frame is blank.


class State(NamedTuple):
    condition: Tensor
    """The probability of each condition. Nothing reads it back: it is there for whoever runs the model."""
    context: Tensor
    thumbnail: Tensor
    light: Tensor
    """The scene's mean level."""
    trend: Tensor
    lift: Tensor
    """What the whole correction would add to `light`."""
    cut: Tensor
    """1 at a cut, and then falling."""
    gate: Tensor
    amount: Tensor

    @classmethod
    def unpacked(cls, state: Tensor) -> "State":
        return cls(*state.split(_SIZES, 1))

    def packed(self) -> Tensor:
        return torch.cat(self, 1)


_VECTORS = {"condition": len(CONDITIONS), "context": CONTEXT, "thumbnail": THUMBNAIL[0] * THUMBNAIL[1]}
_SIZES = [_VECTORS.get(name, 1) for name in State._fields]
STATE_SIZE = sum(_SIZES)


def ramp(value: Tensor, start: float, end: float) -> Tensor:
    return ((value - start) / (end - start)).clamp(0, 1)


class Pace(NamedTuple):
    keep: Tensor
    cut: Tensor
    """From 0 to 1: that this frame has nothing to do with the last ones."""
    thumbnail: Tensor

    @classmethod
    def of(cls, level: Tensor, before: State, keep: Tensor) -> "Pace":
        thumbnail = functional.adaptive_avg_pool2d(level, THUMBNAIL).flatten(1)
        changed = ramp((thumbnail - before.thumbnail).abs(), *CHANGED).mean(1, keepdim=True)
        return cls(keep, ramp(changed, *CUT), thumbnail)

    @property
    def in_stream(self) -> Tensor:
        return (1000 * self.keep).clamp(0, 1)

    def smoothed(self, now: Tensor, before: Tensor) -> Tensor:
        return now + self.keep * (1 - self.cut) * (before - now)


def still_amount(adverse: Tensor) -> Tensor:
    """From the gate's logit, for a frame that stands alone: it is corrected from even odds up."""
    return ramp(adverse, 0, OPEN)


class Seen(NamedTuple):
    """What the generator makes of this frame."""

    context: Tensor
    """Already smoothed, as are the next two, which come from it."""
    condition: Tensor
    adverse: Tensor
    """The gate's logit."""
    light: Tensor
    lift: Tensor


def advance(before: State, pace: Pace, seen: Seen) -> State:
    keep = pace.keep
    step = FADE * (1 - keep) / (keep + 1e-3)

    def towards(wanted: Tensor, last: Tensor) -> Tensor:
        return torch.minimum(torch.maximum(wanted, last - step), last + step)

    # In a stream the gate opens only above `OPEN` and shuts only below `−OPEN`, and it fades, so a tunnel's
    # mouth or a bridge cannot make it flap.
    gate = towards(still_amount(seen.adverse + pace.in_stream * OPEN * (3 * before.gate - 1)), before.gate)

    # While the light fails steadily the picture must not get brighter, as it would when the gate opens.
    # So the amount then grows only as fast as holds its level. A cut, such as a tunnel, is corrected at once.
    light, lift = pace.smoothed(seen.light, before.light), pace.smoothed(seen.lift, before.lift)
    cut = pace.in_stream * torch.maximum(pace.cut, keep * before.cut)
    trend = light + keep**TREND * (1 - ramp(cut, SETTLED, 2 * SETTLED)) * (before.trend - light)
    shown = before.light + before.amount * before.lift + CATCH_UP * (light - before.light).relu()
    holding = ((shown - light) / lift.clamp(min=1e-3)).clamp(0, 1)
    failing = ramp(trend - light, FALLING, 2 * FALLING) * ramp(lift, *NOTICED)
    amount = towards(torch.minimum(gate, holding + 1 - failing), before.amount)
    thumbnail = pace.smoothed(pace.thumbnail, before.thumbnail)
    return State(seen.condition, seen.context, thumbnail, light, trend, lift, cut, gate, amount)


def not_blank(level: Tensor) -> Tensor:
    """0 for a frame with nothing in it, such as a covered lens, which is not given a picture."""
    deviation = (level - level.mean((2, 3), keepdim=True)).abs().mean((2, 3))
    return ramp(deviation, BLANK, 2 * BLANK)

"""Each method's verdict on a task, from a paired bootstrap over segments of the drive."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import special

from weather_i2i_ros.evaluation.sample import CEILING, MODEL, RAW
from weather_i2i_ros.evaluation.task import FIGURE, HARM, Task
from weather_i2i_ros.images.frame import Array

HELPS, HURTS, INCONCLUSIVE = "helps", "hurts", "inconclusive"
WITHIN_TOLERANCE, NOT_RULED_OUT = "within tolerance", "not ruled out"
BETTER, WORSE = "better", "worse"
RESAMPLES, AT_ONCE = 1000, 100
MIN_SEGMENTS = 5
SEGMENTS = 20
SEGMENT_S = 2.0, 30.0  # The shortest and longest.
CONFIDENCE = 0.975  # Each side of a 95% interval.
MAX_TIMES = 1000  # The most evidence that is ever asked for, as a multiple of what there is.
_ROUNDING = 1e-9


def segments(stamps: Sequence[float | None]) -> Array:
    """A segment's number for each frame. Neighbouring frames show the same things, so they count
    as one piece of evidence; unrelated stills each count alone.
    """
    if None in stamps:
        return np.arange(len(stamps))
    seconds = elapsed(stamps)
    return ((seconds + 1e-3) // np.clip((seconds[-1] + 0.01) / SEGMENTS, *SEGMENT_S)).astype(int)


def elapsed(stamps: Sequence[float | None]) -> Array:
    return np.asarray(np.r_[0, np.diff(np.array(stamps, float)).clip(0).cumsum()])  # Time may go back.


@dataclass(frozen=True)
class Evidence:
    """What is known of each judged frame, apart from any task."""

    segment_of: Array
    novelty: Array
    """How far the things in it count as new ones: the frames of one second and camera share a weight of 1."""
    chosen: Array
    """Whether it counts at all."""
    changed: Mapping[str, Array] = field(default_factory=dict)
    """By method, whether it changed the frame."""

    @staticmethod
    def of(
        stamps: Sequence[float | None], cameras: Sequence[object] = (), changed: Mapping[str, Array] | None = None
    ) -> "Evidence":
        novelty = np.ones(len(stamps))
        if None not in stamps:
            camera_of = np.unique(np.array(cameras, str), return_inverse=True)[1] if cameras else 0 * novelty
            moments = np.c_[(elapsed(stamps) + 1e-3) // 1, camera_of]
            _, moment_of, counts = np.unique(moments, axis=0, return_inverse=True, return_counts=True)
            novelty = 1 / counts[moment_of.ravel()]
        return Evidence(segments(stamps), novelty, np.ones(len(stamps), bool), changed or {})

    def resamples(self, used: Array) -> Iterator[Array]:
        """Rows of frames' weights, each from a draw of as many segments as are used."""
        rng, counts = np.random.default_rng(0), np.zeros((AT_ONCE, self.segment_of.max() + 1))
        for _ in range(RESAMPLES // AT_ONCE):
            counts[:, used] = rng.multinomial(len(used), np.full(len(used), 1 / len(used)), AT_ONCE)
            yield counts[:, self.segment_of] * self.chosen


def judge(task: Task, methods: Sequence[str], evidence: Evidence) -> dict[str, Any]:
    """Each method's figure, its difference from raw with a 95% interval, and a verdict; and the model against each."""
    frames, telling = (
        np.array([number for number in numbers if evidence.chosen[number]], int)
        for numbers in (task.frames, task.frames if task.telling is None else task.telling)
    )
    scores = {method: task.score(method, evidence.chosen.astype(float)) for method in (*methods, CEILING)}
    results: dict[str, Any] = {method: {"score": s} for method, s in scores.items() if not math.isnan(s)}
    used = len(np.unique(evidence.segment_of[telling]))
    outcome = {"frames": len(frames), "stretches": used, "methods": results}  # The format's name for segments.
    if not task.resampled or RAW not in results:
        return outcome

    compared = [method for method in results if method not in (RAW, CEILING)]
    drawn = _drawn(task, [RAW, *compared], evidence, frames) if used >= MIN_SEGMENTS else {}

    def compare(method: str, other: str) -> dict[str, Any]:
        interval = expanded_interval(drawn[method] - drawn[other], used) if drawn else None
        return {"difference": scores[method] - scores[other]} | ({"interval": interval} if interval else {})

    whole = len(np.unique(evidence.segment_of[evidence.chosen])) >= MIN_SEGMENTS
    for method in compared:
        result = results[method] = results[method] | compare(method, RAW)
        tally = task.tally(method, evidence.novelty * evidence.chosen) if task.tally else None
        result |= {"tally": list(tally)} if tally else {}
        # That the few frames with a person in them were left alone says nothing of the others.
        watched = evidence.chosen if tally else frames
        if task.kind == HARM and whole and method in evidence.changed and not evidence.changed[method][watched].any():
            result |= {"interval": [0.0, 0.0], "unchanged": True, "verdict": WITHIN_TOLERANCE}
        elif task.kind == HARM:
            result |= _harm(task, result, tally, used)
        elif task.kind != FIGURE:
            result |= _benefit(task, result, used)
    if MODEL in compared and task.kind != HARM:
        against = results[MODEL]["against"] = {other: compare(MODEL, other) for other in compared if other != MODEL}
        for result in against.values() if task.kind != FIGURE else ():
            worst, best = _as_gains(task, result.get("interval", [0, 0]))
            result["verdict"] = BETTER if worst > _ROUNDING else WORSE if best < -_ROUNDING else INCONCLUSIVE
    return outcome


def _drawn(task: Task, methods: Sequence[str], evidence: Evidence, frames: Array) -> dict[str, Array]:
    """By method, its figure on each resample of these frames' segments."""
    used = np.unique(evidence.segment_of[frames])
    parts = [[task.scores(method, weights) for method in methods] for weights in evidence.resamples(used)]
    return dict(zip(methods, np.hstack(parts), strict=True))


def expanded_interval(differences: Array, count: int) -> list[float] | None:
    """Plain percentiles are too narrow on few segments; this is the expanded percentile interval."""
    known = differences[np.isfinite(differences)]
    tail = special.ndtr(-math.sqrt(count / (count - 1)) * special.stdtrit(count - 1, CONFIDENCE))
    return np.quantile(known, [tail, 1 - tail]).tolist() if len(known) else None


def _as_gains(task: Task, interval: Sequence[float]) -> tuple[float, float]:
    """The worst and the best of an interval, signed so that more is better."""
    low, high = interval
    return (low, high) if task.higher_is_better else (-high, -low)


def _benefit(task: Task, result: dict[str, Any], used: int) -> dict[str, Any]:
    if "interval" not in result:
        return {"verdict": INCONCLUSIVE, "needs_times": MIN_SEGMENTS / max(1, used)}
    worst, best = _as_gains(task, result["interval"])
    if best < -task.tolerance - _ROUNDING:
        return {"verdict": HURTS}
    if worst > _ROUNDING:
        return {"verdict": HELPS}
    gain = result["difference"] if task.higher_is_better else -result["difference"]
    times = ((gain - worst) / gain) ** 2 if gain > _ROUNDING else math.inf
    return {"verdict": INCONCLUSIVE} | ({"needs_times": times} if times <= MAX_TIMES else {})


def _harm(task: Task, result: dict[str, Any], tally: tuple[float, float] | None, used: int) -> dict[str, Any]:
    """`needs_times` is how many times this much evidence would settle it, if its figure stayed as it is."""
    sign = -1 if task.higher_is_better else 1
    harm, interval = sign * result["difference"], result.get("interval")
    least, most = sorted(sign * end for end in interval) if interval else (-math.inf, harm)

    def upper_bound(times: float) -> float:
        margin = (most - harm) / math.sqrt(times)
        return harm + max(margin, _margin_for_few(*(times * count for count in tally)) if tally else 0)

    found: dict[str, Any] = {}
    if interval and math.isfinite(upper_bound(1)):
        found["interval"] = sorted([sign * least, sign * upper_bound(1)])
    if least > task.tolerance + _ROUNDING and not task.at_most:
        return found | {"verdict": HURTS}
    if interval and upper_bound(1) <= task.tolerance + _ROUNDING:
        return found | {"verdict": WITHIN_TOLERANCE}

    def settled(times: float) -> bool:
        if harm <= task.tolerance or task.at_most:
            return upper_bound(times) <= task.tolerance + _ROUNDING
        if tally and _margin_for_few(0, times * tally[1]) > task.tolerance:  # Too few to clear it, even if it is clean.
            return False
        return not interval or harm - (harm - least) / math.sqrt(times) > task.tolerance

    if times := next(filter(settled, np.geomspace(1.1, MAX_TIMES, 150).tolist()), None):
        found["needs_times"] = max(times, MIN_SEGMENTS / max(1, used))
    return found | {"verdict": NOT_RULED_OUT}


def _margin_for_few(wrong: float, everything: float) -> float:
    """In per cent, from Poisson's distribution. Resampling cannot show what never happened in the sample."""
    return float(100 * (special.gammaincinv(wrong + 1, CONFIDENCE) - wrong) / everything) if everything else math.inf


def verdicts_of(judged: dict[str, Any]) -> dict[str, dict[str, str]]:
    """By task and method."""
    return {
        key: verdicts
        for key, task in judged.items()
        if (verdicts := {m: result["verdict"] for m, result in task["methods"].items() if "verdict" in result})
    }

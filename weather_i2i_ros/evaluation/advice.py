"""What a report's verdicts add up to: what to serve, and whether a gate passes. All is read from the report itself."""

import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from weather_i2i_ros.evaluation.baselines import BASELINES
from weather_i2i_ros.evaluation.measures.detection import MIN_OBJECTS
from weather_i2i_ros.evaluation.sample import MODEL, PACKAGED, RAW
from weather_i2i_ros.evaluation.task import BENEFIT, FIGURE, HARM
from weather_i2i_ros.evaluation.verdicts import (
    BETTER,
    HELPS,
    HURTS,
    MAX_TIMES,
    MIN_SEGMENTS,
    NOT_RULED_OUT,
    SEGMENT_S,
    WORSE,
)
from weather_i2i_ros.reporting.page import difference

Report = Mapping[str, Any]

SERVE, COLLECT_MORE = "serve", "collect more"
NAMES = {MODEL: "the model", PACKAGED: "the packaged model", "clahe": "CLAHE", "gamma": "gamma", RAW: "raw frames"}
MAIN_TASKS = "detection", "segmentation", "depth", "localisation"
"""The first that was measured decides. Looking sunnier is no reason to serve anything."""
NEGLIGIBLE_POINTS = 1.0
ABOUT_PEOPLE = "that people are not lost."
_SERVED_AS = {MODEL: "", PACKAGED: "Leave out model:=.", **{look: f"Launch with model:={look}." for look in BASELINES}}


def why_it_cannot_judge(report: Report) -> Iterator[str]:
    """Each thing that a verdict of `hurts` would need and that is missing, with how much of it."""
    tasks, inputs = report["tasks"], report.get("inputs", {})
    judged = [task for task in tasks.values() if task["kind"] != FIGURE]
    core = [tasks[key] for key in (*MAIN_TASKS, "objects_lost") if key in tasks]
    widest = max(judged, key=_segments, default=None)
    if widest is None:
        yield "nothing that gets a verdict could be measured on these frames; give it a detector that finds something"
    elif _segments(task := min(core or [widest], key=_segments)) < MIN_SEGMENTS:
        missing, timed = MIN_SEGMENTS - _segments(task), bool(report.get("frames", {}).get("seconds"))
        more = f"{missing * SEGMENT_S[0]:g} s more of the drive" if timed else _count(missing, "more frame")
        yield (
            f"“{task['title']}” rests on {_count(_segments(task), 'independent segment')} and a verdict needs "
            f"{MIN_SEGMENTS}: add at least {more}"
        )
    if "detector" in inputs and "objects_lost" not in tasks:
        why = report.get("left_out", {}).get("objects_lost", "the detector found nothing at its threshold")
        yield f"lost objects could not be measured: {why}"
    elif (objects := tasks.get("objects_lost", {}).get("objects", MIN_OBJECTS)) < MIN_OBJECTS:
        yield (
            f"the detector found {_count(objects, 'object')} on the raw frames and a verdict needs {MIN_OBJECTS}: "
            f"add frames with at least {MIN_OBJECTS - objects} more"
        )


def people_warning(found: int | None) -> str | None:
    """`found` is how many the detector found on the raw frames, or None if there is no detector."""
    if found is None:
        return f"No detector was run, so nothing shows {ABOUT_PEOPLE}"
    if found >= MIN_OBJECTS:
        return None
    people = f"Only {found} people were" if found > 1 else "Only one person was" if found else "No person was"
    return f"{people} found on the raw frames: too few to show {ABOUT_PEOPLE}"


def gate_failures(report: Report, gates: Collection[str]) -> Iterator[str]:
    """Why the model does not pass. Every gate fails if it hurts, or if that cannot be judged."""
    if not gates:
        return
    yield from (f"it cannot judge: {reason}" for reason in report["cannot_judge"])
    yield from (f"the model hurts: {_finding(task, MODEL)}" for task in _with(report, MODEL, HURTS))
    if "not-ruled-out" in gates:
        for task in _with(report, MODEL, NOT_RULED_OUT):
            yield f"not ruled out: {_finding(task, MODEL)}; {_outlook(report, task, MODEL)}"
    if "not-helps" in gates and not _with(report, MODEL, HELPS):
        yield "the model is not shown to help on any task"


def advise(report: Report) -> dict[str, Any]:
    """A method is to be served only if it helps on the main task, and every harm is within tolerance."""
    tasks = report["tasks"]
    key = next((key for key in MAIN_TASKS if tasks.get(key, {}).get("kind") == BENEFIT), None)
    main, hurt = tasks.get(key), _with(report, MODEL, HURTS)
    choice = _choice(report, main) if main and not report["cannot_judge"] else None
    refusal = "Do not serve the model. " if hurt else ""
    reasons = [f"The model hurts. {_finding(task, MODEL)}." for task in hurt] + list(_comparison(report, main))
    if main and choice and choice != MODEL:
        reasons.insert(len(hurt), f"{_capital(NAMES[choice])} helps. {_finding(main, choice)}.")

    def advice(action: str, method: str | None, headline: str, *steps: str) -> dict[str, Any]:
        found = {"action": action, "method": method, "headline": refusal + headline, "task": key}
        return found | {"reasons": reasons, "steps": [step for step in steps if step]}

    if choice and (unsettled := _with(report, choice, NOT_RULED_OUT)):
        headline = f"Collect more before serving {NAMES[choice]}: it helps, but harm is not ruled out."
        whose = "" if choice == MODEL else f"With {NAMES[choice]}. "
        steps = (f"{whose}{_finding(task, choice)}; {_outlook(report, task, choice)}." for task in unsettled)
        return advice(COLLECT_MORE, choice, headline, *steps)
    if choice:
        reasons.append(f"Every harm that was measured is within tolerance for {NAMES[choice]}.")
        return advice(SERVE, choice, f"Serve {NAMES[choice]}.", _SERVED_AS[choice])
    if hurt:
        return advice(SERVE, RAW, "Keep the raw frames.", "A lower --strength may pass, or tuning on more frames.")
    if report["cannot_judge"]:
        steps = (f"{_capital(reason)}." for reason in report["cannot_judge"])
        return advice(COLLECT_MORE, None, "Collect more: there is no verdict yet.", *steps)
    if main is None:
        step = "Export frames with `weather-i2i frames`, label a hundred or more, and pass them as --labels."
        return advice(COLLECT_MORE, None, "Collect more: without labels, no benefit can be shown.", step)
    result = main["methods"][MODEL]
    if main["unit"] == "%" and result.get("interval", [0, math.inf])[1] < NEGLIGIBLE_POINTS:
        return advice(SERVE, RAW, "Keep the raw frames: the model gains nothing here.", "`tune` may find a gain.")
    step = f"{main['title']}: {_outlook(report, main, MODEL)}."
    return advice(COLLECT_MORE, None, "Collect more: no benefit is shown yet.", step)


def _segments(task: Report) -> int:
    return int(task.get("stretches", 0))


def _with(report: Report, method: str, verdict: str) -> list[Any]:
    return [task for task in report["tasks"].values() if task["methods"].get(method, {}).get("verdict") == verdict]


def _choice(report: Report, main: Report) -> str | None:
    """Of the methods that help and never hurt, one that is cleared of harm; and the model, unless it is beaten."""
    results = main["methods"]
    helpful = [m for m in results if results[m].get("verdict") == HELPS and not _with(report, m, HURTS)]
    pool = [method for method in helpful if not _with(report, method, NOT_RULED_OUT)] or helpful
    against = results[MODEL].get("against", {})
    if MODEL in pool and not any(against.get(other, {}).get("verdict") == WORSE for other in pool):
        return MODEL
    sign = 1 if main["higher_is_better"] else -1
    return max((m for m in pool if m != MODEL), key=lambda method: sign * results[method]["score"], default=None)


def _comparison(report: Report, main: Report | None) -> Iterator[str]:
    if main is None:
        return
    result, unit = main["methods"][MODEL], _unit(main)
    if result["verdict"] != HURTS:
        verdict = "The model helps" if result["verdict"] == HELPS else "The model is not shown to help"
        yield f"{verdict}. {_finding(main, MODEL)}."
    if against := result.get("against", {}).get("clahe"):
        words = {BETTER: "is better than", WORSE: "is worse than"}.get(against["verdict"], "cannot be told from")
        yield f"The model {words} CLAHE: {difference(against, unit)}."
    for method in (method for method in BASELINES if main["methods"][method].get("verdict") == HELPS):
        if hurt := _with(report, method, HURTS):
            yield f"{_capital(NAMES[method])} helps, but must not be served: it hurts on “{hurt[0]['title']}”."


def _unit(task: Report) -> str:
    if task["unit"] == "%":
        return "%" if task["kind"] == HARM else " points"
    return f" {task['unit']}".rstrip()


def _finding(task: Report, method: str) -> str:
    result, where = task["methods"][method], ""
    if "decided_on" in result:  # Then the figure is that camera's or that recording's.
        first = result["decided_on"][0]
        result = task["cameras"][first]["methods"][method] if "cameras" in task else task["by_recording"][first][method]
        where = f" on {first}"
    unit = _unit(task).removesuffix("s" * (task["tolerance"] == 1))
    tolerance = f", tolerance {task['tolerance']:g}{unit}" if task["kind"] == HARM else " from raw"
    return f"{task['title']}{where}: {difference(result, _unit(task))}{tolerance}"


def _outlook(report: Report, task: Report, method: str) -> str:
    """How much more would settle it."""
    result = task["methods"][method]
    if times := result.get("needs_times"):
        if "by_recording" in task:
            return f"about {_count(_rounded(len(task['by_recording']) * (times - 1)), 'more recording')} may settle it"
        inputs, seconds = report["inputs"], report["frames"]["seconds"]
        frames = _count(_rounded(inputs["frames judged"] * (times - 1)), "more frame")
        span = f" ({_duration(max(1, max(seconds) - min(seconds)) * (times - 1))} of driving)" if seconds else ""
        return f"about {frames}{span} may settle it"
    if task.get("at_most"):
        return "only labels can tell new objects from invented ones"
    if task["kind"] != HARM:
        return "more frames are unlikely to show a gain; `tune` may find one"
    if "by_recording" in task:
        return "each recording's own report says more"
    return f"that would take over {MAX_TIMES:,} times as many frames"


def _rounded(number: float) -> int:
    """Up, to two figures."""
    unit = 10 ** max(0, math.floor(math.log10(max(1, number))) - 1)
    return int(max(1, math.ceil(round(number / unit, 6))) * unit)


def _duration(seconds: float) -> str:
    return f"{_rounded(seconds)} s" if seconds < 100 else f"{_rounded(seconds / 60):,} min"


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"

"""The tasks as the report gives them: judged on all frames, on each camera's, in each condition, and over time."""

import copy
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from weather_i2i_ros.conditions import BLOCKED, CONDITIONS, SOILED
from weather_i2i_ros.evaluation.sample import MODEL, RAW
from weather_i2i_ros.evaluation.task import HARM, Task
from weather_i2i_ros.evaluation.verdicts import HURTS, NOT_RULED_OUT, WITHIN_TOLERANCE, Evidence, elapsed, judge
from weather_i2i_ros.images.frame import Array

DESCRIBED = "title", "unit", "note", "kind", "higher_is_better", "tolerance"
PARTS_BY_CONDITION = *CONDITIONS, SOILED, BLOCKED
MAX_WINDOWS, MIN_WINDOWS, WINDOW_FRAMES = 12, 3, 4


def with_tolerances(task: Task, tolerances: Mapping[str, float]) -> Task:
    """That of `objects_lost` holds for `objects_lost_person` too, unless it has its own."""
    given = [key for key in tolerances if task.key == key or task.key.startswith(f"{key}_")]
    return dataclasses.replace(task, tolerance=tolerances[max(given, key=len)]) if given and task.kind == HARM else task


def judge_all(
    tasks: Sequence[Task],
    methods: Sequence[str],
    stamps: Sequence[float | None],
    topics: Sequence[str | None],
    changed: Mapping[str, Array],
    conditions: Mapping[str, Array] | None = None,
) -> dict[str, Any]:
    """`stamps`, `topics`, each method's `changed` and each of the `conditions` have an item for each judged frame."""
    evidence, judged = Evidence.of(stamps, topics, changed), {}
    cameras = sorted({topic for topic in topics if topic})
    for task in tasks:
        entry = {key: getattr(task, key) for key in DESCRIBED} | task.details | judge(task, methods, evidence)
        entry |= {"at_most": True} if task.at_most else {}
        if conditions:  # Before the cameras, which may change the verdict on all frames.
            entry["conditions"] = _in_conditions(entry, task, methods, evidence, conditions)
        if len(cameras) > 1:
            _add_cameras(entry, task, methods, evidence, {topic: np.array(topics) == topic for topic in cameras})
        if task.rare and HURTS not in (result.get("verdict") for result in entry["methods"].values()):
            continue
        judged[task.key] = entry | {
            "over_time": _over_time(task, methods, stamps) if task.series else None,
            "series_title": task.series_title,
            "series": {m: [values.get(n) for n in range(len(stamps))] for m, values in task.series.items()},
        }
    return judged


def by_condition(conditions: Sequence[str], lens: Sequence[str]) -> dict[str, Array]:
    """Which frames are in each condition that was seen. Those with a soiled or blocked lens are also listed apart."""
    chosen = {name: np.array(conditions if name in CONDITIONS else lens) == name for name in PARTS_BY_CONDITION}
    return {name: frames for name, frames in chosen.items() if frames.any()}


def _in_conditions(
    entry: dict[str, Any], task: Task, methods: Sequence[str], evidence: Evidence, conditions: Mapping[str, Array]
) -> dict[str, Any]:
    whole = {key: copy.deepcopy(entry[key]) for key in ("frames", "stretches", "methods")}
    judged = {
        name: whole if own.all() else judge(task, methods, dataclasses.replace(evidence, chosen=own))
        for name, own in conditions.items()
        if own.all() or task.divisible
    }
    return {name: own for name, own in judged.items() if own["methods"]}


def hurt_conditions(judged: Mapping[str, Any]) -> Iterator[str]:
    """A warning for each harm in one condition that the figure on all frames hides."""
    for task in judged.values():
        for name, own in task.get("conditions", {}).items():
            verdict, overall = (part["methods"].get(MODEL, {}).get("verdict") for part in (own, task))
            if verdict == HURTS != overall:
                yield f"{task['title']}: the model hurts on the {name} frames, though not on the whole."


def _add_cameras(
    entry: dict[str, Any], task: Task, methods: Sequence[str], evidence: Evidence, cameras: Mapping[str, Array]
) -> None:
    """No camera makes up for another: one that is hurt, or seems to be, decides the verdict."""
    judged = {topic: judge(task, methods, dataclasses.replace(evidence, chosen=own)) for topic, own in cameras.items()}
    entry["cameras"] = {topic: own for topic, own in judged.items() if own["methods"]}
    for method, result in entry["methods"].items():
        own = {topic: each["methods"][method] for topic, each in judged.items() if method in each["methods"]}
        if hurt := [topic for topic in own if own[topic].get("verdict") == HURTS]:
            result |= {"verdict": HURTS, "decided_on": hurt}
            result.pop("needs_times", None)
        elif result.get("verdict") == WITHIN_TOLERANCE:
            sign = -1 if task.higher_is_better else 1
            if over := [topic for topic in own if sign * own[topic].get("difference", 0) > task.tolerance]:
                result |= {"verdict": NOT_RULED_OUT, "decided_on": over, "needs_times": own[over[0]].get("needs_times")}


def _over_time(task: Task, methods: Sequence[str], stamps: Sequence[float | None]) -> dict[str, Any] | None:
    """Each method's difference from raw in a few windows of seconds, or of stills. Single frames are too noisy."""
    count = min(MAX_WINDOWS, len(task.frames) // WINDOW_FRAMES)
    positions = np.arange(len(stamps)) + 0.5 if None in stamps else elapsed(stamps)
    end = len(stamps) if None in stamps else positions[-1]
    if count < MIN_WINDOWS or not end:
        return None
    edges = np.linspace(0, end, count + 1)
    weights = (np.digitize(positions, edges[1:-1]) == np.arange(count)[:, None]).astype(float)
    raw = task.scores(RAW, weights)
    differences = {method: (task.scores(method, weights) - raw).tolist() for method in methods if method != RAW}
    return {
        "edges": edges.tolist(),
        "methods": {method: [None if np.isnan(x) else x for x in values] for method, values in differences.items()},
    }

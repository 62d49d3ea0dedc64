"""The tasks as the report gives them: judged on all frames, on each camera's, and over time."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from weather_i2i_ros.evaluation.sample import RAW
from weather_i2i_ros.evaluation.task import HARM, Task
from weather_i2i_ros.evaluation.verdicts import HURTS, NOT_RULED_OUT, WITHIN_TOLERANCE, Evidence, elapsed, judge
from weather_i2i_ros.images.frame import Array

DESCRIBED = "title", "unit", "note", "kind", "higher_is_better", "tolerance"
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
) -> dict[str, Any]:
    """`stamps`, `topics` and each method's `changed` have an item for each judged frame."""
    evidence, judged = Evidence.of(stamps, topics, changed), {}
    cameras = sorted({topic for topic in topics if topic})
    for task in tasks:
        entry = {key: getattr(task, key) for key in DESCRIBED} | task.details | judge(task, methods, evidence)
        entry |= {"at_most": True} if task.at_most else {}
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

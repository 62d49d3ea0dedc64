"""Many recordings' evaluations as one."""

import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from weather_i2i_ros.evaluation.run import FORMAT_VERSION, METHODS
from weather_i2i_ros.evaluation.task import Ratio
from weather_i2i_ros.evaluation.verdicts import HELPS, HURTS, INCONCLUSIVE, MIN_SEGMENTS, judge, verdicts_of

_DESCRIBED = "title", "unit", "kind", "higher_is_better", "tolerance"


def merge(files: Mapping[str, Path]) -> dict[str, Any]:
    """`files` has each recording's report.json."""
    by_task: dict[str, dict[str, Any]] = {}
    for name, file in files.items():
        for key, task in json.loads(file.read_bytes())["tasks"].items():
            if task["kind"] != "figure" and all(method in task["methods"] for method in METHODS):
                by_task.setdefault(key, {})[name] = {part: task[part] for part in (*_DESCRIBED, "frames", "methods")}
    tasks = {key: _merged(key, parts) for key, parts in by_task.items()}
    return {"format_version": FORMAT_VERSION, "verdicts": verdicts_of(tasks), "tasks": tasks}


def _merged(key: str, parts: dict[str, Any]) -> dict[str, Any]:
    """A figure is the recordings' mean, weighted by their frames. Each recording is one piece of evidence."""
    described, mean = {name: next(iter(parts.values()))[name] for name in _DESCRIBED}, Ratio()
    for number, part in enumerate(parts.values()):
        for method in METHODS:
            mean.add(method, number, part["frames"] * part["methods"][method]["score"], part["frames"])
    judged = judge(mean.task(key, note="", **described), METHODS, np.arange(len(parts)))
    for method in METHODS[1:]:
        counts = Counter(part["methods"][method].get("verdict", INCONCLUSIVE) for part in parts.values())
        judged["methods"][method]["recordings"] = dict(counts)
        if len(parts) < MIN_SEGMENTS:  # Too few to resample, so their own verdicts decide.
            agreed = HELPS if counts[HELPS] == len(parts) else INCONCLUSIVE
            judged["methods"][method]["verdict"] = HURTS if counts[HURTS] else agreed
    each = {name: part["methods"] for name, part in parts.items()}
    return described | judged | {"frames": sum(part["frames"] for part in parts.values()), "by_recording": each}

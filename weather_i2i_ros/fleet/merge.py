"""Many recordings' evaluations as one, in which only like figures are averaged."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from weather_i2i_ros.evaluation.run import FORMAT_VERSION, METHODS
from weather_i2i_ros.evaluation.task import Ratio
from weather_i2i_ros.evaluation.verdicts import HELPS, HURTS, INCONCLUSIVE, MIN_SEGMENTS, judge, verdicts_of
from weather_i2i_ros.perception.boxes import PERSON, VEHICLE

_DESCRIBED = "title", "unit", "kind", "higher_is_better", "tolerance"
_DETECTION = "detection"
_CLASS = re.compile(r"Detection: (.+) AP", re.DOTALL)


@dataclass
class _Group:
    """The recordings that measured one thing in one way."""

    key: str
    described: dict[str, Any]
    settings: dict[str, Any] = field(default_factory=dict)
    tasks: dict[str, Any] = field(default_factory=dict)
    """By recording."""

    def takes(self, key: str, described: dict[str, Any], settings: dict[str, Any]) -> bool:
        """A setting that an older report does not give tells nothing apart."""
        agreed = all(self.settings.get(name, value) == value for name, value in settings.items())
        return (key, described) == (self.key, self.described) and agreed


def merge(files: Mapping[str, Path]) -> dict[str, Any]:
    """`files` has each recording's report.json."""
    groups: list[_Group] = []
    for name, file in files.items():
        report = json.loads(file.read_bytes())
        settings = _settings(report)
        for key, task in report["tasks"].items():
            if task["kind"] == "figure" or not all(method in task["methods"] for method in METHODS):
                continue
            # In a recording's own report, `detection` is whichever class came first there.
            named = _CLASS.fullmatch(task["title"])
            measured, described = _class_key(named[1]) if named else key, {part: task[part] for part in _DESCRIBED}
            group = next((group for group in groups if group.takes(measured, described, settings)), None)
            if group is None:
                groups.append(group := _Group(measured, described))
            group.settings |= settings
            group.tasks[name] = {"frames": task["frames"], "methods": task["methods"]}
    tasks = {key: _merged(key, group, groups) for key, group in _keyed(groups).items()}
    return {"format_version": FORMAT_VERSION, "verdicts": verdicts_of(tasks), "tasks": tasks}


def _settings(report: dict[str, Any]) -> dict[str, Any]:
    inputs = report.get("inputs", {})
    models = {name: inputs.get(name) for name in ("model", "strength", "detector", "segmenter", "depth model")}
    truth = {name: "given" if name in inputs else None for name in ("labels", "masks", "depths")}
    return models | truth | dict(report.get("settings", {}))


def _class_key(name: str) -> str:
    return "_".join([_DETECTION, *name.split()])


def _keyed(groups: list[_Group]) -> dict[str, _Group]:
    """Of groups that would share a key, the one with most recordings has it, and the others end in _2, _3 and so on."""
    by_size = sorted(groups, key=lambda group: -len(group.tasks))
    classes = [group.key for group in by_size if _CLASS.fullmatch(group.described["title"])]
    headline = next((key for key in (_class_key(VEHICLE), _class_key(PERSON), *classes) if key in classes), None)
    keys: dict[int, str] = {}
    for group in by_size:
        stem = key = _DETECTION if group.key == headline else group.key
        number = 1
        while key in keys.values():
            key = f"{stem}_{(number := number + 1)}"
        keys[id(group)] = key
    return {keys[id(group)]: group for group in groups}


def _merged(key: str, group: _Group, groups: list[_Group]) -> dict[str, Any]:
    """A figure is the recordings' mean, weighted by their frames. Each recording is one piece of evidence."""
    parts, mean = group.tasks, Ratio()
    for number, part in enumerate(parts.values()):
        for method in METHODS:
            mean.add(method, number, part["frames"] * part["methods"][method]["score"], part["frames"])
    judged = judge(mean.task(key, note="", **group.described), METHODS, np.arange(len(parts)))
    for method in METHODS[1:]:
        counts = Counter(part["methods"][method].get("verdict", INCONCLUSIVE) for part in parts.values())
        judged["methods"][method]["recordings"] = dict(counts)
        if len(parts) < MIN_SEGMENTS:  # Too few to resample, so their own verdicts decide.
            agreed = HELPS if counts[HELPS] == len(parts) else INCONCLUSIVE
            judged["methods"][method]["verdict"] = HURTS if counts[HURTS] else agreed
    return {
        **group.described,
        "title": group.described["title"] + _what_differs(group, groups),
        **judged,
        "frames": sum(part["frames"] for part in parts.values()),
        "by_recording": {name: part["methods"] for name, part in parts.items()},
    }


def _what_differs(group: _Group, groups: list[_Group]) -> str:
    """For a title that another group has too."""
    others = [other for other in groups if other is not group and other.described["title"] == group.described["title"]]
    own = {"unit": group.described["unit"], **group.settings}
    theirs = [{"unit": other.described["unit"], **other.settings} for other in others]
    differing = [name for name, value in own.items() if any(other.get(name, value) != value for other in theirs)]
    return "".join(f", {name} {'none' if own[name] is None else own[name]}" for name in differing)

"""Many recordings' evaluations as one, in which only like figures are averaged."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from weather_i2i_ros.evaluation.advice import ABOUT_PEOPLE, advise, people_warning, why_it_cannot_judge
from weather_i2i_ros.evaluation.measures.detection import class_key
from weather_i2i_ros.evaluation.results import PARTS_BY_CONDITION, hurt_conditions
from weather_i2i_ros.evaluation.run import FORMAT_VERSION, METHODS
from weather_i2i_ros.evaluation.sample import MODEL
from weather_i2i_ros.evaluation.task import FIGURE, HARM, Ratio, Task
from weather_i2i_ros.evaluation.verdicts import (
    BETTER,
    HELPS,
    HURTS,
    INCONCLUSIVE,
    MIN_SEGMENTS,
    NOT_RULED_OUT,
    WITHIN_TOLERANCE,
    WORSE,
    Evidence,
    judge,
    verdicts_of,
)
from weather_i2i_ros.fleet.stored import read_report
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.perception.boxes import PERSON, VEHICLE

_DESCRIBED = "title", "unit", "kind", "higher_is_better", "tolerance"
_KEPT = "frames", "methods", "class", "objects", "threshold", "at_most", "conditions"
_SUMMARISED = "advice", "provenance", "cannot_judge", "warnings", "left_out"
_LISTED = 5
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
    main: bool = False
    """It is the class that was asked for."""

    def takes(self, key: str, described: dict[str, Any], settings: dict[str, Any]) -> bool:
        """A setting that an older report does not give tells nothing apart."""
        agreed = all(self.settings.get(name, value) == value for name, value in settings.items())
        return (key, described) == (self.key, self.described) and agreed


def merge(files: Mapping[str, Path], model_digest: str | None = None, failed: Sequence[str] = ()) -> dict[str, Any]:
    """`files` has each recording's report.json. The advice is about the model of that digest."""
    groups: list[_Group] = []
    summaries: dict[str, dict[str, Any]] = {}
    for name, file in files.items():
        report = read_report(file)
        _add(groups, name, report)
        summaries[name] = {key: report.get(key) for key in _SUMMARISED} | {"inputs": report.get("inputs", {})}
    tasks = {key: _merged(key, group, groups) for key, group in _keyed(groups).items()}
    merged = {
        "format_version": FORMAT_VERSION,
        "advice": None,
        "verdicts": verdicts_of(tasks),
        "cannot_judge": list(_why_it_cannot_judge(tasks, summaries, model_digest, failed)),
        "warnings": list(_warnings(tasks, summaries)),
        "left_out": _left_out(summaries),
        "tasks": tasks,
        "reports": {name: {key: own[key] for key in ("advice", "provenance")} for name, own in summaries.items()},
    }
    return merged | {"advice": advise(merged)}


def _add(groups: list[_Group], name: str, report: dict[str, Any]) -> None:
    settings = _settings(report)
    for key, task in report["tasks"].items():
        averaged = task["kind"] != FIGURE or "threshold" in task or key == "changed"
        if not averaged or not all(method in task["methods"] for method in METHODS):
            continue
        # In a recording's own report, `detection` is whichever class came first there.
        named = _CLASS.fullmatch(task["title"])
        measured = class_key(_DETECTION, named[1]) if named else key
        described = {part: task[part] for part in _DESCRIBED}
        group = next((group for group in groups if group.takes(measured, described, settings)), None)
        if group is None:
            groups.append(group := _Group(measured, described))
        group.settings |= settings
        group.main |= key == _DETECTION and "main class" in report.get("inputs", {})
        group.tasks[name] = {part: task[part] for part in _KEPT if part in task}


def _why_it_cannot_judge(
    tasks: dict[str, Any], summaries: dict[str, dict[str, Any]], model_digest: str | None, failed: Sequence[str]
) -> Iterator[str]:
    if failed:
        yield f"there is no report on {_listed(failed)}, which failed; the same command tries again"
    models = {name: own["inputs"].get("model", "") for name, own in summaries.items()}
    if others := [name for name, model in models.items() if model_digest and model_digest[:12] not in model]:
        yield f"the report on {_listed(others)} is of another model, {models[others[0]]}; --overwrite judges this one"
    # Enough recordings are evidence together, however short each is.
    inputs = {key: value for own in summaries.values() for key, value in own["inputs"].items()}
    if any(why_it_cannot_judge({"tasks": tasks, "inputs": inputs})):
        yield from (f"in {name}, {reason}" for name, own in summaries.items() for reason in own["cannot_judge"])


def _warnings(tasks: dict[str, Any], summaries: dict[str, dict[str, Any]]) -> Iterator[str]:
    hurt = {
        name
        for task in tasks.values()
        for name, methods in task["by_recording"].items()
        if methods[MODEL].get("verdict") == HURTS != task["methods"][MODEL]["verdict"]
    }
    if hurt:
        yield f"The model hurts on {_listed(sorted(hurt))}, though not on the whole. Read those reports."
    yield from hurt_conditions(tasks)
    detected = any("detector" in own["inputs"] for own in summaries.values())
    people = tasks.get(class_key("objects_lost", PERSON), {}).get("objects", 0)
    if warning := people_warning(people if detected else None):
        yield warning
    for name, own in summaries.items():
        yield from (f"In {name}: {text}" for text in own["warnings"] if not text.endswith(ABOUT_PEOPLE))


def _left_out(summaries: dict[str, dict[str, Any]]) -> dict[str, str]:
    """What no recording measured."""
    first, *others = [own["left_out"] or {} for own in summaries.values()] or [{}]
    return {what: why for what, why in first.items() if all(what in other for other in others)}


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:_LISTED]) + (f" and {len(names) - _LISTED} more" if len(names) > _LISTED else "")


def _settings(report: dict[str, Any]) -> dict[str, Any]:
    inputs = report.get("inputs", {})
    chosen = "model", "strength", "detector", "segmenter", "depth model", "threshold", "class map"
    models = {name: inputs.get(name) for name in chosen}
    truth = {name: "given" if name in inputs else None for name in ("labels", "masks", "depths")}
    return models | truth | dict(report.get("settings", {}))


def _keyed(groups: list[_Group]) -> dict[str, _Group]:
    """Of groups that would share a key, the one with most recordings has it, and the others end in _2, _3 and so on."""
    by_size = sorted(groups, key=lambda group: -len(group.tasks))
    classes = [group.key for group in by_size if _CLASS.fullmatch(group.described["title"])]
    preferred = [group.key for group in by_size if group.main] + [class_key(_DETECTION, n) for n in (VEHICLE, PERSON)]
    headline = next((key for key in (*preferred, *classes) if key in classes), None)
    keys: dict[int, str] = {}
    for group in by_size:
        stem = key = _DETECTION if group.key == headline else group.key
        number = 1
        while key in keys.values():
            key = f"{stem}_{(number := number + 1)}"
        keys[id(group)] = key
    return {keys[id(group)]: group for group in groups}


def _merged(key: str, group: _Group, groups: list[_Group]) -> dict[str, Any]:
    parts = group.tasks
    first = next(iter(parts.values()))
    task = partial(Ratio.task, key=key, note="", at_most=first.get("at_most", False), **group.described)
    conditions = {name: own for name in PARTS_BY_CONDITION if (own := _in_condition(parts, name))}
    return {
        **group.described,
        "title": group.described["title"] + _what_differs(group, groups),
        **{name: first[name] for name in ("class", "threshold", "at_most") if name in first},
        **({"objects": sum(part.get("objects", 0) for part in parts.values())} if "objects" in first else {}),
        **_judged(task, parts),
        "conditions": {name: _judged(task, own) for name, own in conditions.items()},
        "by_recording": {name: part["methods"] for name, part in parts.items()},
    }


def _in_condition(parts: dict[str, Any], condition: str) -> dict[str, Any]:
    """By recording, the results on its frames of that condition."""
    found = {name: part.get("conditions", {}).get(condition) for name, part in parts.items()}
    return {name: own for name, own in found.items() if own and all(method in own["methods"] for method in METHODS)}


def _judged(task_of: Callable[[Ratio], Task], parts: dict[str, Any]) -> dict[str, Any]:
    """A figure is the recordings' mean, weighted by their frames. Each recording is one piece of evidence."""
    mean = Ratio()
    results = {method: [part["methods"][method] for part in parts.values()] for method in METHODS}
    for number, part in enumerate(parts.values()):
        for method in METHODS:
            mean.add(method, number, part["frames"] * part["methods"][method]["score"], part["frames"])

    def tally(method: str, weights: Array) -> tuple[float, float]:
        wrong, everything = (weights @ [result.get("tally", [0, 0]) for result in results[method]]).tolist()
        return wrong, everything

    task = replace(task_of(mean), tally=tally if "tally" in results[MODEL][0] else None)
    changed = {method: np.array([not own.get("unchanged") for own in results[method]]) for method in METHODS}
    judged = judge(task, METHODS, Evidence.of([None] * len(parts), changed=changed))
    for method in METHODS[1:] if task.kind != FIGURE else ():
        _heed_recordings(judged["methods"][method], dict(zip(parts, results[method], strict=True)), task.kind)
    for other, result in judged["methods"][MODEL].get("against", {}).items():
        own = {each.get("against", {}).get(other, {}).get("verdict") for each in results[MODEL]}
        if len(parts) < MIN_SEGMENTS and own in ({BETTER}, {WORSE}):
            result["verdict"] = own.pop()
    return judged | {"frames": sum(part["frames"] for part in parts.values())}


def _heed_recordings(result: dict[str, Any], own: dict[str, dict[str, Any]], kind: str) -> None:
    good, unknown = (WITHIN_TOLERANCE, NOT_RULED_OUT) if kind == HARM else (HELPS, INCONCLUSIVE)
    verdicts = {name: each.get("verdict", unknown) for name, each in own.items()}
    result["recordings"] = counts = dict(Counter(verdicts.values()))
    if len(own) < MIN_SEGMENTS:  # Too few to resample, so their own verdicts decide.
        result["verdict"] = HURTS if HURTS in counts else good if counts.keys() == {good} else unknown
        if HURTS in counts:
            result["decided_on"] = [name for name, verdict in verdicts.items() if verdict == HURTS]
        if result["verdict"] != unknown:
            result.pop("needs_times", None)
    elif HURTS in counts and result["verdict"] == WITHIN_TOLERANCE:
        result["verdict"] = NOT_RULED_OUT


def _what_differs(group: _Group, groups: list[_Group]) -> str:
    """For a title that another group has too."""
    others = [other for other in groups if other is not group and other.described["title"] == group.described["title"]]
    own = {"unit": group.described["unit"], **group.settings}
    theirs = [{"unit": other.described["unit"], **other.settings} for other in others]
    differing = [name for name, value in own.items() if any(other.get(name, value) != value for other in theirs)]
    return "".join(f", {name} {'none' if own[name] is None else own[name]}" for name in differing)

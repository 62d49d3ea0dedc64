"""Runs every method over a recording, and gathers what the report says."""

import tempfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tqdm import tqdm

from weather_i2i_ros import __version__
from weather_i2i_ros.evaluation.advice import advise, people_warning, why_it_cannot_judge
from weather_i2i_ros.evaluation.baselines import BASELINES
from weather_i2i_ros.evaluation.gallery import Gallery
from weather_i2i_ros.evaluation.measures.detection import Detection
from weather_i2i_ros.evaluation.measures.lamps import Lamps
from weather_i2i_ros.evaluation.measures.objects import Objects
from weather_i2i_ros.evaluation.measures.steadiness import Changed, Daylight, Flicker
from weather_i2i_ros.evaluation.options import Options
from weather_i2i_ros.evaluation.pair_folder import TestSplit
from weather_i2i_ros.evaluation.plan import Plan
from weather_i2i_ros.evaluation.provenance import hashes, provenance
from weather_i2i_ros.evaluation.results import by_condition, hurt_conditions, judge_all, with_tolerances
from weather_i2i_ros.evaluation.sample import MODEL, PACKAGED, RAW
from weather_i2i_ros.evaluation.samples import Groups, Samples
from weather_i2i_ros.evaluation.task import Measure
from weather_i2i_ros.evaluation.verdicts import verdicts_of
from weather_i2i_ros.inference.translator import Translator
from weather_i2i_ros.perception.boxes import PERSON
from weather_i2i_ros.perception.load import describe
from weather_i2i_ros.recordings.cameras import topic_of
from weather_i2i_ros.recordings.recording import Recording, require_frames

FORMAT_VERSION = 2
METHODS = RAW, *BASELINES, MODEL
_WHEN_EMPTY = {
    "lamps": "no lamp was seen",
    "traffic_lights": "no lit traffic light was seen",
    "flicker": "no frames follow one another; a folder needs --sequence",
    "daylight": "no frame looks like daylight",
}


def evaluate(
    recording: Recording,
    translator: Translator,
    options: Options,
    bit_depth: int = 0,
    *,
    only: Collection[str] | None = None,
    packaged: Translator | None = None,
    split: TestSplit | None = None,
    groups: Groups = (),
    command: str | None = None,
) -> dict[str, Any]:
    """The report's contents. All but `latency_ms` and the date is the same from run to run.

    `bit_depth` is the sunny drives'. `only` names the frames that may be judged. `packaged` is compared too.
    `split` is given if the recording is its adverse side. `groups` are the cameras that share a correction.
    """
    translators = {MODEL: translator} | ({PACKAGED: packaged} if packaged else {})
    with tempfile.TemporaryDirectory() as spool:
        plan = Plan(recording, options, Path(spool), bit_depth, only, split)
        diversity = _diversity(plan, translator)
        objects, changed = plan.objects(), Changed()
        measures: list[Measure] = [*plan.downstream(), *([objects] if objects else []), *plan.against_reference()]
        measures += [Lamps(plan.traffic_lights, options.threshold), Flicker(), Daylight(), changed]
        gallery, samples, names = Gallery(plan, Path(spool)), Samples(plan, translators, groups), []
        seen: dict[str, list[str]] = {"conditions": [], "lens": []}
        for sample in tqdm(samples, total=len(plan.judged), unit="frame", disable=None):
            names.append(sample.name)
            seen["conditions"].append(sample.condition)
            seen["lens"].append(sample.lens)
            for measure in measures:
                measure.add(sample)
            gallery.add(sample, objects.last_lost if objects else {})
        require_frames(len(names), recording.path, recording.skipped)
        tasks = [with_tolerances(task, options.tolerances()) for measure in measures for task in measure.tasks()]
        examples = gallery.best_and_worst(tasks)
        sweep = _sweep(plan, translator)

    stamps, topics = [plan.route.stamps[name] for name in names], [topic_of(recording, name) for name in names]
    judged = judge_all(
        tasks, (RAW, *BASELINES, *translators), stamps, topics, changed.by_method(), by_condition(**seen)
    )
    report = {
        "format_version": FORMAT_VERSION,
        "advice": None,
        "verdicts": verdicts_of(judged),
        "cannot_judge": None,
        "warnings": list(_warnings(plan, judged, objects, topics)),
        "left_out": plan.left_out | dict(_not_measured(plan, judged, measures)),
        "provenance": provenance(command) | {"sha256": hashes(recording, translator.model, options)},
        **describe_run(plan, translator, names, is_split=split is not None),
        "tasks": judged,
        "examples": examples,
        "sweep": sweep,
        "diversity": diversity,
        "latency_ms": samples.latencies_ms(),
    }
    report["frames"] |= seen
    report["cannot_judge"] = list(why_it_cannot_judge(report))
    report["advice"] = advise(report)
    return report


def _not_measured(plan: Plan, judged: dict[str, Any], measures: Sequence[Measure]) -> Iterator[tuple[str, str]]:
    threshold = plan.options.threshold
    for measure in measures:
        if isinstance(measure, Detection) and measure.unknown and plan.labels:
            gives = ", ".join(name for name, _ in measure.detected.most_common(8)) or "nothing"
            why = f"the detector never gave that class (it gave mostly {gives}); --class-map can name it"
            yield f"AP of {', '.join(measure.unknown)}", why
        if not isinstance(measure, Objects):
            continue
        best = f"the detector's best score on the raw frames is {measure.best_score:.2f}"
        why = f"nothing is found at the threshold of {threshold:g}, and {best}; pass the --threshold that you deploy"
        yield from ((key, why) for key in ("objects_lost", "objects_invented") if key not in judged)
        shown = {task.get("class") for key, task in judged.items() if key.startswith("objects_lost_")}
        if rare := {name: measure.found.get(name, 0) for name in sorted({*measure.found, *plan.classes} - shown)}:
            counts = ", ".join(f"{name} ({count})" for name, count in rare.items())
            yield (
                "objects lost by class",
                f"too few are found to judge {counts}, so they count only under “all classes”",
            )
    yield from ((key, why) for key, why in _WHEN_EMPTY.items() if key not in judged)


def _warnings(
    plan: Plan, judged: dict[str, Any], objects: Objects | None, topics: Collection[str | None]
) -> Iterator[str]:
    """What a reader must know before trusting the advice."""
    if warning := people_warning(objects.found.get(PERSON, 0) if objects else None):
        yield warning
    yield from hurt_conditions(judged)
    if unjudged := [topic for topic in plan.topics if topic not in topics]:
        why = "has labels" if plan.labels else "was judged"
        yield f"No frame of {' or '.join(unjudged)} {why}, so this report says nothing about it."
    if unknown := [name for name in plan.labels.classes if name not in _scored(judged)] if plan.labels else []:
        yield f"Labelled, but without figures, as the detector or the frames lack them: {', '.join(unknown)}."
    if plan.main_class and plan.main_class not in _scored(judged):
        yield f"The main class, {plan.main_class}, was never found in the judged frames."
    for role, drive in (("reference", plan.reference), ("ceiling", plan.ceiling)):
        if drive and drive.objection:
            yield f"The {role} frames show other places, so no measure pairs them with the judged frames."
    yield from (f"{note[0].upper()}{note[1:]}." for note in (plan.labels.notes if plan.labels else ()))


def _scored(judged: dict[str, Any]) -> set[str]:
    return {task["class"] for task in judged.values() if "class" in task}


def _sweep(plan: Plan, translator: Translator) -> dict[str, Any] | None:
    if not plan.options.sweep:
        return None
    from weather_i2i_ros.evaluation.sweep import Sweep  # It needs PyTorch, which ONNX models do not.

    result = Sweep(plan, translator, plan.options.sweep).run()
    if result is None:
        plan.left_out["sweep"] = "no downstream model gave a score on the clean frames"
    return result


def _diversity(plan: Plan, translator: Translator) -> dict[str, Any] | None:
    if not plan.options.diversity:
        return None
    from weather_i2i_ros.evaluation.diversity import diversity

    return diversity(plan, translator)


def describe_run(plan: Plan, translator: Translator, names: list[str], is_split: bool) -> dict[str, Any]:
    recording, options, stamps = plan.route.recording, plan.options, plan.route.stamps
    start = min((stamp for stamp in stamps.values() if stamp is not None), default=None)
    inputs: dict[str, Any] = {
        "recording": recording.path.resolve().name,
        "split": "test" if is_split else None,
        "camera": ", ".join(plan.topics) or None,
        "frames": len(stamps),
        "frames judged": len(names),
        "model": f"{translator.model.card.name} ({translator.model.digest[:12]})",
        "strength": translator.strength,
    }
    for key in ("detector", "segmenter", "depth_model", "labels", "masks", "depths", "reference", "ceiling"):
        if value := getattr(options, key):
            text = describe(value) if not isinstance(value, Path) else value.resolve().name
            inputs[key.replace("_", " ")] = Path(text).name if Path(text).is_absolute() else text
    inputs["threshold"] = options.threshold if options.detector else None
    inputs["main class"] = plan.main_class
    inputs["class map"] = ", ".join(options.class_map) or None
    skipped = {"recording": recording.skipped}
    for role, drive in (("reference", plan.reference), ("ceiling", plan.ceiling)):
        if drive:
            inputs[f"{role} frames"] = "; ".join([f"{len(drive.matched)}, matched by {drive.matched_by}", *drive.notes])
            skipped[role] = drive.route.recording.skipped
    seconds = None if start is None else [(stamps[name] or 0) - start for name in names]
    return {
        "inputs": {key: value for key, value in inputs.items() if value is not None} | {"version": __version__},
        "settings": {"style": translator.style, "void": options.void, **translator.model.settings},
        "skipped": {role: asdict(frames) for role, frames in skipped.items()},
        "frames": {"names": names, "seconds": seconds},
    }

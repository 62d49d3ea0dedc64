"""Runs every method over a recording, and gathers what the report says."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from weather_i2i_ros import __version__
from weather_i2i_ros.evaluation.baselines import BASELINES
from weather_i2i_ros.evaluation.gallery import Gallery
from weather_i2i_ros.evaluation.measures.detection import Detection
from weather_i2i_ros.evaluation.measures.lamps import Lamps
from weather_i2i_ros.evaluation.measures.steadiness import Daylight, Flicker
from weather_i2i_ros.evaluation.options import Options
from weather_i2i_ros.evaluation.plan import Plan
from weather_i2i_ros.evaluation.sample import MODEL, PACKAGED, RAW, Sample
from weather_i2i_ros.evaluation.task import Measure, Task
from weather_i2i_ros.evaluation.verdicts import judge, segments, verdicts_of
from weather_i2i_ros.images.frame import Array, Frame
from weather_i2i_ros.inference.translator import MAX_GAP_S, Translator
from weather_i2i_ros.perception.load import describe
from weather_i2i_ros.recordings.recording import Recording, StampedFrame, require_frames

FORMAT_VERSION = 1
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
) -> dict[str, Any]:
    """The report's contents. All but `latency_ms` is the same from run to run.

    `bit_depth` is the sunny drives'. `only` names the frames that may be judged. `packaged` is compared too.
    """
    translators = {MODEL: translator} | ({PACKAGED: packaged} if packaged else {})
    methods = RAW, *BASELINES, *translators
    with tempfile.TemporaryDirectory() as spool:
        plan = Plan(recording, options, Path(spool), bit_depth, only)
        diversity = _diversity(plan, translator)
        measures: list[Measure] = [*plan.downstream(), *plan.against_reference()]
        measures += [Lamps(plan.traffic_lights), Flicker(), Daylight()]
        gallery, names = Gallery(plan, Path(spool)), []
        latencies: dict[str, list[float]] = defaultdict(list)
        for sample in tqdm(_samples(plan, translators, latencies), total=len(plan.judged), unit="frame", disable=None):
            names.append(sample.name)
            for measure in measures:
                measure.add(sample)
            gallery.add(sample, sample.raw, sample.images[MODEL])
        require_frames(len(names), recording.path, recording.skipped)
        tasks = [task for measure in measures for task in measure.tasks()]
        examples = gallery.best_and_worst(tasks)
        sweep = _sweep(plan, translator)

    left_out = plan.left_out | {key: why for key, why in _WHEN_EMPTY.items() if key not in (t.key for t in tasks)}
    for measure in measures:
        if isinstance(measure, Detection) and measure.unknown and plan.labels:
            gives = ", ".join(sorted(measure.detected)[:8]) or "nothing"
            left_out[f"AP of {', '.join(measure.unknown)}"] = f"the detector never gave that class (it gave {gives})"
    stamps = [plan.route.stamps[name] for name in names]
    judged = judge_all(tasks, methods, stamps)
    return {
        "format_version": FORMAT_VERSION,
        "verdicts": verdicts_of(judged),
        "tasks": judged,
        "left_out": left_out,
        **describe_run(plan, translator, names),
        "examples": examples,
        "sweep": sweep,
        "diversity": diversity,
        "latency_ms": {
            method: dict(
                zip(("median", "p95", "max"), np.percentile(latencies[method], [50, 95, 100]).tolist(), strict=True)
            )
            for method in methods[1:]
        },
    }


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


def judge_all(tasks: list[Task], methods: Sequence[str], stamps: list[float | None]) -> dict[str, Any]:
    segment_of = segments(stamps)
    return {
        task.key: {
            **{key: getattr(task, key) for key in ("title", "unit", "note", "kind", "higher_is_better", "tolerance")},
            "frames": len(task.frames),
            **judge(task, methods, segment_of),
            "series_title": task.series_title,
            "series": {m: [values.get(n) for n in range(len(stamps))] for m, values in task.series.items()},
        }
        for task in tasks
    }


def describe_run(plan: Plan, translator: Translator, names: list[str]) -> dict[str, Any]:
    recording, options, stamps = plan.route.recording, plan.options, plan.route.stamps
    start = next(iter(stamps.values()))
    inputs: dict[str, Any] = {
        "recording": recording.path.resolve().name,
        "camera": recording.topic,
        "frames": len(stamps),
        "frames judged": len(names),
        "model": f"{translator.model.card.name} ({translator.model.digest[:12]})",
        "strength": translator.strength,
    }
    for key in ("detector", "segmenter", "depth_model", "labels", "masks", "depths", "reference", "ceiling"):
        if value := getattr(options, key):
            text = describe(value) if not isinstance(value, Path) else value.resolve().name
            inputs[key.replace("_", " ")] = Path(text).name if Path(text).is_absolute() else text
    skipped = {"recording": recording.skipped}
    for role, drive in (("reference", plan.reference), ("ceiling", plan.ceiling)):
        if drive:
            inputs[f"{role} frames"] = "; ".join([f"{len(drive.matched)}, matched by {drive.matched_by}", *drive.notes])
            skipped[role] = drive.route.recording.skipped
    return {
        "inputs": {key: value for key, value in inputs.items() if value is not None} | {"version": __version__},
        "settings": {"style": translator.style, "void": options.void, **translator.model.settings},
        "skipped": {role: asdict(frames) for role, frames in skipped.items()},
        "frames": {"names": names, "seconds": None if start is None else [(stamps[n] or 0) - start for n in names]},
    }


def _samples(plan: Plan, translators: dict[str, Translator], latencies: dict[str, list[float]]) -> Iterator[Sample]:
    """A model sees every frame, as the node would; the judged ones go on."""

    def timed(method: str, function: Any, *arguments: Any) -> Any:
        start = time.perf_counter()
        result = function(*arguments)
        latencies[method].append(1000 * (time.perf_counter() - start))
        return result

    def images(stamped: StampedFrame, translated: dict[str, Frame]) -> dict[str, Array]:
        raw = np.ascontiguousarray(stamped.frame.to_rgb())
        baselines = {method: timed(method, correct, raw) for method, correct in BASELINES.items()}
        models = {method: raw if frame is stamped.frame else frame.to_rgb() for method, frame in translated.items()}
        return {RAW: raw, **baselines, **models}

    streams = {method: translator.stream() for method, translator in translators.items()}
    judged, times, number = set(plan.judged), plan.route.stamps, 0
    last: tuple[StampedFrame, dict[str, Frame]] | None = None
    last_images: dict[str, Array] | None = None
    for stamped in plan.route.recording.frames():
        if stamped.stamp is None and stamped.name not in judged:
            continue
        translated = {}
        for method, stream in streams.items():
            stream.translator.selection.prepare(stamped.frame.shape)
            translated[method] = timed(method, stream.process, stamped.frame, stamped.stamp).frame
        if stamped.name in judged:
            reference, ceiling = (
                drive.frame_for(stamped.name) if drive else None for drive in (plan.reference, plan.ceiling)
            )
            gap = (times.get(stamped.name) or 0) - (times.get(last[0].name) or 0) if last else 0
            previous = (last_images or images(*last)) if last and 0 < gap <= MAX_GAP_S else None
            last_images = images(stamped, translated)
            yield Sample(number, stamped.name, last_images, reference, ceiling, previous)
            number += 1
        else:
            last_images = None
        last = stamped, translated

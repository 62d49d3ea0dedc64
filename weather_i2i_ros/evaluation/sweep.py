"""The user's model against each kind and severity of occlusion: as it is, after CLAHE, and translated."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from weather_i2i_ros.evaluation.baselines import clahe
from weather_i2i_ros.evaluation.breaking_point import BROKEN, breaking_point, in_words, shares_kept
from weather_i2i_ros.evaluation.gallery import listed
from weather_i2i_ros.evaluation.plan import Plan
from weather_i2i_ros.evaluation.sample import MODEL, RAW, Sample
from weather_i2i_ros.evaluation.task import Task
from weather_i2i_ros.evaluation.verdicts import MIN_SEGMENTS, Evidence
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.inference.model import Model, load_model
from weather_i2i_ros.inference.translator import Translator
from weather_i2i_ros.occlusions import MAX_SEVERITY, kinds_of
from weather_i2i_ros.occlusions.occlusion import Occluded
from weather_i2i_ros.occlusions.parameters import make_occluder
from weather_i2i_ros.occlusions.ramp import Ramp
from weather_i2i_ros.occlusions.stack import Stack
from weather_i2i_ros.recordings.recording import StampedFrame, evenly, reopened
from weather_i2i_ros.reporting.page import data_url, jpeg

SEVERITIES = range(MAX_SEVERITY + 1)
LISTED, SHOWN = 10, 2
CLAHE, RAMP = "clahe", "ramp"
METHODS = RAW, CLAHE, MODEL
PACKAGED_WEATHER = "fog", "rain", "snow", "glare"
"""The kinds that the packaged model saw simulated in training."""
_SWEPT = "detection", "segmentation", "depth", "agreement"

Step = int | str  # A severity, or RAMP.


class Sweep:
    def __init__(self, plan: Plan, translator: Translator, kinds: Sequence[str]) -> None:
        """Each of `kinds` may be a stack, such as `fog+raindrops`."""
        self._plan, self._translator, self._seed = plan, translator, plan.options.seed
        steps: dict[Step, float | Ramp] = {severity: severity for severity in SEVERITIES if severity}
        self._ramp = plan.ramp
        if self._ramp:
            steps[RAMP] = self._ramp
        self._stacks = {
            kind: {
                step: Stack.from_values(severity, self._seed, {name: {} for name in kinds_of(kind)})
                for step, severity in steps.items()
            }
            for kind in kinds
        }
        self._names: list[str] = []
        self._stamps: list[float | None] = []
        self._cameras: list[str] = []
        self._hidden: dict[tuple[str, Step], list[float]] = defaultdict(list)

    def run(self) -> dict[str, Any] | None:
        """None if no downstream model gave a score."""
        tasks = self._measure()
        evidence = Evidence.of(self._stamps, self._cameras) if self._names else None
        swept: dict[str, Any] = {
            key: {
                "title": task.title,
                "frame_title": task.series_title,
                "unit": task.unit,
                "clean": task.score(RAW, np.ones(len(self._names))),
                "kinds": {kind: self._curves(kind, own[key], evidence) for kind, own in tasks.items()},
            }
            for key in _SWEPT
            if evidence and (task := next(iter(tasks.values())).get(key))
        }
        if not swept:
            return None
        learned = _learned(self._translator.model)
        kinds = dict.fromkeys(name for kind in self._stacks for name in kinds_of(kind))
        trained_on = None if learned is None else [kind for kind in kinds if kind in learned]
        return {
            "seed": self._seed,
            "frames": len(self._names),
            "broken_below": BROKEN,
            "amounts": {kind: [self._amount(kind, severity) for severity in SEVERITIES] for kind in self._stacks},
            "trained_on": trained_on,
            "caveat": _caveat(trained_on),
            "ramp": self._ramp_summary(),
            "tasks": swept,
            "examples": self._examples(next(iter(swept.values()))["kinds"]),
        }

    def _measure(self) -> dict[str, dict[str, Task]]:
        """Tasks by kind. Each kind has measures of its own, so that only its frames are in memory at a time."""
        plan = self._plan
        wanted, on_clean = set(evenly(plan.judged, plan.options.sweep_frames)), plan.downstream()
        if not on_clean:
            return {}
        measures = {kind: plan.downstream() for kind in self._stacks}
        frames = reopened(plan.route.recording).frames(wanted)
        for number, stamped in enumerate(tqdm(frames, "sweep", len(wanted), unit="frame", disable=None)):
            reference = plan.reference.frame_for(stamped.name) if plan.reference else None
            clean = Sample(number, stamped.name, self._corrected(stamped.frame.to_rgb(), 0), reference)
            for measure in on_clean:  # Their models' results are kept for every kind.
                measure.add(clean)
            for kind, steps in self._stacks.items():
                images: dict[str, Array] = {}
                for step in steps:
                    occluded = self._occluded(stamped, kind, step)
                    self._hidden[kind, step].append(cv2.mean(occluded.opacity)[0] / 255)
                    images |= self._corrected(occluded.frame.to_rgb(), step)
                sample = clean.extended(images)
                for measure in measures[kind]:
                    measure.add(sample)
            self._names.append(stamped.name)
            self._stamps.append(stamped.stamp)
            self._cameras.append(stamped.camera)
        return {kind: {task.key: task for each in own for task in each.tasks()} for kind, own in measures.items()}

    def _occluded(self, stamped: StampedFrame, kind: str, step: Step) -> Occluded:
        return self._stacks[kind][step].process(stamped.frame, stamped.stamp, stamped.camera, lens=stamped.lens)

    def _corrected(self, rgb: Array, step: Step) -> dict[str, Array]:
        rgb = np.ascontiguousarray(rgb)
        translated = self._translator(rgb)
        # The same array is not detected twice.
        images = {RAW: rgb, CLAHE: clahe(rgb), MODEL: rgb if np.array_equal(translated, rgb) else translated}
        return {_name(step, method): image for method, image in images.items()}

    def _amount(self, kind: str, severity: float) -> str:
        """In physical units, or else as the share of the frames that was hidden."""
        if not severity:
            return "clean frames"
        amounts = [make_occluder(name, severity, {}).amount() for name in kinds_of(kind)]
        parts = [amount for amount in amounts if amount]
        if len(parts) < len(amounts):
            hidden = [float(np.mean(self._hidden[kind, step])) if step else 0.0 for step in SEVERITIES]
            parts.append((100 * float(np.interp(severity, SEVERITIES, hidden)), "% hidden"))
        return ", ".join(f"{float(f'{value:.2g}'):,g} {unit}".replace(" %", "%") for value, unit in parts)

    def _curves(self, kind: str, task: Task, evidence: Evidence) -> dict[str, Any]:
        segments = np.unique(evidence.segment_of[task.frames])
        weights = [np.ones((1, len(self._names)))]
        weights += evidence.resamples(segments) if len(segments) >= MIN_SEGMENTS else []

        def scores(steps: Sequence[Step], method: str) -> Array:
            return np.array([np.hstack([task.scores(_name(step, method), rows) for rows in weights]) for step in steps])

        clean, amount, curves = scores([0], RAW), partial(self._amount, kind), dict[str, Any]()
        for method in METHODS:
            swept = scores(SEVERITIES, method)
            curve = shares_kept(swept, clean, len(segments)) | breaking_point(swept, clean, len(segments), amount)
            curves[method] = curve | {"summary": in_words(curve, amount(MAX_SEVERITY))}
            if self._ramp:
                ramped = shares_kept(scores([RAMP], method), clean, len(segments))
                series = task.series.get(_name(RAMP, method), {})
                curves[method][RAMP] = {
                    "score": ramped["scores"][0],
                    "kept": ramped["kept"][0],
                    "interval": ramped["intervals"][0],
                    "frames": [series.get(number) for number in range(len(self._names))],
                }
        return curves | {"failing": self._failing(task, curves[RAW]["breaks_at"] or MAX_SEVERITY)}

    def _failing(self, task: Task, severity: int) -> list[dict[str, Any]]:
        before, after = task.series[RAW], task.series[_name(severity, RAW)]
        worse = [number for number in before if after.get(number, before[number]) < BROKEN * before[number]]
        return [
            {"name": self._names[n], "severity": severity, "seed": self._seed, "clean": before[n], "occluded": after[n]}
            for n in sorted(worse, key=lambda number: after[number] - before[number])[:LISTED]
        ]

    def _ramp_summary(self) -> dict[str, Any] | None:
        if not (ramp := self._ramp):
            return None
        return {
            "ramp": str(ramp),
            "start": ramp.start,
            "seconds": [(stamp or 0) - (ramp.start or 0) for stamp in self._stamps],
            "severities": [ramp.at(stamp) for stamp in self._stamps],
        }

    def _examples(self, kinds: dict[str, Any]) -> list[dict[str, Any]]:
        wanted = [frame | {"kind": kind} for kind, curves in kinds.items() for frame in curves["failing"][:SHOWN]]
        detector = self._plan.detector
        for stamped in (
            reopened(self._plan.route.recording).frames({example["name"] for example in wanted}) if wanted else ()
        ):
            for example in (example for example in wanted if example["name"] == stamped.name):
                example |= {"size": stamped.frame.shape[::-1], "boxes": {"labels": []}}
                occluded = self._occluded(stamped, example["kind"], example["severity"]).frame.to_rgb()
                for side, rgb in (("before", stamped.frame.to_rgb()), ("after", occluded)):
                    example[side], example["boxes"][side] = (
                        data_url(jpeg(rgb)),
                        listed(detector(rgb) if detector else None, self._plan.options.threshold),
                    )
        return wanted


def _learned(model: Model) -> set[str] | None:
    """The kinds that it was trained on, or None if that is not known."""
    if model.look:
        return set()
    return set(PACKAGED_WEATHER) if model.digest == load_model().digest else None


def _caveat(trained_on: list[str] | None) -> str:
    flatters = "may flatter it, and only real frames show what it does in real weather."
    if trained_on is None:
        weather = ", ".join(PACKAGED_WEATHER)
        return (
            "What weather this model was trained on is not known. If it began as the packaged model, it has seen "
            f"simulated {weather}: its translated scores there {flatters}"
        )
    if trained_on:
        return f"The model was trained on simulated {', '.join(trained_on)}: its translated scores there {flatters}"
    return "The model was trained on none of these kinds."


def _name(step: Step, method: str) -> str:
    return f"{step}/{method}" if step else method

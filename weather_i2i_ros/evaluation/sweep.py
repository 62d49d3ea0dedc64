"""The user's model against each kind and severity of occlusion, with and without translation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from tqdm import tqdm

from weather_i2i_ros.evaluation.gallery import listed
from weather_i2i_ros.evaluation.plan import Plan
from weather_i2i_ros.evaluation.sample import MODEL, RAW, Sample
from weather_i2i_ros.evaluation.task import Task
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.inference.translator import Translator
from weather_i2i_ros.occlusions import MAX_SEVERITY
from weather_i2i_ros.occlusions.occlusion import Occlusion
from weather_i2i_ros.recordings.recording import StampedFrame, evenly, reopened
from weather_i2i_ros.reporting.page import data_url, jpeg

SEVERITIES = range(MAX_SEVERITY + 1)
BROKEN = 0.8  # A model has broken once it keeps less than this share of its clean score.
LISTED, SHOWN = 10, 2
_SWEPT = "detection", "segmentation", "depth", "agreement"


class Sweep:
    def __init__(self, plan: Plan, translator: Translator, kinds: Sequence[str]) -> None:
        self._plan, self._translator, self._kinds, seed = (
            plan,
            translator,
            list(dict.fromkeys(kinds)),
            plan.options.seed,
        )
        self._occlusions = {(k, s): Occlusion(k, s, seed) for k in kinds for s in SEVERITIES if s}

    def run(self) -> dict[str, Any] | None:
        """None if no downstream model gave a score."""
        plan, names = self._plan, []
        wanted, measures = set(evenly(plan.judged, plan.options.sweep_frames)), plan.downstream()
        if not measures:
            return None
        frames = reopened(plan.route.recording).frames(wanted)
        for number, stamped in enumerate(tqdm(frames, "sweep", len(wanted), unit="frame", disable=None)):
            clean = np.ascontiguousarray(stamped.frame.to_rgb())
            images = {RAW: clean, MODEL: self._translated(clean)}
            for kind, severity in self._occlusions:
                images[_name(kind, severity, RAW)] = occluded = self._occluded(stamped, kind, severity)
                images[_name(kind, severity, MODEL)] = self._translated(occluded)
            sample = Sample(
                number, stamped.name, images, plan.reference.frame_for(stamped.name) if plan.reference else None
            )
            for measure in measures:
                measure.add(sample)
            names.append(stamped.name)
        tasks = {task.key: task for measure in measures for task in measure.tasks()}
        swept = {key: self._curves(tasks[key], names) for key in _SWEPT if key in tasks}
        if not swept:
            return None
        examples = self._examples(next(iter(swept.values()))["kinds"])
        return {
            "seed": plan.options.seed,
            "frames": len(names),
            "broken_below": BROKEN,
            "tasks": swept,
            "examples": examples,
        }

    def _occluded(self, stamped: StampedFrame, kind: str, severity: int) -> Array:
        return (
            self._occlusions[kind, severity]
            .process(stamped.frame, stamped.stamp, stamped.camera, lens=stamped.lens)
            .frame.to_rgb()
        )

    def _translated(self, rgb: Array) -> Array:
        result = self._translator(rgb)
        return rgb if np.array_equal(result, rgb) else result  # The same array is not detected twice.

    def _curves(self, task: Task, names: list[str]) -> dict[str, Any]:
        everything, kinds = np.ones(len(names)), {}
        clean = task.score(RAW, everything)
        for kind in self._kinds:
            curves: dict[str, Any] = {}
            for method in (RAW, MODEL):
                scores = [task.score(_name(kind, severity, method), everything) for severity in SEVERITIES]
                kept = [score / clean if clean else None for score in scores]
                breaks = next((s for s, share in enumerate(kept) if share is not None and share < BROKEN), None)
                curves[method] = {"scores": scores, "kept": kept, "breaks_at": breaks}
            severity = curves[RAW]["breaks_at"] or MAX_SEVERITY
            before, after = task.series[RAW], task.series[_name(kind, severity, RAW)]
            worse = [number for number in before if after.get(number, before[number]) < BROKEN * before[number]]
            curves["failing"] = [
                {
                    "name": names[n],
                    "severity": severity,
                    "seed": self._plan.options.seed,
                    "clean": before[n],
                    "occluded": after[n],
                }
                for n in sorted(worse, key=lambda number: after[number] - before[number])[:LISTED]
            ]
            kinds[kind] = curves
        return {
            "title": task.title,
            "frame_title": task.series_title,
            "unit": task.unit,
            "clean": clean,
            "kinds": kinds,
        }

    def _examples(self, kinds: dict[str, Any]) -> list[dict[str, Any]]:
        wanted = [frame | {"kind": kind} for kind, curves in kinds.items() for frame in curves["failing"][:SHOWN]]
        detector = self._plan.detector
        for stamped in (
            reopened(self._plan.route.recording).frames({example["name"] for example in wanted}) if wanted else ()
        ):
            for example in (example for example in wanted if example["name"] == stamped.name):
                example |= {"size": stamped.frame.shape[::-1], "boxes": {"labels": []}}
                occluded = self._occluded(stamped, example["kind"], example["severity"])
                for side, rgb in (("before", stamped.frame.to_rgb()), ("after", occluded)):
                    example[side], example["boxes"][side] = (
                        data_url(jpeg(rgb)),
                        listed(detector(rgb) if detector else None, self._plan.options.threshold),
                    )
        return wanted


def _name(kind: str, severity: int, method: str) -> str:
    return f"{kind}/{severity}/{method}" if severity else method

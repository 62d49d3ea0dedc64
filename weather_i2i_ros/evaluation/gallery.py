"""The frames in which the model lost objects, and those that it helped and hurt most, with their boxes."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from weather_i2i_ros.evaluation.plan import Plan
from weather_i2i_ros.evaluation.sample import MODEL, RAW, Sample
from weather_i2i_ros.evaluation.task import Task
from weather_i2i_ros.perception.boxes import PERSON, ByClass
from weather_i2i_ros.reporting.page import data_url, jpeg

SHOWN = 4
_RANKED_BY = "detection", "segmentation", "depth", "psnr", "localisation", "objects_lost", "lamps"


def listed(found: ByClass | None, threshold: float = 0) -> list[dict[str, Any]]:
    return [
        {"class": name, "box": np.round(corners, 1).tolist(), "score": round(float(score), 2)}
        for name, boxes in (found or {}).items()
        for corners, score in zip(boxes.corners, boxes.scores, strict=True)
        if score >= threshold
    ]


class Gallery:
    """Pictures wait on disk, since the ranking is known only at the end."""

    def __init__(self, plan: Plan, spool: Path) -> None:
        self._plan, self._spool = plan, spool
        self._entries: dict[int, dict[str, Any]] = {}

    def add(self, sample: Sample, lost: ByClass) -> None:
        before, after, detector = sample.raw, sample.images[MODEL], self._plan.detector
        boxes = {"labels": listed(self._plan.truth(sample)), "lost": listed(lost)}
        for side, rgb in (("before", before), ("after", after)):
            (self._spool / f"{sample.number}-{side}").write_bytes(jpeg(rgb))
            boxes[side] = listed(sample.result(detector, rgb) if detector else None, self._plan.options.threshold)
        change = cv2.norm(before, after, cv2.NORM_L1) / before.size
        self._entries[sample.number] = {
            "name": sample.name,
            "size": before.shape[1::-1],
            "change": change,
            "boxes": boxes,
        }

    def best_and_worst(self, tasks: list[Task]) -> dict[str, Any]:
        by_key = {task.key: task for task in tasks}
        task = next((by_key[key] for key in _RANKED_BY if key in by_key), None)
        raw, model = (task.series.get(method, {}) if task else {} for method in (RAW, MODEL))
        sign = 1 if task is None or task.higher_is_better else -1
        gains = {number: sign * (model[number] - raw[number]) for number in raw.keys() & model.keys()}

        def entries(numbers: list[int]) -> list[dict[str, Any]]:
            return [
                self._entries[number]
                | {RAW: raw.get(number), MODEL: model.get(number)}
                | {side: data_url((self._spool / f"{number}-{side}").read_bytes()) for side in ("before", "after")}
                for number in numbers[:SHOWN]
            ]

        order = sorted(gains, key=lambda number: (gains[number], number))
        lost = sorted((n for n in self._entries if any(self._losses(n))), key=self._losses, reverse=True)[:SHOWN]
        best = [n for n in order[::-1] if gains[n] > 0]
        worst = [n for n in order if gains[n] < 0 and n not in lost]
        changes = {number: entry["change"] for number, entry in self._entries.items() if entry["change"]}
        changed = sorted(changes, key=lambda number: -changes[number]) or list(self._entries)[:1]
        return {
            "ranked_by": task.series_title if task else None,
            "lost": entries(lost),
            "worst": entries(worst),
            "best": entries(best),
            "most changed": [] if best and (worst or lost) else entries(changed),
        }

    def _losses(self, number: int) -> tuple[int, int]:
        """People first."""
        lost = self._entries[number]["boxes"]["lost"]
        return sum(box["class"] == PERSON for box in lost), len(lost)

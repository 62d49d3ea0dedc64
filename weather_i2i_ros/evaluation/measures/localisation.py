"""Localisation by retrieval: find each frame in the sunny drive by its SIFT matches."""

from collections.abc import Callable, Iterable, Iterator

import cv2
import numpy as np
import torch

from weather_i2i_ros.evaluation.sample import Sample
from weather_i2i_ros.evaluation.task import Ratio, Task
from weather_i2i_ros.images.frame import Array, at_width

WIDTH = 640
KEYPOINTS = 400
LOWE_RATIO = 0.8
NEAR = {"m": 5.0, "frames": 2.0}


def descriptors(rgb: Array) -> torch.Tensor:
    """(KEYPOINTS, 128) unit vectors, padded with zeros."""
    grey = cv2.cvtColor(at_width(rgb, WIDTH), cv2.COLOR_RGB2GRAY)
    found = cv2.SIFT.create(KEYPOINTS).detectAndCompute(grey, None)[1]
    result = torch.zeros(KEYPOINTS, 128)
    if found is not None:
        result[: len(found)] = torch.nn.functional.normalize(torch.from_numpy(found[:KEYPOINTS]))
    return result


def count_matches(query: torch.Tensor, library: torch.Tensor) -> torch.Tensor:
    """For each library frame, how many of its keypoints are matched under Lowe's ratio test."""
    counts = []
    for part in library.split(8):
        similarity = query @ part.transpose(1, 2)
        best, where = similarity.max(dim=2, keepdim=True)
        second = similarity.scatter_(2, where, -1).amax(dim=2, keepdim=True)
        good = (1 - best < LOWE_RATIO**2 * (1 - second)) & (second > 0)
        matched = torch.zeros(len(part), KEYPOINTS).scatter_add_(1, where[..., 0], good[..., 0].float())
        counts.append((matched > 0).sum(dim=1))
    return torch.cat(counts)


class Localisation:
    def __init__(
        self, library: Iterable[tuple[str, Array]], distance: Callable[[Sample, str, str], float], unit: str
    ) -> None:
        """`distance(sample, method, library frame)` is in `unit`."""
        described = {name: descriptors(rgb) for name, rgb in library}
        self._names, self._library = list(described), torch.stack(list(described.values()))
        self._distance, self._unit = distance, unit
        self._error, self._near = Ratio(), Ratio(100)

    def _retrieve(self, rgb: Array) -> list[str]:
        counts = count_matches(descriptors(rgb), self._library)
        return [self._names[index] for index in np.flatnonzero(counts == counts.max())]

    def add(self, sample: Sample) -> None:
        if sample.reference is None:
            return
        for method, rgb in sample.with_ceiling.items():
            # A tie is a guess among the tied frames.
            errors = np.array([self._distance(sample, method, name) for name in sample.result(self._retrieve, rgb)])
            self._error.add(method, sample.number, float(errors.mean()))
            self._near.add(method, sample.number, float((errors <= NEAR[self._unit]).mean()))

    def tasks(self) -> Iterator[Task]:
        note = f"The frame with most SIFT matches among {len(self._names)} sunny ones."
        if self._error and len(self._names) > 1:
            yield self._error.task("localisation", "Localisation error", self._unit, note, higher_is_better=False)
            title = f"Localised within {NEAR[self._unit]:.0f} {self._unit}"
            yield self._near.task("localised", title, "%", note, kind="figure")

"""FID and KID: how far a set of frames is from the sunny drive, in Inception's features."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from weather_i2i_ros.evaluation.sample import Sample
from weather_i2i_ros.evaluation.task import Task
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.perception.inception import INCEPTION, fid, inception, kid


class Realism:
    def __init__(self, sunny: Iterable[Array]) -> None:
        self._features = inception()
        self._sunny = np.array([self._features(rgb) for rgb in sunny])
        self._rows: dict[str, dict[int, Array]] = defaultdict(dict)

    def add(self, sample: Sample) -> None:
        for method, rgb in sample.with_ceiling.items():
            self._rows[method][sample.number] = sample.result(self._features, rgb)

    def tasks(self) -> Iterator[Task]:
        sets = {method: np.array(list(rows.values())) for method, rows in self._rows.items() if len(rows) > 1}
        if not sets or len(self._sunny) < 2:
            return
        kids = {method: kid(rows, self._sunny) for method, rows in sets.items()}
        frames = list(next(iter(self._rows.values())))
        note = f"Against {len(self._sunny)} sunny frames, with the weights of timm/{INCEPTION}."

        def kid_score(method: str, weights: Array) -> Array:
            if method not in sets:
                return np.full(len(weights), np.nan)
            return 1000 * np.array([kids[method](row) for row in weights[:, list(self._rows[method])]])

        def fid_score(method: str, weights: Array) -> Array:
            return np.full(len(weights), fid(sets[method], self._sunny) if method in sets else np.nan)

        yield Task("kid", "Looks sunny: KID", "×1000", note, kid_score, frames, higher_is_better=False)
        biased = f"{note} FID is too high on few frames, and compares only at equal counts."
        yield Task(
            "fid",
            "Looks sunny: FID",
            "",
            biased,
            fid_score,
            frames,
            higher_is_better=False,
            kind="figure",
            resampled=False,
            divisible=False,
        )

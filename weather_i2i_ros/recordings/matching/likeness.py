"""What the pictures say of which frames show one place: a sample of adverse frames, each against many sunny ones."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from weather_i2i_ros.images.edges import COARSE, edges
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.recordings.recording import evenly, reopened
from weather_i2i_ros.recordings.route import Route, thinned

SAMPLES = 48
SEARCH_M, STEP_M, MAX_CANDIDATES = 100.0, 0.75, 200
NEIGHBOURS, STRANGERS = 20, 24
"""Without positions: the frames on each side of the paired one, and those from the whole drive."""
SHIFT = 16, 8  # Across and down, in pixels of COARSE: no two drives point the camera quite alike.
MIN_EDGES = 0.02  # The deviation of a picture's edges, below which it is blank.

MIN_SAMPLES = 8
MIN_SCORE, MIN_LEAD = 0.5, 0.2
"""Of a frame that plainly shows the place: its score, and its lead over the frame that was paired."""
MAX_CONTRADICTED = 0.25
MIN_RANK, MIN_RANKED, ALIKE = 0.6, 20, 0.7
"""By chance, a paired frame beats half its rivals. Where the view never changes it does no better, but is alike."""


class Likeness(NamedTuple):
    frame: int
    candidates: Array
    """Sunny frames' numbers."""
    scores: Array
    """For each, the correlation of edges at the best small shift."""

    @property
    def best(self) -> int:
        return int(self.candidates[self.scores.argmax()])


def compare_by_position(adverse: Route, sunny: Route) -> list[Likeness]:
    assert adverse.places and sunny.places
    ours, theirs = adverse.places.points, sunny.places.points
    located, known = (np.flatnonzero(np.isfinite(points[:, 0])) for points in (ours, theirs))
    located, known = located[thinned(ours[located], STEP_M)], known[thinned(theirs[known], STEP_M)]
    tree = KDTree(theirs[known])
    distances = tree.query(ours[located])[0]
    # Where the sunny drive never went, no picture can match.
    within = distances <= min(SEARCH_M, max(10.0, 2 * np.quantile(distances, 0.1))) if len(located) else located
    candidates = {}
    for number in evenly(located[within].tolist(), SAMPLES):
        near = known[sorted(tree.query_ball_point(ours[number], SEARCH_M))]
        candidates[number] = evenly(near.tolist(), MAX_CANDIDATES)
    return _compare(adverse, sunny, candidates)


def compare_by_order(adverse: Route, sunny: Route, paired: Array) -> list[Likeness]:
    count = len(sunny.names)
    strangers, candidates = evenly(range(count), STRANGERS), {}
    for number in evenly(np.flatnonzero(paired >= 0).tolist(), SAMPLES):
        near = range(max(0, paired[number] - NEIGHBOURS), min(count, paired[number] + NEIGHBOURS + 1))
        candidates[number] = sorted({*near, *strangers})
    return _compare(adverse, sunny, candidates)


def objection(samples: list[Likeness], paired: list[Array]) -> str | None:
    """Why the pairs plainly show different places, if so. `paired` marks each sample's candidates that would do."""
    judged = [(s.scores, s.scores[right]) for s, right in zip(samples, paired, strict=True) if right.any()]
    if len(judged) < MIN_SAMPLES:
        return None
    contradicted = sum(scores.max() > max(MIN_SCORE, right.max() + MIN_LEAD) for scores, right in judged)
    if contradicted > MAX_CONTRADICTED * len(judged):
        return f"{contradicted} of {len(judged)} sampled frames clearly show another place than their sunny frames do"
    rank = np.mean([np.mean(scores < right.mean()) for scores, right in judged])
    if len(judged) >= MIN_RANKED and rank < MIN_RANK and np.median([right.max() for _, right in judged]) < ALIKE:
        return f"{len(judged)} sampled frames look no more like their sunny frames than like any others"
    return None


def _compare(adverse: Route, sunny: Route, candidates: dict[int, list[int]]) -> list[Likeness]:
    across, down = SHIFT
    middles = {number: picture[down:-down, across:-across] for number, picture in _pictures(adverse, set(candidates))}
    wanted_by = defaultdict(list)
    for number in middles:
        for other in candidates[number]:
            wanted_by[other].append(number)
    scores: dict[int, dict[int, float]] = defaultdict(dict)
    for other, picture in _pictures(sunny, set(wanted_by)):
        for number in wanted_by[other]:
            scores[number][other] = float(cv2.matchTemplate(picture, middles[number], cv2.TM_CCOEFF_NORMED).max())
    return [Likeness(n, np.array(list(found)), np.array(list(found.values()))) for n, found in sorted(scores.items())]


def _pictures(route: Route, numbers: set[int]) -> Iterator[tuple[int, Array]]:
    for stamped in reopened(route.recording).frames({route.names[n] for n in numbers}) if numbers else ():
        if (picture := edges(stamped.frame.to_rgb(), COARSE)).std() > MIN_EDGES:
            yield route.number[stamped.name], picture

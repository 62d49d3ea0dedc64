"""Two drives of one route: which frames show the same place."""

import math
from collections import Counter, deque
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from weather_i2i_ros.errors import RecordingError
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.recordings.image_files import ImageFiles
from weather_i2i_ros.recordings.recording import Recording
from weather_i2i_ros.recordings.sidecars import match_names
from weather_i2i_ros.recordings.track import Places

MAX_DISTANCE_M = 3.0
MAX_HEADING_DEGREES = 30.0
_REMEMBERED = 12  # A standing receiver wanders among a few places; each of them counts once.


class Route:
    """A recording's frames in order, and where each was taken if that is known."""

    def __init__(self, recording: Recording, with_places: bool = True) -> None:
        self.recording, self.stamps = recording, recording.listing()
        self.names = list(self.stamps)
        self.number = {name: number for number, name in enumerate(self.names)}
        self.places = recording.places() if with_places else None


class Matches(NamedTuple):
    numbers: Array
    """For each frame, its reference frame's number in the other drive, or −1."""
    matched_by: str
    """position, name, order or nothing."""
    rejected: Counter[str]


def find_matches(ours: Route, theirs: Route, max_distance_m: float = MAX_DISTANCE_M) -> Matches:
    if ours.places and theirs.places:
        if ours.places.geographic != theirs.places.geographic:
            raise RecordingError("one drive has latitude and longitude and the other x and y; they cannot be compared")
        return _by_position(ours.places, theirs.places, max_distance_m)
    # Frames of a bag or a video are named by number, which says nothing unless there are as many of each.
    stills = isinstance(ours.recording, ImageFiles) and isinstance(theirs.recording, ImageFiles)
    if stills and (named := match_names(ours.names, theirs.names)):
        numbers = np.array([theirs.number.get(named.get(name, ""), -1) for name in ours.names])
        return Matches(numbers, "name", +Counter({"no file of that name": int((numbers < 0).sum())}))
    if len(ours.names) == len(theirs.names):
        return Matches(np.arange(len(ours.names)), "order", Counter())
    return Matches(np.full(len(ours.names), -1), "nothing", Counter())


def thinned(points: Array, spacing_m: float) -> Array:
    """The indices of the points to keep, in order."""
    kept: list[int] = []
    recent: deque[list[float]] = deque(maxlen=_REMEMBERED)
    for index, point in enumerate(points.tolist()):
        if all(math.dist(point, other) >= spacing_m * (1 - 1e-4) for other in recent):
            kept.append(index)
            recent.appendleft(point)
    return np.array(kept, int)


def same_way(ours: Array, theirs: Array) -> Array:
    """For headings. One that is unknown, in a drive that never moved, passes."""
    return np.asarray(~((ours * theirs).sum(axis=-1) < np.cos(np.radians(MAX_HEADING_DEGREES))))


def _by_position(ours: Places, theirs: Places, max_distance_m: float) -> Matches:
    known, located = (np.flatnonzero(np.isfinite(places.points[:, 0])) for places in (theirs, ours))
    tree, numbers, near = KDTree(theirs.points[known]), np.full(len(ours.points), -1), np.zeros(len(ours.points), bool)
    # Nearest first, looking further only where all so far face another way.
    pending, count = located if len(known) else located[:0], 4
    while len(pending):
        unsettled = []
        for part in np.array_split(pending, 1 + len(pending) * count // 2_000_000):
            distances, found = tree.query(ours.points[part], count, distance_upper_bound=max_distance_m + 1e-9)
            within, found = np.isfinite(distances), known[found.clip(max=len(known) - 1)]
            good = within & same_way(ours.headings[part, None], theirs.headings[found])
            numbers[part] = np.where(good.any(axis=1), found[np.arange(len(part)), good.argmax(axis=1)], -1)
            near[part] = within[:, 0]
            unsettled.append(part[within[:, -1] & ~good.any(axis=1)])
        pending, count = np.concatenate(unsettled), count * 8
    rejected = {
        "no position at that time": len(numbers) - len(located),
        f"no sunny frame within {max_distance_m:g} m": len(located) - int(near.sum()),
        "the sunny drive faces another way": int((near & (numbers < 0)).sum()),
    }
    return Matches(numbers, "position", +Counter(rejected))

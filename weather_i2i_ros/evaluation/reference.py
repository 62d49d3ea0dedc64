"""A sunny drive: which of its frames is the twin of each judged frame."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
from scipy.spatial import KDTree

from weather_i2i_ros.evaluation.sample import Twin, at_width
from weather_i2i_ros.images.compressed import encode_image, read_image
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.recordings.maps import match_names
from weather_i2i_ros.recordings.rewrite import require_frames
from weather_i2i_ros.recordings.shots import Recording
from weather_i2i_ros.recordings.stills import Stills
from weather_i2i_ros.recordings.track import MAX_HEADING_DEGREES

T = TypeVar("T")

MAX_DISTANCE_M = 3.0
ALIGNED_PIXELS = 1.0  # At 512 wide.


def evenly(items: Sequence[T], most: int) -> list[T]:
    return [items[index * len(items) // most] for index in range(most)] if len(items) > most else list(items)


class Route:
    """A recording's frames in order, and where each was taken if that is known."""

    def __init__(self, recording: Recording, with_places: bool = True) -> None:
        self.recording, self.stamps = recording, recording.listing()
        self.number = {name: number for number, name in enumerate(self.stamps)}
        self.track = recording.track() if with_places else None
        if self.track:
            times = np.array(list(self.stamps.values()), float)
            self.places, self.headings = self.track.at(times), self.track.heading_at(times)


class Reference:
    def __init__(self, ours: Route, judged: Sequence[str], sunny: Recording, most: int, spool: Path) -> None:
        self.route = Route(sunny)
        self.twins, self.matched_by = _find_twins(ours, judged, self.route)
        wanted = set(self.twins.values()) or set(evenly(list(self.route.stamps), most))
        self._files: dict[str, Path] = {}
        # A stream cannot be read out of order, so the frames that are needed wait on disk.
        spool.mkdir()
        for shot in (shot for shot in sunny.shots() if shot.name in wanted):
            if isinstance(sunny, Stills):
                self._files[shot.name] = sunny.folder / shot.name
            else:
                self._files[shot.name] = spool / f"{len(self._files)}.png"
                self._files[shot.name].write_bytes(encode_image(shot.frame, ".png"))
        require_frames(len(self._files), sunny.path, sunny.skipped)

    def twin(self, name: str) -> Twin | None:
        other = self.twins.get(name, "")
        return Twin(other, read_image(self._files[other]).to_rgb()) if other in self._files else None

    def frames(self) -> Iterator[tuple[str, Array]]:
        return ((name, read_image(path).to_rgb()) for name, path in self._files.items())


def _find_twins(ours: Route, judged: Sequence[str], theirs: Route) -> tuple[dict[str, str], str]:
    if ours.track and theirs.track and ours.track.geographic == theirs.track.geographic:
        names, known = list(theirs.stamps), np.flatnonzero(np.isfinite(theirs.places[:, 0]))
        tree, twins = KDTree(theirs.places[known]), {}
        for name in (name for name in judged if np.isfinite(ours.places[ours.number[name], 0])):
            place, heading = ours.places[ours.number[name]], ours.headings[ours.number[name]]
            near = known[tree.query_ball_point(place, MAX_DISTANCE_M)]
            near = near[~(theirs.headings[near] @ heading < np.cos(np.radians(MAX_HEADING_DEGREES)))]
            if len(near):
                twins[name] = names[near[np.linalg.norm(theirs.places[near] - place, axis=1).argmin()]]
        return twins, "position"
    # Frames of a bag or a video are named by number, which says nothing unless there are as many of each.
    if all(isinstance(route.recording, Stills) for route in (ours, theirs)):
        named = match_names(ours.stamps, theirs.stamps)
        if named:
            return {name: named[name] for name in judged if name in named}, "name"
    if len(ours.stamps) == len(theirs.stamps):
        others = list(theirs.stamps)
        return {name: others[ours.number[name]] for name in judged}, "order"
    return {}, "nothing"


def is_aligned(rgb: Array, twin: Array) -> bool:
    """Whether the edges of two frames lie on one another, whatever their light."""
    if rgb.shape != twin.shape:
        return False
    greys = [cv2.cvtColor(at_width(image, 512), cv2.COLOR_RGB2GRAY).astype(np.float32) for image in (rgb, twin)]
    height, width = (side // 2 for side in greys[0].shape)
    if min(height, width) < 16:
        return False
    # By quarters: a step along the road moves the edges outwards and leaves the whole frame's shift at 0.
    window, still = cv2.createHanningWindow((width, height), cv2.CV_32F), []
    for top, left in product((0, height), (0, width)):
        ours, theirs = (grey[top : top + height, left : left + width].copy() for grey in greys)
        shift, response = cv2.phaseCorrelate(ours, theirs, window)
        if response > 0.2:
            still.append(np.hypot(shift[0], shift[1]) <= ALIGNED_PIXELS)
    return len(still) >= 2 and all(still)

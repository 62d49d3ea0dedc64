"""Each frame's reference frame, by position, name or order, corrected and checked against the pictures."""

import copy
import dataclasses
from typing import NamedTuple

import numpy as np

from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.recordings.matching import likeness
from weather_i2i_ros.recordings.matching.offsets import MAX_BIAS_M, MAX_LAG_S, find_offsets, tolerance_m
from weather_i2i_ros.recordings.route import MAX_DISTANCE_M, Matches, Route, find_matches

_TOO_FEW = "too few frames show enough to check the pairs by their pictures"
_POSITION_HINT = (
    f"No steady error of up to {MAX_BIAS_M:g} m and {MAX_LAG_S:g} s explains it: "
    "see that positions and frames are stamped by one clock, and that the cameras face the same way"
)


class CheckedMatches(NamedTuple):
    matches: Matches
    points: Array | None
    """The frames' positions as the sunny drive would have recorded them, so that all drives compare."""
    notes: list[str]
    objection: str | None = None
    """Why the matches cannot be used, and what to do about it."""


def match_and_check(
    drive: Route, sunny: Route, max_distance_m: float = MAX_DISTANCE_M, check: bool = True
) -> CheckedMatches:
    matches = find_matches(drive, sunny, max_distance_m)
    by_position = matches.matched_by == "position"
    if not check or matches.matched_by == "nothing":
        return CheckedMatches(matches, drive.places.points if by_position and drive.places else None, [])
    if by_position:
        return _by_position(drive, sunny, matches, max_distance_m)
    samples = likeness.compare_by_order(drive, sunny, matches.numbers)
    paired = [sample.candidates == matches.numbers[sample.frame] for sample in samples]
    hint = f"They were matched by {matches.matched_by}: give each a poses.csv, or make them start and keep in step"
    return _judged(CheckedMatches(matches, None, []), samples, paired, hint)


def _by_position(drive: Route, sunny: Route, matches: Matches, max_distance_m: float) -> CheckedMatches:
    assert drive.places and sunny.places
    ours, theirs, notes = drive.places, sunny.places, []
    recorded, samples = theirs.points, likeness.compare_by_position(drive, sunny)
    if offsets := find_offsets(samples, ours, theirs):
        ours, theirs = ours.later(offsets.adverse_lag_s), theirs.later(offsets.sunny_lag_s)
        ours = dataclasses.replace(ours, points=ours.points + offsets.bias)
        theirs = dataclasses.replace(theirs, points=np.where(np.isfinite(recorded), theirs.points, np.nan))
        drive, sunny = copy.copy(drive), copy.copy(sunny)
        drive.places, sunny.places = ours, theirs
        matches = find_matches(drive, sunny, max_distance_m)
        notes.append(f"its pictures show {offsets}; corrected")
    numbers, near_m = matches.numbers, 2 * tolerance_m(theirs)
    samples = [sample for sample in samples if numbers[sample.frame] >= 0]
    paired = [
        np.linalg.norm(theirs.points[sample.candidates] - theirs.points[numbers[sample.frame]], axis=1) <= near_m
        for sample in samples
    ]
    points = ours.points + (recorded - theirs.points)[numbers]
    return _judged(CheckedMatches(matches, points, notes), samples, paired, _POSITION_HINT)


def _judged(found: CheckedMatches, samples: list[likeness.Likeness], paired: list[Array], hint: str) -> CheckedMatches:
    if why := likeness.objection(samples, paired):
        return found._replace(objection=f"{why}. {hint}. If they are right and the weather hides it, pass --no-check")
    return found._replace(notes=[*found.notes, _TOO_FEW]) if len(samples) < likeness.MIN_SAMPLES else found

"""The offset between two drives' positions, found from their pictures.

A receiver is often metres off for a whole drive, and along a straight road no geometry shows it.
"""

import numpy as np
from scipy.spatial import KDTree

from offline_training.pairing.registration import correlation, edges
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.recordings.recording import evenly, reopened
from weather_i2i_ros.recordings.route import Route, same_way

SEARCH_M = 10.0
SAMPLES, CANDIDATES = 24, 48
MIN_SCORE, MIN_LEAD = 0.3, 0.08  # Of the best candidate, and over the usual one.
AGREE_M = 1.5
MIN_BIAS_M = 0.75


def find_bias(adverse: Route, sunny: Route) -> Array | None:
    """What to add to the adverse positions; None unless most sampled places clearly agree on it."""
    ours, theirs = adverse.places, sunny.places
    assert ours and theirs
    known, located = (np.flatnonzero(np.isfinite(places.points[:, 0])) for places in (theirs, ours))
    tree, candidates = KDTree(theirs.points[known]), {}
    located = located[np.isfinite(tree.query(ours.points[located], distance_upper_bound=SEARCH_M)[0])]
    for number in evenly(located.tolist(), SAMPLES):
        near = known[sorted(tree.query_ball_point(ours.points[number], SEARCH_M))]
        candidates[number] = evenly(near[same_way(ours.headings[number], theirs.headings[near])].tolist(), CANDIDATES)

    def pictures(route: Route, numbers: set[int]) -> dict[int, Array]:
        frames = reopened(route.recording).frames({route.names[number] for number in numbers})
        return {route.number[stamped.name]: edges(stamped.frame.to_rgb(), (128, 80)) for stamped in frames}

    seen, offsets = pictures(sunny, set().union(*candidates.values())), []
    for number, picture in pictures(adverse, set(candidates)).items():
        scores = {other: correlation(picture, seen[other]) for other in candidates[number] if other in seen}
        best = max(scores, key=scores.__getitem__, default=None)
        if best is not None and scores[best] > max(MIN_SCORE, np.median(list(scores.values())) + MIN_LEAD):
            offsets.append(theirs.points[best] - ours.points[number])
    if len(offsets) < max(5, len(candidates) / 3):
        return None
    agreeing = np.array(offsets)[np.linalg.norm(offsets - np.median(offsets, axis=0), axis=1) < AGREE_M]
    if len(agreeing) < 0.6 * len(offsets) or np.linalg.norm(agreeing.mean(axis=0)) < MIN_BIAS_M:
        return None
    return np.asarray(agreeing.mean(axis=0))

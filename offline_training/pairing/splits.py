"""Splitting pairs by place."""

import numpy as np
from scipy.spatial import KDTree

from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.recordings.route import thinned

SPLITS = "train", "val", "test"


def first_visits(points: Array, route: Array, within_m: float) -> Array:
    """For each point, how early the route first comes near it. Every lap of a loop then has one order."""
    route = route[np.isfinite(route[:, 0])]
    marks = route[thinned(route, within_m / 8)]
    return np.array([min(near, default=0) for near in KDTree(marks).query_ball_point(points, within_m)])


def split_by_place(order: Array, places: list[Array], shares: tuple[float, ...], gap: float) -> Array:
    """Each pair's split, or "" where it lies within `gap` of a later one.

    `order` runs along the route. `places` are the pairs' (N, D) positions, in each of the two drives.
    """
    bounds = np.round(np.cumsum(shares)[:2] / sum(shares) * len(order)).astype(int)
    numbers = np.searchsorted(np.r_[np.sort(order), np.inf][bounds], order, side="right")
    for later in (2, 1):
        tree = KDTree(np.vstack([points[numbers == later] for points in places]))
        close = np.any(
            [np.isfinite(tree.query(points, distance_upper_bound=gap + 1e-6)[0]) for points in places], axis=0
        )
        numbers[close & (numbers < later)] = -1
    return np.array([*SPLITS, ""])[numbers]

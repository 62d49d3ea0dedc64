"""Where a vehicle was, from positions that cannot all be trusted."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from weather_i2i_ros.images.frame import Array

MAX_GAP_S = 2.5  # No position is made up across a longer silence, such as a tunnel.
MAX_DEVIATION_M = 10.0
HEADING_BASE_M = 4.0
MAX_SPEED_M_S = 90.0
JUMP_M = 4.0  # A step this far from what the steps around it predict, beyond what braking explains.
MAX_ACCELERATION_M_S2 = 4.0
EXCURSION_S = 5.0  # A shorter segment that begins or ends with a jump is the receiver's mistake.


@dataclass(frozen=True)
class Places:
    """Where each frame of a recording was taken: (N, 3) points and headings, NaN where unknown."""

    points: Array
    headings: Array
    geographic: bool
    rejected: Counter[str]
    track: "Track"
    times: Array
    """The frames', on the track's clock."""

    def later(self, seconds: float) -> "Places":
        """Where the frames were taken if the track's clock is this far ahead of theirs."""
        return self.track.places(self.times + seconds)


@dataclass(frozen=True)
class Track:
    source: str
    geographic: bool
    """Points are Earth-centred metres on the ellipsoid, comparable between drives; else odometry's x, y and 0."""
    times: Array
    points: Array
    joined: Array
    """Whether the vehicle can be followed from each point to the next."""
    rejected: Counter[str]

    def places(self, times: Array) -> Places:
        return Places(self.at(times), self.heading_at(times), self.geographic, self.rejected, self, times)

    def at(self, times: Array) -> Array:
        """(N, 3) interpolated positions, NaN where unknown."""
        if len(self.times) < 2:
            return np.full((len(times), 3), np.nan)
        points = np.stack([np.interp(times, self.times, axis, np.nan, np.nan) for axis in self.points.T], 1)
        step = (np.searchsorted(self.times, times, side="right") - 1).clip(0, len(self.joined) - 1)
        exact = (times == self.times[step]) | (times == self.times[step + 1])
        points[~(self.joined[step] | exact)] = np.nan
        return points

    def heading_at(self, times: Array) -> Array:
        """(N, 3) unit vectors along the route, taken over a few metres of it so that a stop has one too."""
        marks, points = [0], self.points.tolist()
        for index in range(1, len(points)):
            if math.dist(points[index], points[marks[-1]]) >= HEADING_BASE_M:
                marks.append(index)
        if len(marks) < 2:
            return np.full((len(times), 3), np.nan)
        legs = np.diff(self.points[marks], axis=0)
        # A leg across a tunnel or a jump says nothing; the frames before it keep the leg before.
        broken = np.diff(np.r_[0, np.cumsum(~self.joined)][marks]) > 0
        legs = legs[np.maximum.accumulate(np.where(broken, 0, np.arange(len(legs))))]
        leg = legs[(np.searchsorted(self.times[marks], times, side="right") - 1).clip(0, len(legs) - 1)]
        return np.asarray(leg / np.linalg.norm(leg, axis=1, keepdims=True))

    @property
    def length_m(self) -> float:
        return float(np.linalg.norm(np.diff(self.points, axis=0), axis=1)[self.joined].sum())


def earth_centred(degrees: Array) -> Array:
    """(N, 2) latitudes and longitudes on WGS 84. Height is left out: it is a receiver's worst figure."""
    latitude, longitude = np.radians(degrees).T
    squared_eccentricity = 6.69437999014e-3
    radius = 6_378_137.0 / np.sqrt(1 - squared_eccentricity * np.sin(latitude) ** 2)
    ring = radius * np.cos(latitude)
    up = radius * (1 - squared_eccentricity) * np.sin(latitude)
    return np.stack([ring * np.cos(longitude), ring * np.sin(longitude), up], 1)


def make_track(
    source: str,
    times: Array,
    coordinates: Array,
    geographic: bool,
    no_fix: Array | None = None,
    deviation_m: Array | None = None,
) -> Track:
    """`coordinates` is (N, 2): latitude and longitude, or x and y. Positions are judged by themselves,
    since drivers report good ones with a bad status, and nonsense with a good one.
    """
    rejected: Counter[str] = Counter()
    kept = np.argsort(times, kind="stable")

    def reject(reason: str, bad: Any) -> None:
        nonlocal kept
        if bad.any():
            rejected[reason] += int(bad.sum())
            kept = kept[~bad]

    reject("not a number", ~np.isfinite(coordinates[kept]).all(1) | ~np.isfinite(times[kept]))
    reject("out of range", (np.abs(coordinates[kept]) > ((90, 180) if geographic else 1e8)).any(1))
    if geographic:
        reject("at (0, 0)", (np.abs(coordinates[kept]) < 1e-4).all(1))
    if no_fix is not None:
        repeated = np.r_[False, (np.diff(coordinates[kept], axis=0) == 0).all(1)][: len(kept)]
        reject("frozen without a fix", no_fix[kept] & repeated)
    if deviation_m is not None:
        reject(f"uncertain by over {MAX_DEVIATION_M:.0f} m", deviation_m[kept] > MAX_DEVIATION_M)
    reject("a repeated time", np.diff(times[kept], prepend=-np.inf) == 0)

    def points() -> Array:
        return earth_centred(coordinates[kept]) if geographic else np.pad(coordinates[kept], ((0, 0), (0, 1)))

    reject("a jump", _excursions(times[kept], points()))
    joined = (np.diff(times[kept]) <= MAX_GAP_S) & ~_jumps(times[kept], points())
    return Track(source, geographic, times[kept], points(), joined, rejected)


def _jumps(times: Array, points: Array) -> Array:
    if len(times) < 2:
        return np.zeros(0, bool)
    gaps, steps = np.diff(times), np.diff(points, axis=0)
    velocities = np.pad(steps / gaps[:, None], ((3, 3), (0, 0)), "symmetric")
    usual = np.median(sliding_window_view(velocities, 7, axis=0), axis=2)
    residual = np.linalg.norm(steps - usual * gaps[:, None], axis=1)
    too_fast = np.linalg.norm(steps, axis=1) > JUMP_M + MAX_SPEED_M_S * gaps
    return too_fast | (residual > JUMP_M + MAX_ACCELERATION_M_S2 * gaps**2)


def _excursions(times: Array, points: Array) -> Array:
    starts = np.r_[0, np.flatnonzero(_jumps(times, points)) + 1]
    if len(starts) == 1:
        return np.zeros(len(times), bool)
    ends = np.r_[starts[1:], len(times)]
    lasted = times[ends - 1] - times[starts]
    around = np.maximum(np.r_[0, lasted[:-1]], np.r_[lasted[1:], 0])
    inner = np.r_[False, np.ones(len(starts) - 2, bool), False]
    # At either end there is no way back to compare with, so only a far shorter segment is blamed.
    return np.repeat((lasted < EXCURSION_S) & (lasted <= around * np.where(inner, 1, 0.25)), ends - starts)

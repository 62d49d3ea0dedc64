"""Lining up two pictures of one place by their edges."""

from contextlib import suppress
from typing import NamedTuple

import cv2
import numpy as np

from weather_i2i_ros.images.edges import COARSE, edges
from weather_i2i_ros.images.frame import Array

IDENTITY = np.eye(2, 3)
FINE = 256, 160
ZOOMS = 0.75, 0.83, 0.91, 1.0, 1.1, 1.21, 1.33
MIN_SCORE = 0.2  # Below this, the best of so many tries is luck.


class Registration(NamedTuple):
    warp: Array
    """2×3, from a point in the adverse frame to that point in the sunny one, both from 0 to 1."""
    before: float
    """Correlation of the two frames' edges, from −1 to 1."""
    after: float


def correlation(a: Array, b: Array) -> float:
    a, b = a - a.mean(), b - b.mean()
    return float((a * b).sum() / (np.sqrt((a * a).sum() * (b * b).sum()) + 1e-6))


def in_pixels(warp: Array, size: tuple[int, ...]) -> Array:
    to_unit = np.array([[1 / size[0], 0, 0.5 / size[0]], [0, 1 / size[1], 0.5 / size[1]], [0, 0, 1]])
    return np.asarray((np.linalg.inv(to_unit) @ np.vstack([warp, [0, 0, 1]]) @ to_unit)[:2])


def _in_units(matrix: Array, size: tuple[int, int]) -> Array:
    scale = np.array(size, float)
    linear = matrix[:, :2] * scale / scale[:, None]
    return np.asarray(np.c_[linear, (matrix[:, 2] + 0.5) / scale - linear @ (0.5 / scale)])


def warped(sunny: Array, warp: Array, border: int = cv2.BORDER_CONSTANT) -> Array:
    size = sunny.shape[1::-1]
    return cv2.warpAffine(
        sunny, in_pixels(warp, size), size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=border
    )


def register(adverse: Array, sunny: Array, search: bool = True) -> Registration:
    """The best of a search over zoom and shift, refined to an affine map; or the identity if none is better."""
    ours, theirs = edges(adverse, COARSE), edges(sunny, COARSE)
    before = correlation(ours, theirs)
    if not search:
        return Registration(IDENTITY, before, before)
    margin_x, margin_y = COARSE[0] // 4, COARSE[1] // 5
    found = []
    for zoom in ZOOMS:
        centred = np.array([[zoom, 0, (1 - zoom) / 2], [0, zoom, (1 - zoom) / 2]])
        padded = cv2.copyMakeBorder(
            warped(theirs, centred), margin_y, margin_y, margin_x, margin_x, cv2.BORDER_CONSTANT
        )
        x, y = cv2.minMaxLoc(cv2.matchTemplate(padded, ours, cv2.TM_CCORR))[3]
        centred[:, 2] += zoom * np.array([x - margin_x, y - margin_y]) / COARSE
        found.append((correlation(ours, warped(theirs, centred)), centred))
    after, warp = max(found, key=lambda candidate: candidate[0])
    with suppress(cv2.error):  # It does not always converge.
        start, stop = (
            in_pixels(warp, FINE).astype(np.float32),
            (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-3),
        )
        matrix = cv2.findTransformECC(edges(adverse, FINE), edges(sunny, FINE), start, cv2.MOTION_AFFINE, stop)[1]
        refined = _in_units(matrix, FINE)
        if (score := correlation(ours, warped(theirs, refined))) > after:
            after, warp = score, refined
    return (
        Registration(warp, before, after) if after > max(before, MIN_SCORE) else Registration(IDENTITY, before, before)
    )

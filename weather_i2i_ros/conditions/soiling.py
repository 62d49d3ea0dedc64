"""Soiling stays put while the scene moves."""

from collections import deque

import cv2
import numpy as np

from weather_i2i_ros.images.frame import Array

VIEWS = 3
MOVED_LEVELS, MOVED_SHARE = 5, 0.15  # The scene has moved once this share of the picture differs by so much.
STANDING_FACTOR = 3.0


class Soiling:
    """A cell is soiled if it looks so in most of the last few different views."""

    def __init__(self) -> None:
        self._views: deque[Array] = deque(maxlen=VIEWS)
        self._picture: Array | None = None
        self.cells: Array = np.zeros(1, np.float32)
        """The share of each that is soiled."""
        self.hidden = 0.0
        self.in_doubt = False
        """Whether the last view alone would give the other answer."""

    def update(self, cells: Array, picture: Array, soiled_share: float) -> None:
        """`cells` is the network's map of the scene, and `picture` a coarse copy of the frame."""
        moved = self._picture is None or np.mean(cv2.absdiff(picture, self._picture) > MOVED_LEVELS) >= MOVED_SHARE
        self.in_doubt = False
        # Looking again at a scene that stands is no new evidence, so it takes a splash to count.
        if moved or not self.hidden <= cells.mean() < STANDING_FACTOR * soiled_share:
            self._views.append(cells)
            self._picture = picture
            self.cells = np.sort(self._views, axis=0)[(len(self._views) - 1) // 2]
            self.hidden = float(self.cells.mean())
            self.in_doubt = (float(cells.mean()) > soiled_share) != (self.hidden > soiled_share)

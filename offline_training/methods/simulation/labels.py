"""Vehicles, people and traffic lights in clear photographs, model-labelled once and cached."""

import functools
import hashlib

import numpy as np

from offline_training.methods.detection import SCORE, as_rows
from weather_i2i_ros.atomic import staged
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.inference.engine_cache import cache_folder
from weather_i2i_ros.perception.boxes import PERSON, TRAFFIC_LIGHT, VEHICLE
from weather_i2i_ros.perception.load import Detector, load_detector

CLASSES = VEHICLE, PERSON, TRAFFIC_LIGHT
MIN_SCORE = 0.2
NO_LABELS = np.zeros((0, 6), np.float32)


def model_labels(detector: Detector, rgb: Array) -> Array:
    """As `as_rows` gives them for `CLASSES`, but with corners as shares of the frame."""
    rows = as_rows(detector(rgb), CLASSES)
    rows[:, :4] /= np.tile(rgb.shape[1::-1], 2)
    return np.asarray(rows[rows[:, SCORE] >= MIN_SCORE])


class Labeller:
    """`model_labels`, cached by the detector's name, the classes and the pixels."""

    def __init__(self, detector: str) -> None:
        self._name = detector

    def __call__(self, rgb: Array) -> Array:
        key = hashlib.sha256(repr((self._name, CLASSES)).encode() + rgb.tobytes()).hexdigest()[:32]
        saved = cache_folder() / "labels" / f"{key}.npy"
        if not saved.exists():
            with staged(saved) as draft:
                np.save(draft, model_labels(self._detector, rgb))
        return np.asarray(np.load(saved))

    @functools.cached_property
    def _detector(self) -> Detector:
        return load_detector(self._name)

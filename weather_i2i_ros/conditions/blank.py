"""A picture with nothing in it."""

import cv2
import numpy as np

from weather_i2i_ros.images.frame import Array

BLACK, BURNT_OUT, COVERED = "black", "burnt out", "covered"
SHAPE = 48, 80  # So coarse that a sensor's noise has nearly averaged out.
BLACK_LEVEL, WHITE_LEVEL = 24, 245
BURNT_OUT_SHARE = 0.95
MIN_DETAIL, MIN_DARK_DETAIL = 4.0, 2.0  # Levels by which a feature stands out from its surroundings.
FLAT_LEVELS, FLAT_SHARE = 3.0, 0.93  # A lit picture with so much of it at one level is a cover with chinks in it.
NOISE_PEAK = 6.0  # A feature must also be this many times the median detail.
MAX_NOISE = 1.5  # More than this all over is the scene's texture.
MIN_FEATURES = 3  # Fewer may be hot pixels.


def why_blank(coarse: Array, scene: Array) -> str:
    """Empty if it shows anything, be it one distant lamp. It takes RGB and a boolean mask, both of `SHAPE`."""
    grey = cv2.transform(coarse.astype(np.float32), np.full((1, 3), 1 / 3))
    levels = grey[scene]
    if np.mean(levels >= WHITE_LEVEL) >= BURNT_OUT_SHARE:
        return BURNT_OUT
    around = cv2.blur(grey, (3, 3))
    detail = np.abs(grey - around)[1:-1, 1:-1][scene[1:-1, 1:-1]]  # At the rim, a gradient would count as detail.
    noise = float(np.median(detail)) if detail.size else 0.0
    red, green, blue = cv2.mean(coarse, scene.view(np.uint8))[:3]
    dark = max(red, green, blue) < BLACK_LEVEL
    features = np.count_nonzero(detail > max(MIN_DARK_DETAIL if dark else MIN_DETAIL, NOISE_PEAK * noise))
    flat = not dark and np.mean(np.abs(levels - np.median(levels)) <= FLAT_LEVELS) >= FLAT_SHARE
    if (noise > MAX_NOISE or features >= MIN_FEATURES) and not flat:
        return ""
    if red + 15 < green < blue - 10 and green > 100:  # A clear sky is as featureless as a cover.
        return ""
    return BLACK if dark else COVERED

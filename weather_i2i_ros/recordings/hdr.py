"""HLG and PQ frames (ITU-R BT.2100) as the ordinary 8-bit frames that models and detectors expect."""

from functools import cache

import cv2
import numpy as np

from weather_i2i_ros.images.frame import Array

TRANSFERS = {16: "PQ", 18: "HLG"}  # By their numbers in H.273.
_WHITE_NITS, _HLG_PEAK_NITS, _HLG_GAMMA = 203.0, 1000.0, 1.2
_KNEE = 0.5  # Of diffuse white. Light above it is compressed, so that lamps and sky keep some detail.
_DISPLAY_GAMMA = 2.4
_BT2020_LUMA = np.array([[0.2627, 0.6780, 0.0593]])
_BT2020_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])


@cache
def _light(transfer: str) -> Array:
    """For each 16-bit signal: PQ's nits, or HLG's scene light from 0 to 1."""
    signal = np.linspace(0, 1, 1 << 16, dtype=np.float32)
    if transfer == "HLG":
        return np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    root = signal ** (1 / 78.84375)
    nits: Array = 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    return nits


def tone_map(rgb16: Array, transfer: str) -> Array:
    """H×W×3 uint16 with BT.2020 primaries in, uint8 with BT.709's out."""
    nits = _light(transfer)[rgb16]
    if transfer == "HLG":
        nits *= _HLG_PEAK_NITS * cv2.transform(nits, _BT2020_LUMA)[..., None] ** (_HLG_GAMMA - 1)
    light = np.maximum(cv2.transform(nits, _BT2020_TO_BT709 / _WHITE_NITS), 0)
    excess = np.maximum(light - _KNEE, 0)
    light += excess / (1 + excess / (1 - _KNEE)) - excess
    return cv2.convertScaleAbs(light ** (1 / _DISPLAY_GAMMA), alpha=255)

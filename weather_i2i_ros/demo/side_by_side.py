"""The demo's pictures: the camera's frame beside the node's."""

import cv2
import numpy as np

from weather_i2i_ros.images.frame import Array, Frame

PANEL = 360, 640
_BAR = 32


def panel(frame: Frame) -> Array:
    """The frame as BGR, fitted inside a panel."""
    scale = min(PANEL[0] / frame.shape[0], PANEL[1] / frame.shape[1])
    height, width = (max(1, round(side * scale)) for side in frame.shape)
    canvas = np.zeros((*PANEL, 3), np.uint8)
    top, left = (PANEL[0] - height) // 2, (PANEL[1] - width) // 2
    small = Frame(cv2.resize(frame.pixels, (width, height)), frame.bgr)
    canvas[top : top + height, left : left + width] = small.to_bgr()
    return canvas


def captioned(picture: Array, caption: str) -> Array:
    bar = np.full((_BAR, picture.shape[1], 3), 24, np.uint8)
    cv2.putText(bar, caption, (10, 22), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (235, 235, 235), 1, cv2.LINE_AA)
    return np.vstack([bar, picture])


def row(panels: list[tuple[Array, str]]) -> Frame:
    return Frame(np.hstack([captioned(*pair) for pair in panels]), bgr=True)

"""The demo's pictures: the camera's frame beside the node's."""

import cv2
import numpy as np

from weather_i2i_ros.images.frame import Array, Frame

PANEL = 360, 640
_BAR = 32
ROW_HEIGHT = _BAR + PANEL[0]


def fitted(frame: Frame) -> Frame:
    scale = min(PANEL[0] / frame.shape[0], PANEL[1] / frame.shape[1])
    height, width = (max(1, round(side * scale)) for side in frame.shape)
    return Frame(cv2.resize(frame.pixels, (width, height)), frame.bgr)


def panel(frame: Frame) -> Array:
    """The frame as BGR, in the middle of a panel."""
    small, canvas = fitted(frame), np.zeros((*PANEL, 3), np.uint8)
    top, left = ((whole - part) // 2 for whole, part in zip(PANEL, small.shape, strict=True))
    canvas[top : top + small.shape[0], left : left + small.shape[1]] = small.to_bgr()
    return canvas


def captioned(picture: Array, caption: str) -> Array:
    bar = np.full((_BAR, picture.shape[1], 3), 24, np.uint8)
    cv2.putText(bar, caption, (10, 22), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (235, 235, 235), 1, cv2.LINE_AA)
    return np.vstack([bar, picture])


def grid(panels: list[tuple[Array, str]], columns: int = 2) -> Frame:
    tiles = [captioned(*pair) for pair in panels]
    return Frame(np.vstack([np.hstack(tiles[n : n + columns]) for n in range(0, len(tiles), columns)]), bgr=True)

"""Draws the manual's pictures, on the demo's rendered drive."""

from pathlib import Path

import cv2

from weather_i2i_ros import Occlusion, Translator
from weather_i2i_ros.demo.drive import Drive
from weather_i2i_ros.demo.side_by_side import grid, panel
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.occlusions import KINDS


def save(name: str, pictures: list, columns: int) -> None:
    sheet = grid([(panel(Frame(rgb, bgr=False)), caption) for rgb, caption in pictures], columns).pixels
    cv2.imwrite(str(Path(__file__).with_name(name)), sheet, [cv2.IMWRITE_JPEG_QUALITY, 78])


drive, translate = Drive((720, 1280)), Translator()
frames = drive.frame(4.5, fog=1).pixels, drive.frame(7, dusk=1).pixels
save("translation.jpg", [pair for rgb in frames for pair in ((rgb, "camera"), (translate(rgb), "sunny"))], 2)

view, gallery = drive.view(2), []
for kind in KINDS:
    for severity in (2, 4):
        rgb, mask = Occlusion(kind, severity, seed=1).with_mask(view.rgb, 0, depth=view.depth)
        gallery.append((rgb, f"{kind}, severity {severity}"))
    gallery.append((cv2.cvtColor(mask, cv2.COLOR_GRAY2RGB), "its mask"))
save("occlusions.jpg", gallery, 3)

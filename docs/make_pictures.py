"""Draws the manual's pictures, on the demo's rendered drive. guided.jpg is cut from the guided benchmark's."""

from pathlib import Path

import cv2
import numpy as np

from weather_i2i_ros import Occlusion, Stack, Translator
from weather_i2i_ros.demo.drive import Drive
from weather_i2i_ros.demo.side_by_side import grid, panel
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.occlusions import KINDS

SODIUM = 200, 130, 40
LAMPS = (330, 130, 9, SODIUM), (520, 255, 6, SODIUM), (590, 305, 4, SODIUM), (900, 200, 7, (20, 190, 130))


def save(name: str, pictures: list, columns: int, scale: float = 1.0) -> None:
    sheet = grid([(panel(Frame(rgb, bgr=False)), caption) for rgb, caption in pictures], columns).pixels
    sheet = cv2.resize(sheet, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    cv2.imwrite(str(Path(__file__).with_name(name)), sheet, [cv2.IMWRITE_JPEG_QUALITY, 78])


drive, translate = Drive((720, 1280)), Translator()
frames = drive.frame(4.5, fog=1).pixels, drive.frame(7, dusk=1).pixels
save("translation.jpg", [pair for rgb in frames for pair in ((rgb, "camera"), (translate(rgb), "sunny"))], 2)

view = drive.view(2)
night = (view.rgb * np.where(view.depth < 200, 0.3, 0.06)[..., None]).astype(np.uint8)
for x, y, radius, colour in LAMPS:
    cv2.circle(night, (x, y), 2 * radius, colour, -1, cv2.LINE_AA)
    cv2.circle(night, (x, y), radius, (255, 255, 255), -1, cv2.LINE_AA)
occlusions = {kind: Occlusion(kind, seed=1) for kind in KINDS}
occlusions["raindrops, sigma 0.3"] = Occlusion("raindrops", seed=1, sigma=0.3)
occlusions["fog + raindrops"] = Stack(occlusions["fog"], occlusions["raindrops"])
gallery = [(view.rgb, "camera"), (night, "at night")]
for name, occlusion in occlusions.items():
    gallery += [(occlusion(rgb, 0, depth=view.depth), text) for rgb, text in ((view.rgb, name), (night, "at night"))]
save("occlusions.jpg", gallery, 4, scale=0.7)

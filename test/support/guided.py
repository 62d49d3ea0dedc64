"""A small task for guided generators: day, and dusk behind a dirty lens."""

import cv2

from weather_i2i_ros import Occlusion
from weather_i2i_ros.demo.drive import Drive

from support.pictures import save

TINY = (
    "width=64",
    "height=64",
    "steps=90",
    "batch_size=2",
    "validation_size=4",
    "must_improve=false",
    "learning_rate=0.001",
    "guided.grey_source=false",
    "guided.critic_channels=4",
    "guided.estimate_minutes=0.01",
)


def write_domains(folder, count=12):
    drive = Drive((72, 128))
    (folder / "target_masks").mkdir(parents=True)
    for number in range(count):
        save(folder / f"source/{number}.png", drive.frame(number).pixels)
        rgb, mask = Occlusion("dirt").with_mask(drive.frame(number + 0.5, dusk=1).pixels)
        save(folder / f"target/{number}.png", rgb)
        cv2.imwrite(str(folder / f"target_masks/{number}.png"), mask)
    return folder

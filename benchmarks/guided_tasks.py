"""The tasks of the guided benchmark: real frames, most with an occlusion of known parameters on the target's."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from weather_i2i_ros import Occlusion
from weather_i2i_ros.demo.drive import Drive
from weather_i2i_ros.images.compressed import encode_grey, encode_image
from weather_i2i_ros.images.frame import Frame, at_width
from weather_i2i_ros.recordings.image_files import ImageFiles

WIDTH = 512
DRAWS = 4  # Each target scene is saved under this many different occlusions.


class Task(NamedTuple):
    source: list[np.ndarray]
    target: list[np.ndarray]
    """Before the occlusion, unless that is real."""
    test: list[np.ndarray]
    """More of the source's frames."""
    reference: list[np.ndarray]
    """Target frames with no occlusion, for KID. They show none of the test's places."""
    depth: list[np.ndarray] | None = None
    """The source's, in metres."""
    real_occlusion: bool = False
    """Nothing is then rendered on the target, and the run estimates the parameters."""

    def write(self, data: Path, occlusion: Occlusion) -> None:
        for name in ("source", "target", "target_masks", *(["source_depth"] if self.depth else [])):
            (data / name).mkdir(parents=True)
        for number, rgb in enumerate(self.source):
            (data / f"source/{number}.jpg").write_bytes(encode_image(Frame(rgb, False), ".jpg"))
        for number, metres in enumerate(self.depth or ()):
            cv2.imwrite(str(data / f"source_depth/{number}.tiff"), metres.astype(np.float32))
        if self.real_occlusion:
            for number, rgb in enumerate(self.target):
                (data / f"target/{number}.jpg").write_bytes(encode_image(Frame(rgb, False), ".jpg"))
            return
        for number in range(DRAWS * len(self.target)):
            rgb, mask = occlusion.with_mask(self.target[number // DRAWS], seed=number)
            (data / f"target/{number}.jpg").write_bytes(encode_image(Frame(rgb, False), ".jpg"))
            (data / f"target_masks/{number}.png").write_bytes(encode_grey(mask))


def frames(folder: Path) -> list[np.ndarray]:
    return [at_width(stamped.frame.to_rgb(), WIDTH) for stamped in ImageFiles(folder).frames()]


def colour(data: Path) -> Task:
    """The source is made grey in training, so the test frames are their own truth."""
    scenes = frames(data / "bdd/day_train")
    return Task(scenes[::2], scenes[1::2], frames(data / "bdd/day_test"), scenes[1::2])


def dusk(data: Path) -> Task:
    """The second half of the dusk frames is kept for the segmenter's test."""
    dusks = frames(data / "camvid/dusk_test")
    seen = dusks[: len(dusks) // 2]
    return Task(frames(data / "camvid/day_train"), seen, frames(data / "camvid/day_test"), seen)


def drops(data: Path) -> Task:
    """The scenes are the same with and without drops, so the best generator changes next to nothing."""
    clean, wet = (frames(data / "pairs/raindrops" / name) for name in ("clean", "drops"))
    cut = len(clean) * 2 // 3
    return Task(clean[:cut], wet[:cut], clean[cut:], clean[:cut], real_occlusion=True)


def snow(data: Path) -> Task:
    leaves, snows = (frames(data / "pairs/stromovka" / name) for name in ("leaves", "snow"))
    cut = len(leaves) * 2 // 3
    return Task(leaves[:cut], snows[:cut], leaves[cut:], snows[:cut])


def rendered(data: Path) -> Task:
    drive, scenes = Drive((WIDTH * 9 // 16, WIDTH)), frames(data / "bdd/day_train")[1::2]
    views = [drive.view(number / 7) for number in range(140)]
    source, test = views[:100], views[100:]
    return Task([v.rgb for v in source], scenes, [v.rgb for v in test], scenes, [v.depth for v in source])


TASKS = {
    "colour": (colour, "dirt-small", {"density": 2.6, "alpha": 0.95}),
    "dusk": (dusk, "raindrops-small", {}),
    "drops": (drops, "raindrops-small", {}),
    "snow": (snow, "composite-small", {}),
    "rendered": (rendered, "fog-small", {}),
}
"""Each with its preset, and its occlusion's parameters."""

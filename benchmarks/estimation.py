"""How well `estimate` recovers parameters that were planted on other scenes."""

import argparse
import itertools
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import torch

from offline_training.engine.frames import Frames
from offline_training.estimation import adversarial
from offline_training.estimation.fit import FRAME_WIDTH, Search
from offline_training.estimation.regression import Regression
from offline_training.estimation.scenes import Scenes
from weather_i2i_ros import Occlusion
from weather_i2i_ros.images.compressed import encode_image
from weather_i2i_ros.images.frame import Array, Frame
from weather_i2i_ros.memory import keep_freed_frames
from weather_i2i_ros.recordings.image_files import ImageFiles

# The parameter, its planted values, and a start at an end of the range searched.
PLANTED = {
    "raindrops": ("sigma", (1.5, 2.5, 4.0, 6.0, 8.0), 15.0),
    "dirt": ("alpha", (0.35, 0.5, 0.65, 0.8, 0.95), 0.15),
    "fog": ("beta", (0.005, 0.01, 0.02, 0.04, 0.08), 0.2),
}
TRAINING_STEPS = {"raindrops": 500, "dirt": 600, "fog": 300}
SEARCH_STEPS = 60

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("photographs", type=Path, help="a folder of clear frames of different scenes")
parser.add_argument("--target", type=Path, help="plant on these frames, of another domain")
parser.add_argument("--grey", action="store_true", help="turn the clear side grey")
parser.add_argument("--adversarial", action="store_true", help="the paper's estimator, with the other parameters known")
parser.add_argument("--kinds", nargs="+", default=list(PLANTED))
parser.add_argument("--frames", type=int, default=50, help="on each side")
parser.add_argument("--seeds", type=int, nargs="+", default=[0], help="they deal the scenes, plant and train")
parser.add_argument("--longer", type=float, default=1.0, metavar="TIMES", help="train and search this much longer")
arguments = parser.parse_args()
keep_freed_frames()


def half(folder: Path, which: int, seed: int) -> list[Array]:
    """The two halves of a folder share no scene."""
    stills = ImageFiles(folder)
    names = np.random.default_rng(seed).permutation(stills.names).tolist()[which::2]
    return [stills.read(name).to_rgb() for name in names[: arguments.frames]]


def as_read(frames: list[Array]) -> Frames:
    """As `estimate` reads them from JPEG files."""
    with tempfile.TemporaryDirectory() as folder:
        for number, rgb in enumerate(frames):
            Path(folder, f"{number}.jpg").write_bytes(encode_image(Frame(rgb, False), ".jpg"))
        return Frames(Path(folder), FRAME_WIDTH)


for seed, kind in itertools.product(arguments.seeds, arguments.kinds):
    key, values, start = PLANTED[kind]
    sources, targets = half(arguments.photographs, 0, seed), half(arguments.target or arguments.photographs, 1, seed)
    if arguments.grey:
        sources = [cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB) for rgb in sources]
    clear, search = as_read(sources), Search(kind, {key: start}, [key] if arguments.adversarial else [])
    # Training takes only the light from the occluded frames, so one network serves all values, and sees none of them.
    scenes = Scenes(clear, as_read([*map(Occlusion(kind, seed=seed), targets)]).rgb)
    began, errors = time.process_time(), []
    regression = Regression(search, scenes, paper=arguments.adversarial, seed=seed)
    regression.train(None, torch.device("cpu"), round(arguments.longer * TRAINING_STEPS[kind]))
    print(f"{kind}, seed {seed}: trained in {time.process_time() - began:.0f} s of CPU", flush=True)
    for index, value in enumerate(values):
        occluded = as_read([*map(Occlusion(kind, seed=100 * (seed + 1) + index, **{key: value}), targets)]).rgb
        began, scenes = time.process_time(), Scenes(clear, occluded)
        if arguments.adversarial:
            progress = np.linspace(0, 1, round(arguments.longer * SEARCH_STEPS)).tolist()
            found = adversarial.fit(search, regression, scenes, occluded, progress).values(search)
        else:
            found = regression.fit(scenes, occluded, deadline=0).values(search)  # The fewest rounds.
        errors.append(100 * abs(found[key] / value - 1))
        seconds, relit = time.process_time() - began, ", relit" if scenes.darker else ""
        print(f"  {key} {value}: off by {errors[-1]:.1f}% in {seconds:.0f} s{relit}; {found}", flush=True)
    print(f"{kind}, seed {seed}: {key} is off by {np.mean(errors):.1f}% on average", flush=True)

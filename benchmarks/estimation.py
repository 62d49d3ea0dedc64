"""How well `estimate` recovers parameters that were planted on other scenes."""

import argparse
import itertools
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from offline_training.engine.frames import Frames
from offline_training.estimate import estimate
from offline_training.estimation import regression
from offline_training.estimation.fit import FRAME_WIDTH, Search
from weather_i2i_ros import Occlusion
from weather_i2i_ros.images.compressed import encode_image
from weather_i2i_ros.memory import keep_freed_frames
from weather_i2i_ros.recordings.image_files import ImageFiles

# The parameter, its planted values, and a start that is far from them.
PLANTED = {
    "raindrops": ("sigma", (1.5, 2.5, 4.0, 6.0, 8.0), 15.0),
    "dirt": ("alpha", (0.35, 0.5, 0.65, 0.8, 0.95), 0.15),
    "fog": ("beta", (0.005, 0.01, 0.02, 0.04, 0.08), 0.2),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("photographs", type=Path, help="a folder of clear frames of different scenes")
parser.add_argument("--kinds", nargs="+", default=list(PLANTED))
parser.add_argument("--frames", type=int, default=50, help="on each side")
parser.add_argument("--severities", type=float, nargs="+", default=[3], help="they set the other parameters")
parser.add_argument("--minutes", type=float, default=4.0)
parser.add_argument("--adversarial", type=int, nargs="+", metavar="I", help="the paper's estimator, on these values")
arguments = parser.parse_args()
keep_freed_frames()
stills = ImageFiles(arguments.photographs)
scenes, others = (stills.names[start::2][: arguments.frames] for start in (0, 1))


def write(folder: Path, names: list[str], occlusion: Occlusion) -> Path:
    folder.mkdir()
    for name in names:
        (folder / f"{Path(name).stem}.jpg").write_bytes(
            encode_image(occlusion.process(stills.read(name), None, name).frame, ".jpg")
        )
    return folder


for kind in arguments.kinds:
    key, values, start = PLANTED[kind]
    search, errors = Search(kind, {key: start}), []
    with tempfile.TemporaryDirectory() as name:
        clear = write(Path(name, "clear"), scenes, Occlusion(kind, severity=0))
        if not arguments.adversarial:  # What the regressor learns does not depend on the occluded frames.
            began = time.monotonic()
            regressor = regression.Regression(search, Frames(clear, FRAME_WIDTH))
            regressor.train(regression.TRAINING_SHARE * arguments.minutes, torch.device("cpu"))
            learning = time.monotonic() - began
        for severity, index in itertools.product(arguments.severities, arguments.adversarial or range(len(values))):
            occluded = write(
                Path(name, f"{severity}_{index}"),
                others,
                Occlusion(kind, severity, seed=100 + index, **{key: values[index]}),
            )
            began = time.monotonic()
            if arguments.adversarial:
                fit = estimate(clear, occluded, Path(name, "fit.yaml"), search, paper=True, minutes=arguments.minutes)
            else:
                began -= learning
                fit = regressor.fit(Frames(occluded, FRAME_WIDTH).rgb, began + 60 * arguments.minutes)
            found = fit.values(search)
            errors.append(100 * abs(found[key] / values[index] - 1))
            print(
                f"{key} {values[index]}: off by {errors[-1]:.1f}% in {time.monotonic() - began:.0f} s; {found}",
                flush=True,
            )
    for severity, row in zip(arguments.severities, np.reshape(errors, (len(arguments.severities), -1)), strict=True):
        print(f"{kind} at severity {severity:g}: {key} is off by {row.mean():.1f}% on average", flush=True)

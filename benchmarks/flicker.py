"""Flicker of each method on a clear clip put under fog."""

import argparse
import tempfile
from pathlib import Path

from weather_i2i_ros import Occlusion, Translator
from weather_i2i_ros.evaluation.options import Options
from weather_i2i_ros.evaluation.run import evaluate
from weather_i2i_ros.images.compressed import encode_image
from weather_i2i_ros.recordings.image_files import ImageFiles

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("clip", type=Path, help="a folder of consecutive frames at 10 Hz")
parser.add_argument("--model", default="")
arguments = parser.parse_args()
for severity in (2, 3, 4):
    with tempfile.TemporaryDirectory() as folder:
        fog = Occlusion("fog", severity)
        for number, stamped in enumerate(ImageFiles(arguments.clip, sequence=True).frames()):
            Path(folder, f"{number}.bmp").write_bytes(
                encode_image(fog.process(stamped.frame, stamped.stamp, "").frame, ".bmp")
            )
        report = evaluate(ImageFiles(Path(folder), sequence=True), Translator(arguments.model), Options(detector=None))
    scores = (f"{method} {result['score']:.2f}" for method, result in report["tasks"]["flicker"]["methods"].items())
    print(f"severity {severity}, flicker in levels: {', '.join(scores)}")

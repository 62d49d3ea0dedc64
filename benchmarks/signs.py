"""How much contrast lit signs keep, when they are drawn anywhere in the upper half of real dusk frames."""

import argparse
from pathlib import Path

import numpy as np

from weather_i2i_ros import Translator
from weather_i2i_ros.recordings.image_files import ImageFiles

SIGNS, ENOUGH = 256, 0.6


def contrast_kept(translator: Translator, rgb: np.ndarray, rng: np.random.Generator) -> float:
    """Of one grey or white sign, whose letters are upright strokes of 1 to 4 pixels."""
    height, width, stroke = rng.integers(18, 45), rng.integers(40, 100), rng.integers(1, 5)
    top, left = rng.integers(len(rgb) // 2 - height), rng.integers(rgb.shape[1] - width)
    face, letters = rng.permutation([rng.integers(100, 170), rng.integers(215, 250)])
    rgb = rgb.copy()
    rgb[top : top + height, left : left + width] = face
    line = np.s_[top + height // 3 : top + 2 * height // 3, left + 6 : left + width - 6]
    lettered = np.arange(width - 12) // stroke % 3 == 0
    rgb[line][:, lettered] = letters
    result = translator(rgb)[line]
    return (result[:, lettered].mean() - result[:, ~lettered].mean()) / (letters - face)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dusk", type=Path, help="a folder of frames")
    parser.add_argument("--model", default="")
    arguments = parser.parse_args()
    frames = [stamped.frame.to_rgb() for stamped in ImageFiles(arguments.dusk).frames()]
    model, draws = Translator(arguments.model, backend="cpu"), np.random.default_rng(0)
    kept = np.array([contrast_kept(model, frames[number % len(frames)], draws) for number in range(SIGNS)])
    print(f"{(kept < ENOUGH).sum()} of {SIGNS} keep under {ENOUGH:.0%} of their contrast; the worst {kept.min():.0%}")

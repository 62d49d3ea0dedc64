"""How far apart a stereo pair's two results are at the same point, in levels, as a frame's mean.

It is the difference between the two corrections, so what the cameras already differ by does not count.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
from skimage.data import stereo_motorcycle

from weather_i2i_ros import Group, Translator


def middlebury():
    """A real pair with measured disparity, dimmed or veiled by its depth, through the point where the gate opens."""
    left, right, disparity = stereo_motorcycle()
    rows, columns = np.indices(disparity.shape, np.float32)
    known = np.isfinite(disparity)
    disparity = np.where(known, disparity, 0).astype(np.float32)
    seen_right = np.zeros_like(disparity)
    np.maximum.at(seen_right, (rows.astype(int), (columns - disparity).round().clip(0).astype(int)), disparity)
    match = columns - disparity
    visible = known & (match >= 0) & (cv2.remap(seen_right, match, rows, cv2.INTER_NEAREST) < disparity + 1)
    depths = [20 / (cv2.dilate(each, np.ones((3, 3))) + 30)[..., None] for each in (disparity, seen_right)]
    for level in np.linspace(0, 1, 12):
        clear = [np.exp(-5 * level * depth) for depth in depths]
        veiled = [frame * share + 200 * (1 - share) for frame, share in zip((left, right), clear, strict=True)]
        for frames in (veiled, [frame * (1 - 0.85 * level) for frame in (left, right)]):
            yield *(frame.round().astype(np.uint8) for frame in frames), match, visible


def over_a_road(folder, most):
    """Real frames, with the disparity of a flat road: 1% of the width at the horizon, and `most` at the bottom."""
    for path in sorted(folder.glob("*.jpg"))[:60:2]:
        wide = cv2.resize(cv2.imread(str(path))[..., ::-1], (1280 + round(1280 * most), 720))
        rows, columns = np.indices((720, 1280), np.float32)
        disparity = (1280 * np.interp(rows, [300, 720], [0.01, most])).round().astype(np.float32)
        right = cv2.remap(wide, columns + disparity, rows, cv2.INTER_NEAREST)
        yield wide[:, :1280], right, columns - disparity, columns >= disparity


def apart(translator, group, left, right, match, visible):
    moves = [translator.stream(group)(frame, 0).astype(np.float32) - frame for frame in (left, right)]
    rows = np.indices(match.shape, np.float32)[0]
    return np.abs(moves[0] - cv2.remap(moves[1], match, rows, cv2.INTER_LINEAR))[visible].mean()


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folders", nargs="*", type=Path, help="real frames")
parser.add_argument("--disparity", type=float, default=0.1, help="the largest, as a share of the width")
parser.add_argument("--model")
arguments = parser.parse_args()
translator = Translator(arguments.model)
sets = {"Middlebury": middlebury()} | {path.name: over_a_road(path, arguments.disparity) for path in arguments.folders}
print(f"{'':14}{'pairs':>6}{'alone: median':>15}{'worst':>7}{'as a group: median':>20}{'worst':>7}")
for name, pairs in sets.items():
    alone, grouped = np.array([[apart(translator, group, *pair) for group in (None, Group())] for pair in pairs]).T
    print(
        f"{name:14}{len(alone):6}{np.median(alone):15.1f}{alone.max():7.1f}"
        f"{np.median(grouped):20.1f}{grouped.max():7.1f}"
    )

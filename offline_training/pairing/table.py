"""pairs.csv."""

import csv
from pathlib import Path
from typing import NamedTuple

import numpy as np

from weather_i2i_ros.errors import TrainingError
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.recordings.image_files import list_images
from weather_i2i_ros.settings import require
from weather_i2i_ros.tables import read_table

PAIRS = "pairs.csv"
MIN_UNPAIRED = 20
_WARP = "warp_xx", "warp_xy", "warp_x", "warp_yx", "warp_yy", "warp_y"
_COLUMNS = "adverse", "sunny", "distance_m", "split", "alignment", *_WARP


class Pair(NamedTuple):
    adverse: str
    sunny: str
    distance_m: float
    split: str
    alignment: float
    warp: Array
    """See `Registration.warp`."""


def write_pairs(path: Path, pairs: list[Pair]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(_COLUMNS)
        for pair in pairs:
            writer.writerow(
                [*pair[:2], f"{pair.distance_m:.3f}", pair.split, f"{pair.alignment:.3f}", *pair.warp.ravel().round(5)]
            )


def read_pairs(folder: Path) -> list[Pair]:
    """Only `adverse`, `sunny` and `split` are needed."""
    path = folder / PAIRS
    if not path.is_file():
        raise TrainingError(f"{folder} has no {PAIRS}; `weather-i2i pair` makes one")
    table = read_table(path, {name: [name.replace("_", "")] for name in _COLUMNS})
    for name in ("adverse", "sunny", "split"):
        require(name in table.columns, f"{path} has no column {name}")
    warps = np.tile(np.eye(2, 3).ravel(), (len(table.lines), 1))
    for index, name in enumerate(_WARP):
        if name in table.columns:
            warps[:, index] = np.where(np.isfinite(given := table.numbers(name)), given, warps[:, index])
    pairs = []
    for row, line in enumerate(table.lines):
        adverse, sunny, split = (table.columns[name][row].replace("\\", "/") for name in ("adverse", "sunny", "split"))
        require(
            split.lower() in ("train", "val", "test"),
            f"{path}, line {line}: split is {split!r}, not train, val or test",
        )
        for name in (adverse, sunny):
            require((folder / name).is_file(), f"{path}, line {line}: there is no file {name!r}")
        pairs.append(Pair(adverse, sunny, np.nan, split.lower(), np.nan, warps[row].reshape(2, 3)))
    return pairs


def unpaired(folder: Path) -> list[Pair]:
    """The images in adverse/ and sunny/, side by side in any order. The last tenth of each is for validation."""
    sides = [[f"{side}/{name}" for name in list_images(folder / side)] for side in ("adverse", "sunny")]
    if min(map(len, sides)) < MIN_UNPAIRED:
        raise TrainingError(f"{folder} needs the folders adverse and sunny, with at least {MIN_UNPAIRED} images each")
    pairs = []
    for split in ("train", "val"):
        adverse, sunny = (
            names[len(names) * 9 // 10 :] if split == "val" else names[: len(names) * 9 // 10] for names in sides
        )
        numbers = range(max(len(adverse), len(sunny)))
        pairs += [
            Pair(adverse[n % len(adverse)], sunny[n % len(sunny)], np.nan, split, np.nan, np.eye(2, 3)) for n in numbers
        ]
    return pairs

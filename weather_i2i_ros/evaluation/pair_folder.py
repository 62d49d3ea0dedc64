"""A folder that `pair` wrote, of which only the test split may be judged: a model may have learned the rest."""

from pathlib import Path
from typing import NamedTuple

from weather_i2i_ros.recordings.image_files import ImageFiles
from weather_i2i_ros.settings import require
from weather_i2i_ros.tables import read_table

PAIRS = "pairs.csv"
_COLUMNS = "adverse", "sunny", "split"


class TestSplit(NamedTuple):
    adverse: ImageFiles
    sunny: ImageFiles
    pairs: dict[str, str]
    """Each adverse frame's sunny one."""


def read_test_split(path: Path, sequence: bool, bit_depth: int) -> TestSplit | None:
    """For the folder, its table or its `adverse` folder. None for any other path."""
    folder = path.resolve().parent if path.resolve().name in ("adverse", PAIRS) else path
    if not (folder / PAIRS).is_file():
        return None
    table = read_table(folder / PAIRS, {name: [name] for name in _COLUMNS})
    for name in _COLUMNS:
        require(name in table.columns, f"{table.path} has no column {name}")
    rows = zip(*([cell.replace("\\", "/") for cell in table.columns[name]] for name in _COLUMNS), strict=True)
    pairs = {adverse: sunny for adverse, sunny, split in rows if split.lower() == "test"}
    require(
        bool(pairs),
        f"{table.path} has no pair in its test split, and a model may have learned the others; "
        "pair a longer route, or judge another drive",
    )
    adverse = ImageFiles(folder, sequence, list(pairs), bit_depth)
    return TestSplit(adverse, ImageFiles(folder, False, list(dict.fromkeys(pairs.values())), bit_depth), pairs)

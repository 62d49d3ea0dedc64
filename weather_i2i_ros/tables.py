"""CSV tables as people and spreadsheets save them."""

import csv
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from weather_i2i_ros.errors import SettingError
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.settings import require

MAX_TABLE_BYTES = 512 << 20
_HEADER_WITHIN = 20  # Lines, which leaves room for a title.
_BLANK = "", "nan", "na", "n/a", "null", "none"


@dataclass(frozen=True)
class Table:
    path: Path
    lines: list[int]
    columns: dict[str, list[str]]

    def numbers(self, name: str) -> Array:
        """NaN for a blank. A lone comma is a decimal comma, unless it might group thousands."""
        cells, values = self.columns[name], []
        commas = [cell for cell in cells if "," in cell]
        ambiguous = any("." in cell for cell in cells) or all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", c) for c in commas)
        for line, cell in zip(self.lines, cells, strict=True):
            try:
                text = cell if ambiguous else cell.replace(",", ".")
                values.append(np.nan if cell.lower() in _BLANK else float(text.replace("−", "-")))
            except ValueError:
                raise SettingError(
                    f"{self.path}, line {line}: {name} is {cell!r:.40}; write a plain number such as 1234.5"
                ) from None
        return np.array(values)


Names = Mapping[str, Sequence[str]]
"""Each column that is wanted, with the headings it may have. Case and units in brackets do not matter."""


def _named(cells: list[str], names: Names) -> list[str | None]:
    known = {heading: name for name, headings in names.items() for heading in headings}
    return [known.get(re.sub(r"\(.*\)|\[.*\]|[\W_]", "", cell).lower()) for cell in cells]


def _header(lines: list[str], names: Names) -> tuple[int, str, list[str | None]]:
    """The line and the delimiter that give the most known headings, and those headings."""
    options = [
        (number, mark, _named(next(csv.reader([line[:10_000]], delimiter=mark, skipinitialspace=True)), names))
        for number, line in enumerate(lines[:_HEADER_WITHIN])
        for mark in ",;\t|"
    ]
    return max(options, key=lambda option: len(set(option[2]) - {None}))


def headings(path: Path, names: Names) -> set[str | None]:
    """Which of the columns a file has, from its first lines alone."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return set(_header(file.read(1 << 16).replace("\0", "").split("\n"), names)[2])


def read_table(path: Path, names: Names) -> Table:
    require(path.stat().st_size <= MAX_TABLE_BYTES, f"{path} is over the limit of {MAX_TABLE_BYTES:,} bytes")
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
        start, delimiter, found = _header(lines, names)
        require(len(set(found) - {None}) >= 2, f"{path} needs a header line with columns among {', '.join(names)}")
        rows = list(csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True, strict=True))
    except UnicodeError:
        raise SettingError(f"{path} is not UTF-8; save it as “CSV UTF-8”") from None
    except csv.Error as error:
        raise SettingError(f"cannot read {path}: {error}") from error
    heading = [cell.strip() for cell in next(csv.reader([lines[start]], delimiter=delimiter, skipinitialspace=True))]
    columns: dict[str, list[str]] = {name: [] for name in found if name}
    for name in columns:
        require(found.count(name) == 1, f"{path} has more than one column for {name}")
    numbers = []
    for number, row in enumerate(rows, start + 2):
        cells = [cell.strip() for cell in row]
        if not any(cells) or cells[0].startswith("#") or cells == heading:
            continue
        require(not any(cells[len(found) :]), f"{path}, line {number}: it has more cells than the header")
        numbers.append(number)
        for column, cell in zip(found, cells + [""] * len(found), strict=False):
            if column:
                columns[column].append(cell)
    return Table(path, numbers, columns)

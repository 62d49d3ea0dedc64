"""Positions of a folder's images, from a CSV file in it."""

import re
from pathlib import Path

import numpy as np

from weather_i2i_ros.errors import SettingError
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.recordings.sidecars import match_names
from weather_i2i_ros.recordings.track import MAX_GAP_S, Places, earth_centred, make_track
from weather_i2i_ros.settings import require
from weather_i2i_ros.tables import Table, headings, read_table

POSES = "poses.csv"
_COLUMNS = {
    "file": ("file", "filename", "image", "imagename", "name", "path", "frame"),
    "time": ("time", "timestamp", "stamp", "t", "times", "seconds"),
    "latitude": ("latitude", "lat"),
    "longitude": ("longitude", "lon", "lng", "long"),
    "x": ("x", "xm", "east", "easting"),
    "y": ("y", "ym", "north", "northing"),
}
_POSITIONS = {"latitude", "longitude"}, {"x", "y"}
_USUAL_SPEED_M_S = 10.0


def find_table(folder: Path) -> Path | None:
    """poses.csv, or else the only CSV file whose first lines name a position."""
    tables = [path for path in folder.glob("[!.]*") if path.suffix.lower() == ".csv"]
    if named := [path for path in tables if path.name.lower() == POSES]:
        return named[0]
    tables = [path for path in tables if any(pair <= headings(path, _COLUMNS) for pair in _POSITIONS)]
    require(len(tables) < 2, f"{folder} has several tables of positions; name the right one {POSES}")
    return next(iter(tables), None)


def read_places(path: Path, names: list[str]) -> Places:
    """A row for each file; or rows by time, between which files named by their time are placed."""
    table = read_table(path, _COLUMNS)
    geographic, flat = (pair <= table.columns.keys() for pair in _POSITIONS)
    require(geographic or flat, f"{path} needs latitude and longitude, or x and y")
    points = np.stack([table.numbers(name) for name in (("latitude", "longitude") if geographic else "xy")], 1)
    require(len(points) > 0, f"{path} has no rows")
    if "file" not in table.columns:
        require("time" in table.columns, f"{path} needs a file column, or a time column and files named by their time")
        stems = [re.search(r"\d+(\.\d+)?$", Path(name).stem) for name in names]
        times, frames = table.numbers("time"), np.array([float(stem[0]) if stem else np.nan for stem in stems])
        return make_track(path.name, _seconds(times), points, geographic).places(_seconds(frames))

    rows = _rows_of(table, names)
    if "time" in table.columns:
        times = _seconds(table.numbers("time"))
    else:  # The frames' order, at a pace that makes their usual step a usual speed.
        times = np.full(len(points), np.nan)
        times[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
        with np.errstate(invalid="ignore"):
            metres = (earth_centred(points) if geographic else points)[rows[rows >= 0]]
        steps = np.linalg.norm(np.diff(metres, axis=0), axis=1)
        usual = np.median(steps[steps > 0]) if (steps > 0).any() else 1.0
        times *= np.clip(usual / _USUAL_SPEED_M_S, 0.1, 0.9 * MAX_GAP_S)
    used = np.unique(rows[rows >= 0])
    return make_track(path.name, times[used], points[used], geographic).places(np.where(rows >= 0, times[rows], np.nan))


def _rows_of(table: Table, names: list[str]) -> Array:
    """Each frame's row, or −1."""
    row_of = {name: row for row, name in enumerate(table.columns["file"]) if name}
    for row, name in enumerate(table.columns["file"]):
        if name and row_of[name] != row:
            raise SettingError(f"{table.path}, line {table.lines[row_of[name]]}: {name} has a row already")
    matched = match_names(names, row_of)
    require(bool(matched), f"no file in {table.path} names an image, such as {names[0]}")
    return np.array([row_of[matched[name]] if name in matched else -1 for name in names])


def _seconds(times: Array) -> Array:
    """Times since 1970 show their unit by their size. Smaller ones are seconds."""
    size = np.median(np.abs(times[np.isfinite(times)])) if np.isfinite(times).any() else 0
    return times / next((10.0**digits for digits in (9, 6, 3) if size > 10.0 ** (8 + digits)), 1.0)

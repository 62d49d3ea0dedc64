"""What each camera of a recording sees, frame by frame."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from weather_i2i_ros.atomic import staged
from weather_i2i_ros.conditions.monitor import READING_KEYS, Monitor, MonitorStream, Reading
from weather_i2i_ros.conditions.unsharpen import sharpens
from weather_i2i_ros.errors import RecordingError
from weather_i2i_ros.inference.backend import Result
from weather_i2i_ros.inference.translator import Translator
from weather_i2i_ros.recordings.cameras import BagCameras, topic_of
from weather_i2i_ros.recordings.outputs import check_output
from weather_i2i_ros.recordings.recording import Recording, StampedFrame, require_frames

COLUMNS = "camera", "frame", *READING_KEYS, "stamp"
_FORMULA_MARKS = "=", "+", "-", "@", "\t", "\r"


class Row(NamedTuple):
    camera: str
    """Its topic in a bag, and otherwise the recording's name."""
    frame: str
    stamp: float | None
    reading: Reading


class CameraMonitors:
    """A stream for each camera, begun at its first frame."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._streams: dict[str | None, MonitorStream] = {}

    def read(self, camera: str | None, stamped: StampedFrame) -> Reading:
        if camera not in self._streams:
            self._streams[camera] = self._monitor.stream(stamped.video)
        return self._streams[camera].process(stamped.frame, stamped.stamp)

    def spare_soiling(self, camera: str | None, stamped: StampedFrame, translator: Translator, result: Result) -> None:
        """In the result of the frame that was read last."""
        if result.amount and translator.strength and sharpens(translator):
            self._streams[camera].spare_soiling(stamped.frame, result.frame)


def read_conditions(recording: Recording, monitor: Monitor) -> Iterator[Row]:
    monitors = CameraMonitors(monitor)
    for stamped in recording.frames():
        camera = topic_of(recording, stamped.name) or recording.path.resolve().name
        frame = stamped.name.rpartition("_")[2] if isinstance(recording, BagCameras) else stamped.name
        yield Row(camera, frame, stamped.stamp, monitors.read(camera, stamped))


def check_table_output(source: Path, out: Path, overwrite: bool) -> None:
    """Only an earlier table of conditions is ever replaced."""
    check_output(source, out, overwrite, folder=False)
    if out.is_file() and out.stat().st_size:
        with out.open("rb") as file:
            if file.readline(200).strip() != ",".join(COLUMNS).encode():
                raise RecordingError(f"{out} is not a table of conditions; choose another path")


def write_conditions(recording: Recording, monitor: Monitor, out: Path) -> Iterator[Row]:
    """Yields each row as it is written. The table appears once all have been."""
    with staged(out) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        table, count = csv.writer(file, lineterminator="\n"), 0
        table.writerow(COLUMNS)
        for row in read_conditions(recording, monitor):
            stamp = "" if row.stamp is None else f"{row.stamp:.6f}"
            table.writerow([_as_text(row.camera), _as_text(row.frame), *row.reading.values().values(), stamp])
            count += 1
            yield row
        require_frames(count, recording.path, recording.skipped)


def _as_text(name: str) -> str:
    """A spreadsheet would run a name that starts as a formula does. As a path, it means the same."""
    return f"./{name}" if name.startswith(_FORMULA_MARKS) else name

"""One recording's evaluation, from its path to its report on disk."""

from pathlib import Path
from typing import Any

from weather_i2i_ros.errors import RecordingError
from weather_i2i_ros.evaluation.options import Options
from weather_i2i_ros.evaluation.run import evaluate
from weather_i2i_ros.processing.translate import TranslateOptions
from weather_i2i_ros.recordings.outputs import check_output
from weather_i2i_ros.recordings.paths import open_recording
from weather_i2i_ros.recordings.recording import Skipped
from weather_i2i_ros.reporting.page import write_report
from weather_i2i_ros.settings import require


def evaluate_recording(
    source: Path, out: Path, translation: TranslateOptions, options: Options
) -> tuple[dict[str, Any], Skipped]:
    """Returns the report that it wrote in `out`, and the frames skipped."""
    require(len(translation.cameras) < 2, "an evaluation is of one camera")
    for name in ("report.html", "report.json"):
        check_output(source, out / name, translation.overwrite, folder=False)
    if out.is_file():
        raise RecordingError(f"--out must be a folder, and {out} is a file")
    camera = next(iter(translation.cameras), None)
    recording = open_recording(source, translation.sequence, camera, bit_depth=translation.bit_depth)
    report = evaluate(recording, translation.translator(recording), options, translation.bit_depth)
    write_report(report, out)
    return report, recording.skipped

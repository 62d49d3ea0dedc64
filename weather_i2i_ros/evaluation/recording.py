"""One recording's evaluation, from its path to its report on disk."""

import dataclasses
from pathlib import Path
from typing import Any

from weather_i2i_ros.errors import RecordingError
from weather_i2i_ros.evaluation.options import Options
from weather_i2i_ros.evaluation.pair_folder import read_test_split
from weather_i2i_ros.evaluation.provenance import sha256
from weather_i2i_ros.evaluation.run import evaluate
from weather_i2i_ros.processing.translate import TranslateOptions
from weather_i2i_ros.recordings.cameras import open_cameras
from weather_i2i_ros.recordings.outputs import check_output
from weather_i2i_ros.recordings.recording import Skipped
from weather_i2i_ros.reporting.page import write_report


def evaluate_recording(
    source: Path, out: Path, translation: TranslateOptions, options: Options, command: str | None = None
) -> tuple[dict[str, Any], Skipped]:
    """Returns the report that it wrote in `out`, and the frames skipped."""
    for name in ("report.html", "report.json"):
        check_output(source, out / name, translation.overwrite, folder=False)
    if out.is_file():
        raise RecordingError(f"--out must be a folder, and {out} is a file")
    sequence, bit_depth = translation.sequence, translation.bit_depth
    if split := read_test_split(source, sequence, bit_depth):
        folder = split.sunny.path.resolve()
        if options.reference and options.reference.resolve() in (folder, folder / "sunny"):
            options = dataclasses.replace(options, reference=None)  # The table says which sunny frame goes with each.
    recording = split.adverse if split else open_cameras(source, sequence, translation.cameras, bit_depth)
    translator = translation.translator(recording)
    report = evaluate(
        recording, translator, options, bit_depth, split=split, groups=translation.groups, command=command
    )
    if translation.scene_mask:
        mask = Path(translation.scene_mask).expanduser()
        report["inputs"]["scene mask"], report["provenance"]["sha256"]["scene mask"] = mask.name, sha256([mask])
    write_report(report, out)
    return report, recording.skipped

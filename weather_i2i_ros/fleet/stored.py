"""A recording's report.json of any format, as the newest has it."""

import json
from pathlib import Path
from typing import Any

from weather_i2i_ros.errors import RecordingError
from weather_i2i_ros.evaluation.advice import why_it_cannot_judge
from weather_i2i_ros.evaluation.run import FORMAT_VERSION
from weather_i2i_ros.evaluation.task import HARM
from weather_i2i_ros.evaluation.verdicts import HURTS, NOT_RULED_OUT, WITHIN_TOLERANCE
from weather_i2i_ros.perception.boxes import SURE


def read_report(file: Path) -> dict[str, Any]:
    try:
        report: dict[str, Any] = json.loads(file.read_bytes())
        version = report.get("format_version", 1)
        if version <= FORMAT_VERSION:
            return _from_format_1(report) if version == 1 else report
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise RecordingError(f"{file} is damaged ({error}); delete it to have it made again") from error
    raise RecordingError(
        f"{file} has format version {version} and this release reads up to {FORMAT_VERSION}; upgrade weather_i2i_ros"
    )


def _from_format_1(report: dict[str, Any]) -> dict[str, Any]:
    """Its harms were `hurts` or `inconclusive`. It netted objects and kept no counts, so those stay open."""
    for task in (task for task in report["tasks"].values() if task["kind"] == HARM):
        counted = task["unit"] == "%"
        for result in (result for result in task["methods"].values() if "verdict" in result):
            result |= {"tally": [0, 0]} if counted else {}
            if result["verdict"] != HURTS:
                within = not counted and "interval" in result and result["interval"][1] <= task["tolerance"]
                result["verdict"] = WITHIN_TOLERANCE if within else NOT_RULED_OUT
    if "detector" in report.get("inputs", {}):
        report["inputs"]["threshold"] = SURE
    return report | {"cannot_judge": list(why_it_cannot_judge(report)), "warnings": []}

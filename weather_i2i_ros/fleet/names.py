"""What a fleet's folder holds, by name."""

import os
from collections.abc import Sequence
from pathlib import Path

from weather_i2i_ros.recordings.paths import METADATA, bag_storage
from weather_i2i_ros.settings import require

RECEIPTS = ".fleet"
REPORTS = "report.json", "report.html"


def names_of(sources: Sequence[Path]) -> list[str]:
    """Each output's name: the recording's own, or where two share one, its path below their common folder."""
    paths = [Path(os.path.abspath(path.parent if path.name == METADATA else path)) for path in sources]
    paths = [path.with_name(_stem(path.name)) if bag_storage(path) and not path.is_dir() else path for path in paths]
    names = [path.name for path in paths]
    if len(set(names)) < len(names):
        common = Path(os.path.commonpath([path.parent for path in paths]))
        names = ["_".join(path.relative_to(common).parts) for path in paths]
    seen = {RECEIPTS, *REPORTS}
    for name, source in zip(names, sources, strict=True):
        require(name not in seen, f"{source} would share the output name {name} with another; is it given twice?")
        seen.add(name)
    return names


def _stem(name: str) -> str:
    return Path(name.removesuffix(".zstd").removesuffix(".active")).stem

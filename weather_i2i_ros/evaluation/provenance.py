"""When, how and from which files a report was made."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from weather_i2i_ros import __version__
from weather_i2i_ros.evaluation.options import Options
from weather_i2i_ros.inference.model import Model
from weather_i2i_ros.perception.labelled import label_files
from weather_i2i_ros.perception.load import model_files, names_function
from weather_i2i_ros.recordings.folders import list_files
from weather_i2i_ros.recordings.image_files import ImageFiles
from weather_i2i_ros.recordings.paths import METADATA
from weather_i2i_ros.recordings.recording import Recording

_CHUNK_BYTES = 1 << 20


def provenance(command: str | None) -> dict[str, Any]:
    return {
        "date": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "version": __version__,
        "command": command,
    }


def hashes(recording: Recording, model: Model, options: Options) -> dict[str, str]:
    """The SHA-256 of each input, by its part in the evaluation."""
    found = {"model": model.digest}
    for role in ("detector", "segmenter", "depth_model"):
        if isinstance(source := getattr(options, role), str):
            files = [file for path in _stored_at(source) for file in _files(path)]
            settings = [file for file in files if source.lower().endswith(".onnx") and file.suffix == ".yaml"]
            for name, own in ((role, [file for file in files if file not in settings]), (f"{role} settings", settings)):
                found |= {name.replace("_", " "): sha256(own)} if own else {}
    if options.labels:
        found["labels"] = sha256(label_files(options.labels))
    if isinstance(recording, ImageFiles):
        found["recording"] = sha256(recording.folder / name for name in recording.names)
    else:
        found["recording"] = sha256(_files(recording.path))
    for role in ("masks", "depths", "reference", "ceiling"):
        if path := getattr(options, role):
            found[role] = sha256(_files(path))
    return found


def sha256(files: Iterable[Path]) -> str:
    """One file's, or that of the lines which `sha256sum` prints for them all, by their paths in their common folder."""
    sums = {Path(os.path.abspath(file)): _of_file(file) for file in files if os.access(file, os.R_OK)}
    if len(sums) == 1:
        return next(iter(sums.values()))
    common = os.path.commonpath(list(sums)) if sums else ""
    names = {os.fsencode(os.path.relpath(file, common)): own for file, own in sums.items()}
    return hashlib.sha256(b"".join(names[name].encode() + b"  " + name + b"\n" for name in sorted(names))).hexdigest()


def _of_file(file: Path) -> str:
    digest = hashlib.sha256()
    with file.open("rb") as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest()


def _files(path: Path) -> list[Path]:
    path = path.parent if path.name == METADATA else path
    inside = [path / name for name in list_files(path)[0]] if path.is_dir() else [path]
    return [file for file in inside if file.is_file()]


def _stored_at(source: str) -> Iterator[Path]:
    own = [path for path in model_files(source) if path.exists()]
    if own or names_function(source):
        yield from own
        return
    from huggingface_hub import try_to_load_from_cache

    if isinstance(config := try_to_load_from_cache(source, "config.json"), str):
        yield Path(config).parent

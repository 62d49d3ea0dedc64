"""Files that go with a recording's frames, found by name: class masks and depth maps."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image

from weather_i2i_ros.errors import FrameError
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.recordings.folders import list_files
from weather_i2i_ros.settings import require


def match_names(ours: Iterable[str], theirs: Iterable[str]) -> dict[str, str]:
    """Pairs files by their path without its suffix, or by the longest ending of it that is unique."""

    def endings(name: str) -> list[tuple[str, ...]]:
        path = PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/"))
        parts = (*path.parent.parts, str(int(path.stem)) if path.stem.isdecimal() else path.stem)
        return [(*parts[:-1], path.name), *(parts[start:] for start in range(len(parts)))]

    def index(names: Iterable[str]) -> dict[tuple[str, ...], set[str]]:
        found = defaultdict(set)
        for name in names:
            for ending in endings(name):
                found[ending].add(name)
        return found

    ours = list(ours)
    here, there, pairs = index(ours), index(theirs), {}
    for name in ours:
        if unique := [there[key] for key in endings(name) if len(there.get(key, ())) == 1 and len(here[key]) == 1]:
            pairs[name] = min(unique[0])
    return pairs


class SidecarFiles:
    """One single-channel image or .npy file for each frame, under the frame's name; or one file for all."""

    def __init__(self, path: Path, names: Iterable[str]) -> None:
        self._folder = path if path.is_dir() else path.parent
        inside = (name for name in list_files(path)[0] if name.lower().endswith((".png", ".tif", ".tiff", ".npy")))
        self._files = dict.fromkeys(names, path.name) if path.is_file() else match_names(names, inside)
        require(bool(self._files), f"no PNG, TIFF or .npy file in {path} is named after a frame")

    def __contains__(self, name: str) -> bool:
        return name in self._files

    def read(self, name: str) -> Array:
        path = self._folder / self._files[name]
        try:  # Pillow, because it gives a palette image's indices and not its colours.
            values = np.asarray(np.load(path) if path.suffix.lower() == ".npy" else Image.open(path))
        except (OSError, ValueError, EOFError, Image.DecompressionBombError) as error:
            raise FrameError(f"cannot read {path}: {error}") from error
        if values.ndim != 2:
            raise FrameError(f"{path} must have one channel, not the shape {values.shape}")
        return values

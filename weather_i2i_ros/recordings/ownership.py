"""Marks this program's outputs and knows them again, so that --overwrite replaces nobody's recording.

An image's mark is an extended attribute, so its bytes and its folder's listing stay as they would be without.
Where the file system has none, a folder's marks are lines of a hidden manifest.
"""

import os
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from weather_i2i_ros.atomic import commit, draft_of, staged
from weather_i2i_ros.errors import RecordingError
from weather_i2i_ros.recordings.suffixes import file_type

MARK = "weather_i2i_ros"
MANIFEST = ".weather-i2i"
_ATTRIBUTE = f"user.{MARK}"


def not_ours(path: Path) -> RecordingError:
    return RecordingError(
        f"{path} is not marked as this program's output, so --overwrite does not replace it. "
        "Was OUT left out? Otherwise choose another path, or delete it yourself"
    )


def _mark_for(file: Path, name: str) -> str:
    """It no longer fits once the file is edited, or has another name in its output folder."""
    data = file.read_bytes()
    return f"{zlib.crc32(os.fsencode(name)):08x}-{zlib.crc32(data):08x}-{len(data)}"


def _attach(file: Path, mark: str) -> bool:
    with suppress(OSError, AttributeError):  # FAT and NFS 3 have no attributes, and Python has them on Linux alone.
        os.setxattr(file, _ATTRIBUTE, mark.encode())
        return True
    return False


def _attached(file: Path) -> str:
    with suppress(OSError, AttributeError):
        return os.getxattr(file, _ATTRIBUTE).decode(errors="replace")
    return ""


def mark_image(file: Path) -> None:
    """For an image that is an output by itself."""
    _attach(file, _mark_for(file, ""))


def is_our_image(file: Path) -> bool:
    return _attached(file) == _mark_for(file, "")


def our_files(folder: Path) -> dict[str, str]:
    """The files that a run into this folder wrote and nobody has changed since, with their marks."""
    listed = set((folder / MANIFEST).read_text(errors="replace").split()) if (folder / MANIFEST).exists() else set()
    found = {}
    for name in _entries(folder):
        file = folder / name
        if file.is_symlink() or not (file_type(file) == "image" and file.is_file()):
            continue
        if ((attached := _attached(file)) or listed) and (
            (mark := _mark_for(file, name)) == attached or mark in listed
        ):
            found[name] = mark
    return found


def require_replaceable(folder: Path, names: Iterable[str], ours: Collection[str]) -> None:
    """Refuse to write these names where something else is, or through a link."""
    if not folder.exists():
        return
    others = _entries(folder).difference(ours)
    for name in names:
        for part in (Path(name), *Path(name).parents):
            if part.as_posix() in others:
                raise not_ours(folder / part)
        if (folder / name).is_dir():
            raise not_ours(folder / name)


@contextmanager
def staged_folder(folder: Path) -> Iterator[Path]:
    """As `staged`. All the files of an earlier run go, and all others stay."""
    folder = folder.resolve()
    with draft_of(folder) as draft:
        draft.mkdir()
        yield draft
        new, old = {name: _mark_for(draft / name, name) for name in _entries(draft)}, our_files(folder)
        require_replaceable(folder, new, old)
        unattached = [mark for name, mark in new.items() if not _attach(draft / name, mark)]
        if not folder.exists() or (old and _holds_only(folder, old) and not Path.cwd().is_relative_to(folder)):
            _write_manifest(draft, unattached)
            commit(draft, folder)
            return
        # File by file. Until the end, both runs' files are marked, so a rerun mends what a kill leaves.
        if unattached:
            _write_manifest(folder, [*old.values(), *unattached])
        try:
            commit(draft, folder, merge=True)
        finally:
            if not _entries(draft):
                _remove(folder, old.keys() - new.keys())
                _write_manifest(folder, unattached)


def _write_manifest(folder: Path, marks: list[str]) -> None:
    if marks:
        with staged(folder / MANIFEST) as draft:
            draft.write_text("\n".join(sorted(marks)))
    else:
        (folder / MANIFEST).unlink(missing_ok=True)


def _entries(folder: Path) -> set[str]:
    """Every file and link below a folder, but its manifest. No link is followed."""
    found = set()
    for parent, folders, files in os.walk(folder):
        links = [name for name in folders if Path(parent, name).is_symlink()]
        found |= {Path(parent, name).relative_to(folder).as_posix() for name in (*files, *links)}
    return found - {MANIFEST}


def _holds_only(folder: Path, names: Collection[str]) -> bool:
    expected = {folder / part for name in (*names, MANIFEST) for part in (Path(name), *Path(name).parents)}
    return expected.issuperset(folder.rglob("*"))


def _remove(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        (folder / name).unlink(missing_ok=True)
        with suppress(OSError):  # It stops at the first folder that is not empty.
            for parent in Path(name).parents[:-1]:
                (folder / parent).rmdir()

"""Outputs that appear whole or not at all."""

import ctypes
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


@contextmanager
def draft_of(target: Path) -> Iterator[Path]:
    """A path with the target's own name, in a hidden folder beside it that is deleted after the block."""
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    stage = Path(tempfile.mkdtemp(prefix=".partial-", dir=target.parent))
    try:
        yield stage / target.name
    finally:
        shutil.rmtree(stage, ignore_errors=True)


@contextmanager
def staged(target: Path, merge: bool = False) -> Iterator[Path]:
    """Yield a path to write a file or folder at, which becomes `target` if the block succeeds.

    An existing target is replaced, so callers that must not overwrite check first. With `merge`,
    an existing folder keeps the files that the new one lacks.
    """
    with draft_of(target) as draft:
        yield draft
        commit(draft, target, merge)


def commit(draft: Path, target: Path, merge: bool = False) -> None:
    """Put a draft in the target's place. At every moment, each file is there in its old or its new form."""
    target = target.resolve()
    files = [path for path in (draft, *draft.rglob("*")) if path.is_file()]
    for path in files:
        with path.open("rb") as file:
            os.fsync(file.fileno())
    if merge and target.is_dir():
        try:
            _move(files, draft, target)
        except KeyboardInterrupt:  # Finishing takes a moment, and stopping would mix two runs.
            _move([path for path in files if path.exists()], draft, target)
            raise
    elif not (draft.is_dir() and target.exists()):
        draft.replace(target)
    elif not _exchange(draft, target):
        _replace_in_two_steps(draft, target)


def _move(files: list[Path], draft: Path, target: Path) -> None:
    for path in files:
        destination = target / path.relative_to(draft)
        destination.parent.mkdir(parents=True, exist_ok=True)
        path.replace(destination)


def _exchange(first: Path, second: Path) -> bool:
    """Swap two paths in one step. Linux's local file systems can; NFS cannot."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    return rename is not None and not rename(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE)


def _replace_in_two_steps(draft: Path, target: Path) -> None:
    """The old folder waits in plain sight, where a kill leaves it whole and no clearing of drafts finds it."""
    aside = target.with_name(f"{target.name}.old{draft.parent.name.removeprefix('.partial')}")
    try:
        target.rename(aside)
        draft.rename(target)
    finally:
        if aside.exists():
            aside.rename(draft if target.exists() else target)

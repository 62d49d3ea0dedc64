"""Outputs that appear whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def staged(target: Path, merge: bool = False) -> Iterator[Path]:
    """Yield a path to write a file or folder at, which becomes `target` if the block succeeds.

    The path has the target's own name, inside a hidden folder beside it. An existing target is
    replaced, so callers that must not overwrite check first. With `merge`, an existing folder keeps
    the files that the new one lacks.
    """
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    stage = Path(tempfile.mkdtemp(prefix=".partial-", dir=target.parent))
    try:
        draft = stage / target.name
        yield draft
        files = [path for path in (draft, *draft.rglob("*")) if path.is_file()]
        for path in files:
            with path.open("rb") as file:
                os.fsync(file.fileno())
        if merge and target.is_dir():
            for path in files:
                place = target / path.relative_to(draft)
                place.parent.mkdir(parents=True, exist_ok=True)
                path.replace(place)
        else:
            if draft.is_dir() and target.exists():
                target.rename(stage / f"{target.name}.replaced")
            draft.replace(target)
    finally:
        shutil.rmtree(stage, ignore_errors=True)

"""The files below a folder, with links followed."""

import os
from collections import deque
from pathlib import Path


def list_files(folder: Path) -> tuple[list[str], list[str]]:
    """Their paths inside it, without hidden ones; and what was passed over, with the reason.

    Each real folder is listed once: under its own name if it has one here, or else its first link's.
    """
    names, passed_over = [], []
    seen: set[Path] = set()
    waiting = deque([("", folder.resolve())])
    while waiting:
        prefix, real = waiting.popleft()
        if real in seen:
            passed_over.append(f"{prefix}: it links to a folder that is read already")
            continue
        seen.add(real)
        try:
            entries = sorted(os.scandir(real), key=lambda entry: entry.name)
        except OSError as error:
            passed_over.append(f"{prefix or folder}: {error.strerror}")
            continue
        for entry in entries:
            name = prefix + entry.name
            if entry.name.startswith("."):
                continue
            if entry.is_dir(follow_symlinks=False):
                waiting.appendleft((f"{name}/", Path(entry)))
            elif not (entry.is_symlink() and os.path.isdir(entry)):
                names.append(name)
            elif any(parent.is_relative_to(Path(entry).resolve()) for parent in (real, folder.resolve())):
                passed_over.append(f"{name}/: it links to a folder above itself")
            else:
                waiting.append((f"{name}/", Path(entry).resolve()))
    return names, passed_over

"""What an output was made from, so that a rerun knows whether it still stands."""

import dataclasses
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from weather_i2i_ros import __version__
from weather_i2i_ros.atomic import staged
from weather_i2i_ros.fleet.work import Work
from weather_i2i_ros.inference.model import CARD

_NO_INPUTS = "model", "overwrite"  # The model counts by its contents, wherever it is stored.


class Signed(NamedTuple):
    text: str
    older_release: str | None
    """The release that made the output, unless it is this one."""


class Receipt(NamedTuple):
    path: Path
    inputs: dict[str, Any]
    """As JSON, everything that the output depends on."""

    def sign(self, text: str) -> None:
        with staged(self.path) as draft:
            draft.write_text(json.dumps({"version": __version__, "inputs": self.inputs, "text": text}))

    def read(self, work: Work) -> Signed | None:
        """None unless the output was made from these inputs."""
        try:
            stored = json.loads(self.path.read_bytes())
            if "version" not in stored:
                return Signed(stored["text"], "0.2.0") if self._same_in_0_2(stored["inputs"], work) else None
            release = None if stored["version"] == __version__ else stored["version"]
            return Signed(stored["text"], release) if stored["inputs"] == self.inputs else None
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None

    def _same_in_0_2(self, stored: dict[str, Any], work: Work) -> bool:
        """0.2.0 stored a command line, shorter fingerprints, and nothing of the model's card but its size."""
        _, verb, digest, *words = stored["command"]
        defaults = _texts([type(options)() for options in work.options()])
        card = Path(os.path.expanduser(work.translation.model)) / CARD if work.translation.model else None
        # A report names its model, so one of the model that 0.2.0 came with is still worth merging.
        packaged = verb == "evaluate" and not card and "--model=" in words
        return (
            verb == self.inputs["verb"]
            and (packaged or digest == self.inputs["model"])
            and defaults | _parse_0_2(words) == _texts(work.options())
            and all(entry in [own[:4] for own in self.inputs["files"]] for entry in stored["files"])
            and (card is None or card.stat().st_mtime_ns <= self.path.stat().st_mtime_ns)
        )


def chosen_options(work: Work) -> dict[str, list[str]]:
    """Those that differ from their defaults, so that a new option outdates nothing."""
    defaults = _texts([type(options)() for options in work.options()])
    return {key: texts for key, texts in _texts(work.options()).items() if texts != defaults[key]}


def _texts(groups: list[Any]) -> dict[str, list[str]]:
    values = {field.name: getattr(group, field.name) for group in groups for field in dataclasses.fields(group)}
    return {
        key: [str(item) for item in (value if isinstance(value, list | tuple) else [value])]
        for key, value in values.items()
        if key not in _NO_INPUTS
    }


def _parse_0_2(words: list[str]) -> dict[str, list[str]]:
    options: dict[str, list[str]] = {}
    for word in words:
        if not word.startswith("--"):
            options["sweep"].append(word)
            continue
        flag, equals, value = word[2:].partition("=")
        key = "cameras" if flag == "camera" else flag.replace("-", "_")
        options.setdefault(key, []).extend([value] if equals else [] if key == "sweep" else ["True"])
    if options.get("sweep") == []:
        options["sweep"] = ["raindrops", "dirt", "fog", "composite"]
    if options.get("detector") == ["none"]:
        options["detector"] = ["None"]
    return {key: texts for key, texts in options.items() if key not in _NO_INPUTS}


def fingerprint(path: Path) -> list[Any]:
    """A file or folder's path, count, size and last change, and a hash of each file's name, size and time.

    That is cheap, where a hash of the contents would read the whole bag.
    """
    facts = {os.path.relpath(file, path): file.stat() for file in _files(path, set())}
    sizes, times = [fact.st_size for fact in facts.values()], [fact.st_mtime_ns for fact in facts.values()]
    listing = hashlib.sha256(ascii(list(zip(facts, sizes, times, strict=True))).encode()).hexdigest()
    return [str(path.resolve()), len(facts), sum(sizes), max(times, default=0), listing]


def _files(path: Path, visited: set[Path]) -> Iterator[Path]:
    """Through links too, as recordings are read."""
    if path.is_file():
        yield path
    elif path.is_dir() and path.resolve() not in visited and os.access(path, os.R_OK | os.X_OK):
        visited.add(path.resolve())
        for entry in sorted(path.iterdir()):
            yield from _files(entry, visited)

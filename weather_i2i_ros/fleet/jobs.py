"""One recording's job, and the receipt that says it need not be done again."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from weather_i2i_ros.atomic import staged
from weather_i2i_ros.recordings.paths import METADATA, bag_storage
from weather_i2i_ros.settings import require

RECEIPTS = ".fleet"
REPORTS = "report.json", "report.html"
# Without the working folder on the path, where a user's file could stand in for a library.
_PROGRAM = "import sys; del sys.path[0]; from weather_i2i_ros.cli.main import main; sys.exit(main())"


class Outcome(NamedTuple):
    state: str
    """done, failed, or kept from an earlier run."""
    text: str


class Job(NamedTuple):
    name: str
    words: list[str]
    """The command line that would do it alone."""
    working_folder: str
    result: Path
    """It appears whole or not at all."""
    receipt: Path
    inputs: Any
    """As JSON, everything that the result depends on."""

    def kept(self) -> Outcome | None:
        try:
            earlier = json.loads(self.receipt.read_bytes())
            return (
                Outcome("kept", earlier["text"]) if earlier["inputs"] == self.inputs and self.result.exists() else None
            )
        except (FileNotFoundError, ValueError):
            return None

    def run(self, threads: int, started: Callable[[subprocess.Popen[str]], None] = lambda _: None) -> Outcome:
        """In a new process, so that not even a crash in a codec or a driver reaches the other jobs."""
        try:
            if not self.result.exists():  # Then whatever appears there is this job's, even if we are killed.
                self._sign("")
            elif "--overwrite" in self.words:
                self.receipt.unlink(missing_ok=True)
            limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), str(threads))
            with subprocess.Popen(
                [sys.executable, "-c", _PROGRAM, *self.words], cwd=self.working_folder, env=limits | dict(os.environ),
                stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace",
            ) as process:  # fmt: skip
                started(process)
                try:
                    text = process.communicate()[0].strip()
                finally:
                    process.terminate()
            if process.returncode:
                return Outcome("failed", text + f"\nended by signal {-process.returncode}" * (process.returncode < 0))
            self._sign(text)
        except OSError as error:
            return Outcome("failed", str(error))
        return Outcome("done", text)

    def _sign(self, text: str) -> None:
        with staged(self.receipt) as draft:
            draft.write_text(json.dumps({"inputs": self.inputs, "text": text}))


def fingerprint(path: Path) -> list[Any]:
    """A file or folder's place, count, size and last change: cheap, where a hash would read the whole bag."""
    facts = [file.stat() for file in (path, *path.rglob("*")) if file.is_file()]
    return [
        str(path.resolve()),
        len(facts),
        sum(f.st_size for f in facts),
        max((f.st_mtime_ns for f in facts), default=0),
    ]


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

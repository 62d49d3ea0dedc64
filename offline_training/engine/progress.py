"""Progress as lines of a log, which a terminal, a redirected stream and the run's log file all get."""

import logging
import logging.handlers
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

logger = logging.getLogger(__name__)

T = TypeVar("T")

LOG_FILE = "train.log"
REPORT_EVERY_S = 15


def reported(items: Iterable[T], title: str, total: int) -> Iterator[T]:
    """`items`, with a line now and then that says how far they are."""
    started = last = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if (now := time.monotonic()) > last + REPORT_EVERY_S:
            logger.info("%s: %d of %d, %.0f s left", title, done, total, (now - started) * (total - done) / done)
            last = now


class _LogFile(logging.FileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        raise  # A full disk ends the run with its name, and not with a traceback for each line.


@contextmanager
def run_log() -> Iterator[Callable[[Path], None]]:
    """Keeps the lines until it is given the run's folder, and from then on adds them to its `LOG_FILE`."""
    package, files = logging.getLogger("offline_training"), []
    waiting, level = logging.handlers.MemoryHandler(capacity=1), package.level

    def write_in(run: Path) -> None:
        files.append(file := _LogFile(run / LOG_FILE, encoding="utf-8", errors="backslashreplace"))
        file.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
        waiting.setTarget(file)
        waiting.flush()

    package.addHandler(waiting)
    package.setLevel(min(package.getEffectiveLevel(), logging.INFO))
    try:
        yield write_in
    finally:
        package.removeHandler(waiting)
        package.setLevel(level)
        for handler in (waiting, *files):
            handler.close()

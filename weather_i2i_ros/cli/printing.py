"""The lines that end a run."""

import sys
from pathlib import Path

from weather_i2i_ros.recordings.recording import Skipped


def plain(text: str) -> str:
    """Names from a recording must not steer the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def print_skipped(skipped: Skipped) -> None:
    for loss in skipped.losses:
        print(plain(loss), file=sys.stderr)
    for reason in skipped.reasons:
        print(plain(f"skipped {reason}"), file=sys.stderr)
    if more := skipped.count - len(skipped.reasons):
        print(f"skipped {more} more", file=sys.stderr)


def print_written(count: int, out: Path, skipped: Skipped) -> None:
    print_skipped(skipped)
    print(f"wrote {count} frame{'s' * (count != 1)} to {out}" + (f"; skipped {skipped.count}" if skipped.count else ""))

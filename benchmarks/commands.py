"""Start-up of each command, and how time and memory grow with ten times the input."""

import os
import sys
import tempfile
from pathlib import Path

from common import foggy_frames, print_machine, timed_command

from weather_i2i_ros.images.compressed import encode_image

JPEG = encode_image(foggy_frames(None, (360, 640), 1)[0], ".jpg")


def drive(folder: Path, count: int) -> Path:
    """Frames 5 cm apart: 30 Hz in slow traffic."""
    folder.mkdir()
    for number in range(count):
        if number % 10_000 == 0:  # File systems limit the links to one file.
            (original := folder / f"{number}.jpg").write_bytes(JPEG)
        else:
            os.link(original, folder / f"{number}.jpg")
    rows = (f"{number}.jpg,{number / 30},{number * 0.05},0\n" for number in range(count))
    (folder / "poses.csv").write_text("file,time,x,y\n" + "".join(rows))
    return folder


print_machine()
with tempfile.TemporaryDirectory() as name:
    root = Path(name)
    one = drive(root / "one", 1) / "0.jpg"
    for words in (
        ["--help"],
        ["train", "--help"],
        ["inspect", one],
        ["translate", one, root / "a.jpg"],
        ["occlude", one, root / "b.jpg", "--kind", "dirt"],
    ):
        seconds, megabytes = timed_command(*words)
        print(f"{words[0]}{' --help' * (words[1:] == ['--help'])}: {seconds:.2f} s, {megabytes:.0f} MB")
    for verb, usual in (("translate", 300), ("occlude", 300), ("evaluate", 100), ("pair", 10_000)):
        if sys.argv[1:] and verb not in sys.argv[1:]:
            continue
        results = []
        for count in (usual, 10 * usual):
            source, out = drive(root / f"{verb}{count}", count), root / f"out_{verb}{count}"
            options = {
                "translate": [out],
                "occlude": [out, "--kind", "raindrops", "--sequence"],
                "evaluate": ["--out", out, "--sequence", "--detector", "none", "--max-frames", count],
                "pair": [drive(root / f"sunny{verb}{count}", count), "--out", out],
            }
            results.append(timed_command(verb, source, *options[verb]))
        (short, small), (long, large) = results
        print(
            f"{verb}, {usual:,} and {10 * usual:,} frames: {short:.1f} and {long:.1f} s ({long / short:.1f} times), "
            f"{small:.0f} and {large:.0f} MB"
        )

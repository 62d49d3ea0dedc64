import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="IN", help="a bag, a video, a folder of images or an image")


def run(arguments: argparse.Namespace) -> None:
    from weather_i2i_ros.cli.printing import plain, print_skipped
    from weather_i2i_ros.recordings.paths import is_bag, open_media
    from weather_i2i_ros.reporting.describe import describe_bag, describe_media

    recording = None if is_bag(arguments.source) else open_media(arguments.source, sequence=False)
    for line in describe_media(recording) if recording else describe_bag(arguments.source):
        print(plain(line))
    if recording:
        print_skipped(recording.skipped)

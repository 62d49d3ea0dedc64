import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="IN", help="a bag, a video, a folder of images or an image")


def run(arguments: argparse.Namespace) -> None:
    from weather_i2i_ros.cli.summary import plain, print_skipped
    from weather_i2i_ros.recordings.describe import describe_bag, describe_pictures
    from weather_i2i_ros.recordings.paths import is_bag, open_pictures

    recording = None if is_bag(arguments.source) else open_pictures(arguments.source, sequence=False)
    for line in describe_pictures(recording) if recording else describe_bag(arguments.source):
        print(plain(line))
    if recording:
        print_skipped(recording.skipped)

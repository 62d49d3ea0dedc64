import argparse
from pathlib import Path

from weather_i2i_ros.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="IN", help="a bag or a video")
    parser.add_argument("out", type=Path, metavar="OUT", help="a folder for the JPEG files")
    parser.add_argument("--camera", action="append", default=[], metavar="TOPIC", help="in a bag (default: all)")
    parser.add_argument(
        "--every", type=options.positive, metavar="SECONDS", help="between frames (default: all frames)"
    )
    options.add_bit_depth(parser)
    parser.add_argument("--overwrite", action="store_true", help="replace the frames of an earlier run in OUT")


def run(arguments: argparse.Namespace) -> None:
    from weather_i2i_ros.cli.printing import print_written
    from weather_i2i_ros.evaluation.labelling import export_frames
    from weather_i2i_ros.recordings.cameras import open_cameras

    recording = open_cameras(arguments.source, topics=arguments.camera, bit_depth=arguments.bit_depth)
    count = export_frames(recording, arguments.out, arguments.every, arguments.overwrite)
    print_written(count, arguments.out, recording.skipped)

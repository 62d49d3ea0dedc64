import argparse
from pathlib import Path

from weather_i2i_ros.cli import options
from weather_i2i_ros.errors import SettingError

MAX_SECONDS = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, nargs="?", metavar="IN", help="a recording (default: a rendered drive)")
    parser.add_argument("--out", type=Path, default=Path("demo_output"), metavar="DIR", help="default: demo_output")
    parser.add_argument("--seconds", type=options.positive, default=10.0, help="how long to play (default: 10)")
    options.add_camera(parser)
    options.add_bit_depth(parser)
    options.add_model(parser)


def run(arguments: argparse.Namespace) -> None:
    from weather_i2i_ros.cli.printing import print_skipped
    from weather_i2i_ros.demo.run import run_demo
    from weather_i2i_ros.recordings.paths import open_recording

    if arguments.seconds > MAX_SECONDS:
        raise SettingError(f"the demo is held in memory and plays {MAX_SECONDS} s at most; use `translate` for more")
    video, picture = arguments.out / "demo.mp4", arguments.out / "demo.png"
    if arguments.source and arguments.source.resolve() in (video.resolve(), picture.resolve()):
        raise SettingError(f"the demo would write over {arguments.source}; choose another --out")
    source = arguments.source
    recording = open_recording(source, camera=arguments.camera, bit_depth=arguments.bit_depth) if source else None
    print(run_demo(recording, arguments.out, arguments.model, arguments.seconds))
    if recording:
        print_skipped(recording.skipped)
    print(f"wrote {video} and {picture}")

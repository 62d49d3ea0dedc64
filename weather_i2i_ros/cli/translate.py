import argparse
import json

from weather_i2i_ros.cli import fleet, options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser, many=True)
    options.add_output(parser)
    options.add_translator(parser)
    fleet.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    if not fleet.wanted(arguments):
        _one(arguments)
        return 0
    from weather_i2i_ros.atomic import staged

    recordings = fleet.run("translate", arguments)
    with staged(arguments.out / "report.json") as draft:
        draft.write_text(json.dumps({"recordings": recordings}, indent=1))
    print(f"wrote {arguments.out / 'report.json'}")
    return int(fleet.any_failed(recordings))


def _one(arguments: argparse.Namespace) -> None:
    from weather_i2i_ros.cli.summary import print_written
    from weather_i2i_ros.processing.bag import rewrite_bag
    from weather_i2i_ros.processing.pictures import rewrite
    from weather_i2i_ros.processing.setup import Setup
    from weather_i2i_ros.recordings import paths

    source, out = arguments.sources[0], arguments.out
    if paths.is_bag(source):
        paths.check_bag_output(source, out, arguments.overwrite)
        setup = Setup(options.translator(arguments))
        count, skipped = rewrite_bag(source, out, arguments.camera, setup, setup.outputs)
    else:
        recording = paths.open_pictures(source, arguments.sequence)
        paths.check_output(source, out, arguments.overwrite, folder=source.is_dir())
        stream = options.translator(arguments, recording).stream()
        count = rewrite(recording, out, lambda shot: stream.process(shot.frame, shot.stamp).frame)
        skipped = recording.skipped
    print_written(count, out, skipped)

import argparse

from weather_i2i_ros.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_output(parser)
    options.add_translator(parser)


def run(arguments: argparse.Namespace) -> None:
    from weather_i2i_ros.camera.setup import Setup
    from weather_i2i_ros.cli.summary import print_written
    from weather_i2i_ros.recordings import paths
    from weather_i2i_ros.recordings.bags.rewrite import rewrite_bag
    from weather_i2i_ros.recordings.rewrite import rewrite

    source, out = arguments.source, arguments.out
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

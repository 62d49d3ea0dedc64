import argparse

from weather_i2i_ros.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_output(parser)
    options.add_translator(parser)


def run(arguments: argparse.Namespace) -> None:
    from weather_i2i_ros.cli.summary import print_written
    from weather_i2i_ros.inference.translator import Translator
    from weather_i2i_ros.recordings.paths import check_output, open_recording
    from weather_i2i_ros.recordings.rewrite import rewrite
    from weather_i2i_ros.recordings.stills import Stills

    recording = open_recording(arguments.source, arguments.sequence)
    check_output(arguments.source, arguments.out, arguments.overwrite, folder=arguments.source.is_dir())
    # Stills come in many sizes, and an engine for each would take longer than it saves.
    backend = "cpu" if arguments.backend == "auto" and isinstance(recording, Stills) else arguments.backend
    stream = Translator(arguments.model, strength=arguments.strength, backend=backend).stream()
    count = rewrite(recording, arguments.out, lambda shot: stream.process(shot.frame, shot.stamp).frame)
    print_written(count, arguments.out, recording.skipped)

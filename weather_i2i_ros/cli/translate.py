import argparse

from weather_i2i_ros.cli import fleet, options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser, many=True)
    options.add_output(parser)
    options.add_translator(parser)
    fleet.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from weather_i2i_ros.cli.printing import print_written
    from weather_i2i_ros.processing.translate import translate_recording

    sources, out, chosen = arguments.sources, arguments.out, options.translation(arguments, arguments.camera)
    if not fleet.wanted(arguments):
        count, skipped = translate_recording(sources[0], out, chosen)
        print_written(count, out, skipped)
        return 0
    from weather_i2i_ros.fleet.run import translate_fleet
    from weather_i2i_ros.fleet.work import Translation

    report = translate_fleet(sources, out, Translation(chosen), fleet.chosen(arguments), fleet.progress(len(sources)))
    print(f"wrote {out / 'report.json'}")
    return int(fleet.any_failed(report))

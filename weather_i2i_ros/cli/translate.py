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
    from weather_i2i_ros.cli.printing import print_written
    from weather_i2i_ros.processing.translate import TranslateOptions, translate_recording

    chosen = TranslateOptions(
        model=arguments.model,
        strength=arguments.strength,
        backend=arguments.backend,
        style=arguments.style,
        sequence=arguments.sequence,
        cameras=tuple(arguments.camera),
        bit_depth=arguments.bit_depth,
        overwrite=arguments.overwrite,
    )
    count, skipped = translate_recording(arguments.sources[0], arguments.out, chosen)
    print_written(count, arguments.out, skipped)

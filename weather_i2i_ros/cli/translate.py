import argparse
import dataclasses

from weather_i2i_ros.cli import fleet, options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser, many=True)
    options.add_output(parser)
    options.add_translator(parser)
    text = "an image that is black where the frame is not the scene; that part is left as it is"
    parser.add_argument("--scene-mask", default="", metavar="FILE", help=text)
    options.add_for_camera(parser, "--camera-model", "M", "one camera's --model")
    options.add_for_camera(parser, "--camera-strength", "S", "one camera's --strength", float)
    options.add_for_camera(parser, "--camera-mask", "FILE", "one camera's --scene-mask")
    text = "cameras that share one correction (default: left and right siblings)"
    parser.add_argument("--group", type=_topics, action="append", default=[], metavar="A,B", help=text)
    fleet.add_arguments(parser)


def _topics(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split())


def run(arguments: argparse.Namespace) -> int:
    from weather_i2i_ros.cli.printing import print_written
    from weather_i2i_ros.processing.translate import translate_recording

    sources, out = arguments.sources, arguments.out
    chosen = dataclasses.replace(
        options.translation(arguments, arguments.camera),
        scene_mask=arguments.scene_mask,
        storage=arguments.storage,
        replace=arguments.replace,
        groups=tuple(arguments.group),
        output_namespaces=arguments.output_namespace,
        camera_models=arguments.camera_model,
        camera_strengths=arguments.camera_strength,
        camera_masks=arguments.camera_mask,
    )
    if not fleet.wanted(arguments):
        count, skipped = translate_recording(sources[0], out, chosen)
        print_written(count, out, skipped)
        return 0
    from weather_i2i_ros.fleet.run import translate_fleet
    from weather_i2i_ros.fleet.work import Translation

    report = translate_fleet(sources, out, Translation(chosen), fleet.chosen(arguments), fleet.progress(len(sources)))
    print(f"wrote {out / 'report.json'}")
    return int(fleet.any_failed(report))

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from weather_i2i_ros.cli import options
from weather_i2i_ros.occlusions import DEFAULT_SEVERITY, KINDS

if TYPE_CHECKING:
    from weather_i2i_ros.occlusions.occlusion import Occlusion
    from weather_i2i_ros.recordings.recording import Skipped


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_output(parser)
    parser.add_argument("--kind", required=True, choices=KINDS)
    parser.add_argument("--severity", type=float, default=DEFAULT_SEVERITY, metavar="0..5", help="default: 3")
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    options.add_parameters(parser, "wins over severity")
    parser.add_argument("--depth", metavar="SOURCE", help="for fog: a topic of the bag, or a folder or file of depth")
    parser.add_argument("--masks", type=Path, metavar="DIR", help="write masks there; a bag has them as a topic")
    parser.add_argument("--model", default="", metavar="M", help="a guided generator, to change the weather first")
    options.add_style(parser)
    parser.set_defaults(strength=1.0, backend="auto")


def run(arguments: argparse.Namespace) -> None:
    from weather_i2i_ros.cli.printing import print_written
    from weather_i2i_ros.occlusions.occlusion import Occlusion
    from weather_i2i_ros.occlusions.parameters import read_values
    from weather_i2i_ros.recordings.paths import is_bag
    from weather_i2i_ros.settings import require

    require(arguments.kind == "fog" or not arguments.depth, "--depth is for --kind fog")
    require(bool(arguments.model or not arguments.style), "--style needs --model")
    values = read_values(arguments.kind, arguments.params, arguments.set)
    occlusion = Occlusion.from_values(arguments.kind, arguments.severity, arguments.seed, values)
    count, skipped = (_bag if is_bag(arguments.source) else _media)(arguments, occlusion)
    print_written(count, arguments.out, skipped)


def _bag(arguments: argparse.Namespace, occlusion: "Occlusion") -> tuple[int, "Skipped"]:
    from weather_i2i_ros.inference.translator import Translator
    from weather_i2i_ros.processing.bag import rewrite_bag
    from weather_i2i_ros.processing.bag_plan import BagOptions
    from weather_i2i_ros.processing.setup import Setup
    from weather_i2i_ros.recordings.outputs import check_bag_output
    from weather_i2i_ros.recordings.topics import occlusion_types
    from weather_i2i_ros.settings import require

    require(not arguments.masks, f"a bag gets its masks as the topic {occlusion.kind}/mask; leave out --masks")
    check_bag_output(arguments.source, arguments.out, arguments.overwrite, arguments.storage)
    weather = options.translator(arguments) if arguments.model else None
    setup = Setup(Translator(backend="cpu"), {occlusion.kind: occlusion}, weather=weather)
    for_bag = BagOptions(
        arguments.camera,
        arguments.bit_depth,
        arguments.storage,
        arguments.replace,
        dict(arguments.output_namespace),
        depth_topic=arguments.depth,
    )
    return rewrite_bag(arguments.source, arguments.out, setup, occlusion_types(occlusion.kind), for_bag)


def _media(arguments: argparse.Namespace, occlusion: "Occlusion") -> tuple[int, "Skipped"]:
    from weather_i2i_ros.processing.occlude import mask_name, occlude_media
    from weather_i2i_ros.recordings.outputs import check_folder_output, check_media_output, check_output
    from weather_i2i_ros.recordings.paths import open_media
    from weather_i2i_ros.settings import require

    source, out, masks = arguments.source, arguments.out, arguments.masks
    for_bag = arguments.storage or arguments.output_namespace
    require(not for_bag, f"{source} is not a bag, so it has no storage to choose and no topics to name")
    recording = open_media(source, arguments.sequence, arguments.bit_depth)
    depth = Path(arguments.depth) if arguments.depth else None
    if depth:
        check_output(depth, out, arguments.overwrite, folder=source.is_dir())
    check_media_output(recording, out, arguments.overwrite)
    if masks:
        for kept in filter(None, (depth, out)):
            check_output(kept, masks, arguments.overwrite, folder=True)
        check_folder_output(recording, masks, map(mask_name, recording.listing()), arguments.overwrite)
    weather = options.translator(arguments, recording) if arguments.model else None
    return occlude_media(recording, out, occlusion, depth, masks, weather), recording.skipped

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from weather_i2i_ros.cli import options
from weather_i2i_ros.occlusions import DEFAULT_SEVERITY, KINDS, kinds_of, takes_depth

if TYPE_CHECKING:
    from weather_i2i_ros.occlusions.occlusion import Renderer
    from weather_i2i_ros.recordings.recording import Skipped


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_output(parser)
    text = f"{', '.join(KINDS)}; repeat it to stack them"
    parser.add_argument("--kind", required=True, action="append", type=options.stack, metavar="KIND", help=text)
    how_much = parser.add_mutually_exclusive_group()
    how_much.add_argument("--severity", type=float, default=DEFAULT_SEVERITY, metavar="0..5", help="default: 3")
    options.add_ramp(how_much, "severities by seconds from the first frame, such as 0=0,30=5")
    text = "count the ramp's seconds from this stamp instead"
    parser.add_argument("--ramp-start", type=float, metavar="STAMP", help=text)
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    options.add_parameters(parser, "wins over severity")
    parser.add_argument("--depth", metavar="SOURCE", help="for fog, rain and snow: a topic, folder or file")
    parser.add_argument("--masks", type=Path, metavar="DIR", help="write masks there; a bag has them as a topic")
    parser.add_argument("--model", default="", metavar="M", help="a guided generator, to change the weather first")
    options.add_style(parser)
    parser.set_defaults(strength=1.0, backend="auto")


def run(arguments: argparse.Namespace) -> None:
    from weather_i2i_ros.cli.printing import print_written
    from weather_i2i_ros.occlusions.parameters import read_values_by_kind
    from weather_i2i_ros.occlusions.ramp import Ramp
    from weather_i2i_ros.occlusions.stack import Stack
    from weather_i2i_ros.recordings.paths import is_bag
    from weather_i2i_ros.settings import require

    require(bool(arguments.model or not arguments.style), "--style needs --model")
    require(bool(arguments.ramp) or arguments.ramp_start is None, "--ramp-start needs --ramp")
    severity = Ramp.parse([arguments.ramp], arguments.ramp_start) if arguments.ramp else arguments.severity
    values = read_values_by_kind(kinds_of("+".join(arguments.kind)), arguments.params, arguments.set)
    occlusion = Stack.from_values(severity, arguments.seed, values)
    followed = not arguments.ramp or any(each.ramp for each in occlusion.occlusions)
    require(followed, f"the ramp would not change {occlusion.kind}, since its parameters give it a severity")
    require(takes_depth(occlusion.kind) or not arguments.depth, "--depth is for --kind fog, rain or snow")
    count, skipped = (_bag if is_bag(arguments.source) else _media)(arguments, occlusion)
    print_written(count, arguments.out, skipped)


def _bag(arguments: argparse.Namespace, occlusion: "Renderer") -> tuple[int, "Skipped"]:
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


def _media(arguments: argparse.Namespace, occlusion: "Renderer") -> tuple[int, "Skipped"]:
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

import argparse
from pathlib import Path

from weather_i2i_ros.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("clear", type=Path, metavar="CLEAR", help="a bag, a video or a folder with a clean lens")
    parser.add_argument("occluded", type=Path, metavar="OCCLUDED", help="the same camera, occluded, anywhere")
    parser.add_argument("--kind", required=True, choices=("raindrops", "dirt", "fog"))
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="YAML; a page is written beside it")
    parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")
    options.add_camera(parser)
    options.add_parameters(parser, "where the search starts, and the values that are not estimated")
    parser.add_argument(
        "--only", action="append", default=[], metavar="KEY", help="estimate this parameter, and no other"
    )
    parser.add_argument("--depth", type=Path, metavar="DIR", help="for fog: the depth of the clear frames")
    parser.add_argument("--method", choices=("regression", "adversarial"), default="regression")
    parser.add_argument("--minutes", type=options.positive, default=4.0, metavar="N", help="default: 4")


def run(arguments: argparse.Namespace) -> None:
    from offline_training.estimate import estimate
    from offline_training.estimation.fit import Search, page_of
    from weather_i2i_ros.occlusions.parameters import read_values
    from weather_i2i_ros.recordings.outputs import check_output
    from weather_i2i_ros.settings import require

    require(arguments.kind == "fog" or not arguments.depth, "--depth is for --kind fog")
    search = Search(arguments.kind, read_values(arguments.kind, arguments.params, arguments.set), arguments.only)
    for kept in (arguments.clear, arguments.occluded):
        for out in (arguments.out, page_of(arguments.out)):
            check_output(kept, out, arguments.overwrite, folder=False)
    estimate(
        arguments.clear, arguments.occluded, arguments.out, search, paper=arguments.method == "adversarial",
        minutes=arguments.minutes, depth=arguments.depth, camera=arguments.camera,
    )  # fmt: skip
    print(f"wrote {arguments.out} and {page_of(arguments.out)}")

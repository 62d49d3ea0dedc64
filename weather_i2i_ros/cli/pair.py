import argparse
from pathlib import Path

from weather_i2i_ros.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("adverse", type=Path, nargs="+", metavar="ADVERSE", help="one or more drives in bad weather")
    parser.add_argument("sunny", type=Path, metavar="SUNNY", help="the same route in sun")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="for pairs.csv, pairs.html and the images"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace the pairs in DIR")
    options.add_camera(parser)
    options.add_bit_depth(parser)
    parser.add_argument("--max-distance", type=options.positive, default=3.0, metavar="M", help="default: 3")
    parser.add_argument("--spacing", type=options.positive, default=1.0, metavar="M", help="between pairs (default: 1)")
    parser.add_argument("--gap", type=options.positive, metavar="N", help="between splits (default: 20 m, or 5 frames)")
    parser.add_argument(
        "--splits",
        type=options.positive,
        nargs=3,
        default=(0.7, 0.1, 0.2),
        metavar=("TRAIN", "VAL", "TEST"),
        help="shares of the route",
    )
    parser.add_argument("--no-register", action="store_true", help="do not align each pair")
    parser.add_argument(
        "--no-check", action="store_true", help="trust positions, names or order, whatever the pictures show"
    )


def run(arguments: argparse.Namespace) -> None:
    from offline_training.pairing.run import Options, pair
    from weather_i2i_ros.cli.printing import plain

    given = arguments.camera, arguments.max_distance, arguments.spacing, arguments.gap, tuple(arguments.splits)
    options = Options(
        *given,
        register=not arguments.no_register,
        overwrite=arguments.overwrite,
        check=not arguments.no_check,
        bit_depth=arguments.bit_depth,
    )
    for line in pair(arguments.adverse, arguments.sunny, arguments.out, options):
        print(plain(line))

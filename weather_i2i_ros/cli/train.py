import argparse
from pathlib import Path

from weather_i2i_ros.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", help="a YAML file, or the name of a preset")
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the training data")
    parser.add_argument("--out", type=Path, required=True, metavar="RUN", help="a run there is resumed")
    parser.add_argument("--minutes", type=options.positive, metavar="N", help="a time budget, in place of steps")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="override the config")
    text = "for the closing evaluation of the test pairs: a detector as for evaluate, or none"
    parser.add_argument("--detector", metavar="M", help=f"{text} (default: facebook/detr-resnet-50)")


def run(arguments: argparse.Namespace) -> None:
    from offline_training.config import load_config
    from offline_training.run import train
    from offline_training.summary import PAGE
    from weather_i2i_ros.evaluation.options import Options

    budget = [f"minutes={arguments.minutes}"] if arguments.minutes else []
    config = load_config(arguments.config, arguments.set + budget)
    detector = arguments.detector or Options.detector
    model = train(config, arguments.data, arguments.out, Options(detector=None if detector == "none" else detector))
    if model:
        print(f"wrote {model} and {arguments.out / PAGE}")

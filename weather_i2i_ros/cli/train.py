import argparse
from pathlib import Path

from weather_i2i_ros.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", help="a YAML file, or the name of a preset")
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the training data")
    parser.add_argument("--out", type=Path, required=True, metavar="RUN", help="a run there is resumed")
    parser.add_argument("--minutes", type=options.positive, metavar="N", help="a time budget, in place of steps")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="override the config")


def run(arguments: argparse.Namespace) -> None:
    from offline_training.config import load_config
    from offline_training.run import train

    budget = [f"minutes={arguments.minutes}"] if arguments.minutes else []
    model = train(load_config(arguments.config, arguments.set + budget), arguments.data, arguments.out)
    if model:
        print(f"wrote {model}")

"""Options that several verbs share."""

import argparse
import math
from pathlib import Path


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"must be above 0, got {text}")
    return float(text)


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default="", metavar="M", help="a model folder (default: the packaged model)")


def add_translator(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("--strength", type=float, default=1.0, metavar="S", help="0 to 1 (default: 1)")
    parser.add_argument("--backend", default="auto", help="auto (default), tensorrt, torch or cpu")


def add_input(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="IN", help="a video, a folder of images or an image")
    parser.add_argument("--sequence", action="store_true", help="a folder is one drive at 10 Hz, not unrelated stills")


def add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("out", type=Path, metavar="OUT", help="of the same sort as IN")
    parser.add_argument("--overwrite", action="store_true", help="replace OUT if it exists")

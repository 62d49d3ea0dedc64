"""The options about boxes that `evaluate` and `tune` share."""

import argparse
from pathlib import Path
from typing import Any


def add_arguments(group: "argparse._ActionsContainer", without_labels: str = "") -> None:
    add = group.add_argument
    text = "boxes: COCO's JSON, a YOLO data.yaml, or a folder of YOLO text files"
    add("--labels", type=Path, metavar="L", help=f"{text}; {without_labels}" if without_labels else text)
    text = "classes to judge as one, as lorry=truck,cone=ignore or a YAML file"
    add("--class-map", action="append", default=[], metavar="MAP", help=text)
    add(
        "--main-class",
        metavar="NAME",
        help="the class that decides (default: vehicle, else person, else the commonest)",
    )
    text = "the score from which a detection counts, as you deploy it (default: 0.7)"
    add("--threshold", type=float, metavar="SCORE", help=text)
    add("--no-check", action="store_true", help="trust that labels and reference frames go with the frames")


def chosen(arguments: argparse.Namespace) -> dict[str, Any]:
    """As fields of an evaluation's Options."""
    from weather_i2i_ros.perception.class_map import read_rules

    given = {key: getattr(arguments, key) for key in ("labels", "main_class", "threshold", "no_check")}
    given["class_map"] = tuple(read_rules(arguments.class_map))
    return {key: value for key, value in given.items() if value is not None}

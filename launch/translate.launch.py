"""Starts translate_node. An argument left empty keeps the value in `params_file`."""

import atexit
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node

from weather_i2i_ros.node.parameters import PARAMETERS
from weather_i2i_ros.node.transport import profile_settings

# ROS merges the sections of all parameter files by name, and applies them in the order in which each name first
# appeared. So under `/**`, where launch_ros puts them, arguments lose to any section that follows a file's own `/**`.
# This name matches the node in any namespace and is spelt as no file would spell it, so it comes last.
ARGUMENTS_SECTION = "/**/**/**/translate_node"


class _RosDumper(yaml.SafeDumper):
    """Quotes every text: ROS would read `y` as true and `1e3` as a number, which PyYAML leaves bare."""


_RosDumper.add_representer(str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, '"'))


def _number(text: str) -> float | str:
    with suppress(ValueError):  # The node says what is wrong with it.
        return float(text)
    return text


def _list(name: str, text: str) -> Any:
    """As `a`, `a,b` or `[a, b]`. Commas without brackets make one group."""
    if name == "groups" and not text.startswith("["):
        return text
    if not text.startswith("["):  # YAML has no way to leave an entry out.
        text = "[" + ",".join(item if item.strip() else '""' for item in text.split(",")) + "]"
    items = [",".join(item) if isinstance(item, list) else item for item in yaml.load(text, yaml.BaseLoader)]
    if name == "strengths":
        numbers = [_number(item or "1") for item in items]
        return numbers if numbers and all(isinstance(number, float) for number in numbers) else items or ""
    return items if any(items) else ""


def _value(name: str, text: str, default: Any) -> Any:
    if isinstance(default, str):
        return text
    if isinstance(default, list):
        return _list(name, text)
    return _number(text) if isinstance(default, float) else yaml.safe_load(text)


def _remappings(text: str) -> list[tuple[str, ...]]:
    rules = [tuple(rule.strip().split(":=")) for rule in text.split(",") if rule.strip()]
    if any(len(rule) != 2 for rule in rules):
        raise ValueError(f"remap must be FROM:=TO, or several with commas between them, got {text!r}")
    return rules


def _parameter_file(values: dict[str, Any]) -> str:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="launch_arguments_", delete=False) as file:
        yaml.dump({ARGUMENTS_SECTION: {"ros__parameters": values}}, file, _RosDumper)
    atexit.register(Path(file.name).unlink, missing_ok=True)
    return file.name


def _start(context: LaunchContext) -> list[Any]:
    arguments = context.launch_configurations
    given = {name: _value(name, arguments[name], p.default) for name, p in PARAMETERS.items() if arguments[name]}
    if arguments["use_sim_time"]:
        given["use_sim_time"] = yaml.safe_load(arguments["use_sim_time"])
    files = [os.path.expanduser(arguments["params_file"])] if arguments["params_file"] else []
    if files and not os.path.isfile(files[0]):  # launch_ros would only warn, and run on defaults.
        raise FileNotFoundError(f"params_file {files[0]} does not exist")
    common = {"package": "weather_i2i_ros", "additional_env": profile_settings(os.environ), "output": "screen"}
    actions = []
    if arguments["bag"]:
        bag = os.path.expanduser(arguments["bag"])
        if "cameras" not in given and not files:
            from weather_i2i_ros.node.replay import cameras_in

            given["cameras"] = cameras_in(Path(bag))
        options = [bag, *(["--loop"] if yaml.safe_load(arguments["loop"]) else [])]
        actions.append(Node(executable="replay_bag", arguments=options, **common))
    if given:
        files.append(_parameter_file(given))
    namespace, remappings = arguments["namespace"] or None, _remappings(arguments["remap"])
    node = Node(executable="translate_node", namespace=namespace, parameters=files, remappings=remappings, **common)
    return [node, *actions]


def generate_launch_description() -> LaunchDescription:
    descriptions = {name: f"{p.description} Default: {p.default!r}." for name, p in PARAMETERS.items()} | {
        "params_file": "A ROS parameter file, such as a copy of config/translate.yaml.",
        "bag": "A bag whose cameras are played into the node, once something listens to it.",
        "loop": "true to play the bag again and again.",
        "namespace": "The node's namespace.",
        "remap": "FROM:=TO for a topic of the node, or several with commas between them.",
        "use_sim_time": "true to stamp /diagnostics with /clock.",
    }
    arguments = [DeclareLaunchArgument(n, default_value="", description=d) for n, d in descriptions.items()]
    return LaunchDescription([*arguments, OpaqueFunction(function=_start)])

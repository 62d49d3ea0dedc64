"""Starts translate_node. An argument left empty keeps the value in `params_file`."""

import os
from pathlib import Path
from typing import Any

import yaml
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from weather_i2i_ros.node.parameters import PARAMETERS
from weather_i2i_ros.node.transport import profile_settings


def _value(text: str, default: Any) -> Any:
    if isinstance(default, str):
        return ParameterValue(text, value_type=str)
    if isinstance(default, list):  # As `a`, `a,b` or `[a, b]`.
        items = [item or "" for item in yaml.load(text if text.startswith("[") else f"[{text}]", yaml.BaseLoader)]
        return ParameterValue(items, value_type=list[str]) if any(items) else ""
    return yaml.safe_load(text)


def _start(context: LaunchContext) -> list[Any]:
    arguments = context.launch_configurations
    given = {name: _value(arguments[name], p.default) for name, p in PARAMETERS.items() if arguments[name]}
    if arguments["use_sim_time"]:
        given["use_sim_time"] = _value(arguments["use_sim_time"], False)
    files = [os.path.expanduser(arguments["params_file"])] if arguments["params_file"] else []
    if files and not os.path.isfile(files[0]):  # launch_ros would only warn, and run on defaults.
        raise FileNotFoundError(f"params_file {files[0]} does not exist")
    common = {"package": "weather_i2i_ros", "additional_env": profile_settings(os.environ), "output": "screen"}
    actions = []
    if arguments["bag"]:
        bag = os.path.expanduser(arguments["bag"])
        if "cameras" not in given and not files:
            from weather_i2i_ros.node.replay import cameras_in

            given["cameras"] = ParameterValue(cameras_in(Path(bag)), value_type=list[str])
        options = [bag, *(["--loop"] if _value(arguments["loop"] or "false", False) else [])]
        actions.append(Node(executable="replay_bag", arguments=options, **common))
    node = Node(
        executable="translate_node",
        namespace=arguments["namespace"] or None,
        parameters=[*files, *([given] if given else [])],
        **common,
    )
    return [node, *actions]


def generate_launch_description() -> LaunchDescription:
    descriptions = {name: f"{p.description} Default: {p.default!r}." for name, p in PARAMETERS.items()} | {
        "params_file": "A ROS parameter file, such as a copy of config/translate.yaml.",
        "bag": "A bag whose cameras are played into the node, once something listens to it.",
        "loop": "true to play the bag again and again.",
        "namespace": "The node's namespace.",
        "use_sim_time": "true to stamp /diagnostics with /clock.",
    }
    arguments = [DeclareLaunchArgument(n, default_value="", description=d) for n, d in descriptions.items()]
    return LaunchDescription([*arguments, OpaqueFunction(function=_start)])

"""Starts translate_node. An argument left empty keeps the value in `params_file`."""

import os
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
        items = [item.strip(" '\"") for item in text.strip("[] ").split(",")]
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
    node = Node(
        package="weather_i2i_ros",
        executable="translate_node",
        namespace=arguments["namespace"] or None,
        parameters=[*files, *([given] if given else [])],
        additional_env=profile_settings(os.environ),
        output="screen",
    )
    return [node]


def generate_launch_description() -> LaunchDescription:
    descriptions = {name: f"{p.description} Default: {p.default!r}." for name, p in PARAMETERS.items()} | {
        "params_file": "A ROS parameter file, such as a copy of config/translate.yaml.",
        "namespace": "The node's namespace.",
        "use_sim_time": "true to stamp /diagnostics with /clock.",
    }
    arguments = [DeclareLaunchArgument(n, default_value="", description=d) for n, d in descriptions.items()]
    return LaunchDescription([*arguments, OpaqueFunction(function=_start)])

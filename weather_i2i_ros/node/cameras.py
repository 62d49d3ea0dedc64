"""The parameters that say which cameras there are, checked."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from weather_i2i_ros.node.parameters import for_each_camera, string_list
from weather_i2i_ros.recordings.topics import SUNNY_IMAGE, CameraTopics, camera_groups, distinct_cameras
from weather_i2i_ros.settings import require

NO_GROUPS = "none"

Resolver = Callable[[str, str], str]
"""From a parameter's name and a topic in it, to the topic's full name."""


class Camera(NamedTuple):
    topics: CameraTopics
    given: str
    """Its topic as it was typed."""
    group: tuple[str, ...]
    depth_topic: str


def named_cameras(values: Mapping[str, Any], expand: Resolver, remap: Resolver) -> list[Camera]:
    """`expand` adds the node's namespace, and `remap` applies its remappings too."""
    given = list(filter(None, string_list(values, "cameras")))
    images = [remap("cameras", topic) for topic in given]
    namespaces = [
        name and expand("output_namespaces", name.rstrip("/") or name)
        for name in for_each_camera(values, "output_namespaces", len(images))
    ]
    cameras = distinct_cameras(images, dict(zip(images, namespaces, strict=True)))
    outputs = [remap("cameras", camera.output(SUNNY_IMAGE)) for camera in cameras]
    for image, output in zip(images, outputs, strict=True):
        require(image not in (output, f"{output}/compressed"), f"{image} would be both a camera and its own result")
        require(outputs.count(output) == 1, f"two cameras' results are remapped to {output}")
    groups = {topic: group for group in camera_groups(images, _chosen_groups(values, images, remap)) for topic in group}
    depths = [name and remap("depth_topics", name) for name in for_each_camera(values, "depth_topics", len(images))]
    return [
        Camera(topics, name, groups[topics.image], depth)
        for topics, name, depth in zip(cameras, given, depths, strict=True)
    ]


def _chosen_groups(values: Mapping[str, Any], images: list[str], remap: Resolver) -> list[list[str]]:
    entries = list(filter(None, string_list(values, "groups")))
    if [entry.lower() for entry in entries] == [NO_GROUPS]:
        return [[image] for image in images]
    groups = [[remap("groups", topic) for topic in re.findall(r"[^,\s]+", entry)] for entry in entries]
    require(
        len(groups) < 2 or any(len(group) > 1 for group in groups),
        f'groups has one camera in each entry; write "{",".join(entries)}" in quotes for one group, or {NO_GROUPS}',
    )
    return groups

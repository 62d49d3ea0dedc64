"""Which of a bag's cameras get what. All that can be refused is refused here, before any frame is worked on."""

import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from weather_i2i_ros.errors import RecordingError
from weather_i2i_ros.images import messages
from weather_i2i_ros.inference.group import Group
from weather_i2i_ros.processing.bag_camera import RewrittenCamera
from weather_i2i_ros.processing.pipeline import Pipeline
from weather_i2i_ros.processing.setup import Setup
from weather_i2i_ros.recordings.bags.bag import Bag
from weather_i2i_ros.recordings.bags.camera import require_cameras
from weather_i2i_ros.recordings.bags.names import legal_name
from weather_i2i_ros.recordings.bags.records import Record
from weather_i2i_ros.recordings.bags.summary import BagSummary
from weather_i2i_ros.recordings.bags.writer import BagFormat
from weather_i2i_ros.recordings.outputs import is_one_file
from weather_i2i_ros.recordings.paths import bag_storage
from weather_i2i_ros.recordings.recording import Skipped
from weather_i2i_ros.recordings.suffixes import file_type
from weather_i2i_ros.recordings.topics import SUNNY_IMAGE, camera_groups, distinct_cameras
from weather_i2i_ros.settings import require, suggestion

T = TypeVar("T")

_JPEG_BYTES_PER_PIXEL = 0.6  # Noisy frames at quality 95.
_VIDEO_BYTES_PER_PIXEL = 0.1
_BYTES_PER_MESSAGE = 100


@dataclass(frozen=True)
class BagOptions:
    cameras: Sequence[str] = ()
    """Image topics. With none, all its cameras."""
    bit_depth: int = 0
    storage: str = ""
    """mcap or sqlite3. With neither, the source's."""
    replace: bool = False
    """The result takes the camera's own topic and encoding."""
    output_namespaces: Mapping[str, str] = field(default_factory=dict)
    groups: Sequence[Sequence[str]] = ()
    setups: Mapping[str, Setup] = field(default_factory=dict)
    """For the cameras that have one of their own."""
    depth_topic: str | None = None


def plan_cameras(
    bag: Bag, summary: BagSummary, setup: Setup, outputs: Collection[str], options: BagOptions, skipped: Skipped
) -> list[RewrittenCamera]:
    chosen, passed_over = require_cameras(bag, summary, options.cameras)
    names = [camera.topic.name for camera in chosen]
    setups, depths = _by_topic(options.setups, summary, names), options.depth_topic
    require(not depths or len(names) == 1, "--depth is for one camera; choose it with --camera")
    groups = camera_groups(names, [[summary.named(name).topic.name for name in group] for group in options.groups])
    shared = {name: group for members in groups if len(members) > 1 for group in [Group()] for name in members}
    for members in groups if SUNNY_IMAGE in outputs else ():
        if len({id(setups.get(name, setup).translator.selection) for name in members}) > 1:
            skipped.note(f"{' and '.join(members)} have different models, so they cannot share a correction")
    replacement = next(name for name in outputs if name.endswith("/image")) if options.replace else ""
    if replacement:  # The camera's own calibration still stands.
        outputs = [name for name in outputs if not name.endswith("/camera_info")]
    cameras = []
    for topics in distinct_cameras(names, _by_topic(options.output_namespaces, summary, names)):
        name, own = topics.image, setups.get(topics.image, setup)
        added = [
            topics.output(output) + end for output in outputs if output != replacement for end in ("", "/compressed")
        ]
        if taken := [topic for topic in added if topic in summary.counts]:
            raise RecordingError(f"{bag.path} already has {taken[0]}; start from the original recording")
        pipeline = Pipeline(topics, options.bit_depth, group=shared.get(name))
        cameras.append(RewrittenCamera(summary, pipeline, own, outputs, replacement, _depths(bag, summary, depths)))
        # A stack may listen to any form of the camera, so none is left as it was.
        for other in (form.topic.name for form in summary.other_forms(name) if replacement):
            if options.cameras or other == depths:
                if other not in names:
                    skipped.note(f"{other} seems to be the same camera as {name}, and is left as it was")
                continue
            passed_over = [text for text in passed_over if not text.startswith(f"{other}: ")]
            pipeline = Pipeline(topics.in_form(other), options.bit_depth, group=shared.get(name))
            cameras.append(
                RewrittenCamera(summary, pipeline, own, [replacement], replacement, _depths(bag, summary, depths))
            )
    skipped.losses += [f"passed over {text}" for text in passed_over]
    return cameras


def _by_topic(values: Mapping[str, T], summary: BagSummary, cameras: list[str]) -> dict[str, T]:
    found = {summary.named(name).topic.name: value for name, value in values.items()}
    for name in found:
        require(name in cameras, f"{name} has settings of its own, but is not among the cameras: {', '.join(cameras)}")
    return found


def _depths(bag: Bag, summary: BagSummary, topic: str | None) -> Iterator[Record] | None:
    if not topic:
        return None
    raw = [name for name, camera in summary.cameras.items() if camera.topic.msgtype == messages.IMAGE]
    require(topic in raw, f"the bag has no Image topic {topic!r}; {suggestion(topic, raw)}")
    return (record for record in Bag(bag.path).records() if record.topic[:2] == (topic, messages.IMAGE))


def plan_format(bag: Bag, out: Path, storage: str, skipped: Skipped) -> BagFormat:
    """The source's storage and compression, unless another is asked for. It notes all that will not be carried over."""
    one_file = is_one_file(bag.path, out)
    storage = storage or ("mcap" if one_file or "mcap" in map(bag_storage, bag.files) else "sqlite3")
    if storage == "sqlite3":
        for kind, count in bag.extras.items():
            skipped.note(f"left out {count} MCAP {kind} record(s), for which sqlite3 has no place")
        if foreign := [topic.name for topic in bag.topics.values() if topic.schema and not topic.definition]:
            skipped.note(f"left out the schemas of {', '.join(foreign)}, for which sqlite3 has no place")
    beside = [file.name for file in bag.path.glob("[!.]*") if file_type(file) in ("image", "video")]
    if beside:
        skipped.note(f"passed over {len(beside)} image or video file(s) beside the bag's, such as {min(beside)}")
    for topic in bag.topics.values():
        if topic.serialisation == "cdr" and legal_name(topic.name) != topic.name:
            skipped.note(f"renamed {topic.name} to {legal_name(topic.name)}, which ROS 2 accepts")
    profile = "ros2" if all(topic.serialisation == "cdr" for topic in bag.topics.values()) else ""
    return BagFormat(storage, bag.compression if storage == "mcap" else "", profile, one_file, bag.custom_data)


def require_space(out: Path, bag: Bag, summary: BagSummary, cameras: list[RewrittenCamera], form: BagFormat) -> None:
    needed = float(summary.size_bytes + _BYTES_PER_MESSAGE * summary.counts.total())
    for camera in cameras:
        size, pixels = camera.summary.size_bytes, camera.summary.pixels
        raw = camera.summary.topic.msgtype == messages.IMAGE
        stream = 3 * pixels if raw else max(1.5 * size, _JPEG_BYTES_PER_PIXEL * pixels)
        for name in camera.outputs:
            if name != camera.replacement:
                needed += stream * {"image": 1, "mask": 1 / 3}.get(name.rpartition("/")[2], 0)
            elif not raw:
                needed += max(0, (_VIDEO_BYTES_PER_PIXEL * pixels if camera.summary.video else stream) - size)
    if form.compression:  # More contrast packs less well.
        needed *= min(1, 1.5 * sum(file.stat().st_size for file in bag.files) / max(1, summary.size_bytes))
    parent = next(folder for folder in out.resolve().parents if folder.exists())
    if (free := shutil.disk_usage(parent).free) < 1.02 * needed:
        raise RecordingError(f"{out} needs about {needed / 1e6:,.0f} MB and {parent} has {free / 1e6:,.0f} MB free")

"""Which of a bag's cameras get what. All that can be refused is refused here, before any frame is worked on."""

import dataclasses
import logging
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from weather_i2i_ros.errors import RecordingError
from weather_i2i_ros.images import messages
from weather_i2i_ros.inference.group import Group
from weather_i2i_ros.processing.bag_camera import RewrittenCamera
from weather_i2i_ros.processing.setup import Setup
from weather_i2i_ros.recordings.bags.bag import Bag
from weather_i2i_ros.recordings.bags.camera import require_cameras
from weather_i2i_ros.recordings.bags.names import legal_name
from weather_i2i_ros.recordings.bags.records import Record
from weather_i2i_ros.recordings.bags.summary import NO_CAMERA, BagSummary
from weather_i2i_ros.recordings.bags.writer import BagFormat
from weather_i2i_ros.recordings.outputs import is_one_file
from weather_i2i_ros.recordings.paths import bag_storage
from weather_i2i_ros.recordings.recording import Skipped
from weather_i2i_ros.recordings.suffixes import file_type
from weather_i2i_ros.recordings.topics import SUNNY_IMAGE, camera_groups, distinct_cameras, seems_derived
from weather_i2i_ros.settings import require, suggestion

logger = logging.getLogger(__name__)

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
    forms = _choose(bag, summary, options, skipped)
    setups = dict.fromkeys(forms, setup) | _by_topic(options.setups, summary, list(forms))
    groups = _groups(summary, setups, options.groups, skipped) if SUNNY_IMAGE in outputs else {}
    replacement = next(name for name in outputs if name.endswith("/image")) if options.replace else ""
    if replacement:  # The camera's own calibration still stands.
        outputs = [name for name in outputs if not name.endswith("/camera_info")]
    cameras = []
    for topics in distinct_cameras(forms, _by_topic(options.output_namespaces, summary, list(forms))):
        name, added = topics.image, [topics.output(output) for output in outputs if output != replacement]
        if taken := [topic for topic in added for end in ("", "/compressed") if topic + end in summary.counts]:
            raise RecordingError(f"{bag.path} already has {taken[0]}; start from the original recording")
        for form in (name, *forms[name]):
            wanted, depths = outputs if form == name else [replacement], _depths(bag, summary, options.depth_topic)
            in_form = dataclasses.replace(topics, image=form)
            cameras.append(
                RewrittenCamera(summary, in_form, setups[name], wanted, groups.get(name), replacement, depths)
            )
            ending = "/compressed" * (summary.cameras[form].topic.msgtype != messages.IMAGE)
            result = "is replaced" if replacement else f"gives {legal_name(added[0])}{ending}"
            logger.info("%s %s", legal_name(form), result)
    return cameras


def _choose(bag: Bag, summary: BagSummary, options: BagOptions, skipped: Skipped) -> dict[str, list[str]]:
    """Each camera's topic, with its other forms that are replaced too: a stack may listen to any of them."""
    chosen, passed_over = require_cameras(bag, summary, options.cameras)
    names = [camera.topic.name for camera in chosen]
    if not options.cameras:
        derived = [name for name in names if name == options.depth_topic or (options.replace and seems_derived(name))]
        require(derived != names, f"{bag.path} has no camera to work on. {names[0]}: {NO_CAMERA}")
        names = [name for name in names if name not in derived]
        passed_over += [f"{name}: {NO_CAMERA}" for name in derived]
    require(not options.depth_topic or len(names) == 1, "--depth is for one camera; choose it with --camera")
    forms: dict[str, list[str]] = {name: [] for name in names}
    for name in names if options.replace else ():
        for other in (camera.topic.name for camera in summary.other_forms(name) if name in forms):
            if other in names or not (options.cameras or other == options.depth_topic):
                forms.pop(other, None)
                forms[name].append(other)
                passed_over = [text for text in passed_over if not text.startswith(f"{other}: ")]
            else:
                skipped.note(f"{other} seems to be the same camera as {name}, and is left as it was")
    skipped.losses += [f"passed over {text}" for text in passed_over]
    return forms


def _groups(
    summary: BagSummary, setups: dict[str, Setup], chosen: Sequence[Sequence[str]], skipped: Skipped
) -> dict[str, Group]:
    """For each camera that is not alone."""
    groups: dict[str, Group] = {}
    for members in camera_groups(list(setups), [[summary.named(name).topic.name for name in each] for each in chosen]):
        together = " and ".join(map(legal_name, members))
        if len({id(setups[name].translator.selection) for name in members}) > 1:
            skipped.note(f"{together} have different models, and only cameras with the same one share a correction")
        elif len(members) > 1:
            logger.info("%s share a correction", together)
        groups |= dict.fromkeys(members if len(members) > 1 else (), Group())
    return groups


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

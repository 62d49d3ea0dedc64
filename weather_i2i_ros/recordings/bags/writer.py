"""Writes a ROS 2 bag in MCAP or sqlite3, with version 8 metadata, which Humble and later read."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import apsw
import yaml

from weather_i2i_ros.atomic import staged
from weather_i2i_ros.errors import RecordingError, WeatherError
from weather_i2i_ros.images.messages import TYPES
from weather_i2i_ros.recordings.bags import qos
from weather_i2i_ros.recordings.bags.mcap_file import MCAP_DAMAGE
from weather_i2i_ros.recordings.bags.mcap_writer import McapWriter, stored_metadata
from weather_i2i_ros.recordings.bags.names import LegalNames
from weather_i2i_ros.recordings.bags.records import Extra, Record, Topic
from weather_i2i_ros.recordings.bags.sqlite_writer import SqliteWriter
from weather_i2i_ros.recordings.ownership import MARK
from weather_i2i_ros.recordings.paths import METADATA, bag_files
from weather_i2i_ros.recordings.topics import is_output
from weather_i2i_ros.settings import read_yaml

_VERSION = 8
_FLUSH_BYTES = 32 << 20


class BagFormat(NamedTuple):
    storage: str = "sqlite3"
    compression: str = ""
    """Of MCAP's chunks: zstd, lz4 or none."""
    profile: str = "ros2"
    one_file: bool = False
    """An MCAP file with no folder around it."""
    custom_data: Mapping[str, Any] = {}


class BagWriter:
    """Any thread may write, one at a time."""

    def __init__(self, path: Path, form: BagFormat) -> None:
        self._path, self._form = path, form
        self._file = McapWriter(path, form.compression, form.profile) if form.storage == "mcap" else SqliteWriter(path)
        self._topics: dict[tuple[object, ...], tuple[int, Topic]] = {}
        self._names = LegalNames()
        self._counts: Counter[int] = Counter()
        self._first_ns, self._last_ns, self._unflushed = 1 << 63, 0, 0

    def add(self, topic: Topic) -> int:
        key: tuple[object, ...] = topic.name, topic.msgtype
        if self._form.storage == "mcap":  # There, each channel has a schema of its own.
            key += topic.serialisation, topic.definition, topic.schema
        if key not in self._topics:
            if not (topic.definition or topic.schema or topic.type_hash) and topic.msgtype in TYPES.fielddefs:
                text = TYPES.generate_msgdef(topic.msgtype, ros_version=2)[0]
                topic = topic._replace(definition=text, definition_format="ros2msg")
            if topic.serialisation == "cdr":
                topic = topic._replace(name=self._names.of(topic.name), qos=qos.numeric(topic.qos))
            self._topics[key] = self._file.add(topic), topic
        return self._topics[key][0]

    def write(self, item: Record | Extra) -> None:
        if not isinstance(item, Record):
            self._file.attach(item)
            return
        channel = self.add(item.topic)
        self._counts[channel] += 1
        self._first_ns, self._last_ns = min(self._first_ns, item.time_ns), max(self._last_ns, item.time_ns)
        self._file.write(channel, item)
        self._unflushed += item.size
        if self._unflushed > _FLUSH_BYTES and hasattr(os, "posix_fadvise"):
            self._unflushed = 0
            with self._path.open("rb") as file:  # The disk then works meanwhile, and not all at the end.
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def finish(self) -> dict[str, Any]:
        first = min(self._first_ns, self._last_ns)

        def span() -> dict[str, Any]:
            return {
                "starting_time": {"nanoseconds_since_epoch": first},
                "duration": {"nanoseconds": self._last_ns - first},
                "message_count": self._counts.total(),
            }

        topics = [
            {
                "topic_metadata": {
                    "name": topic.name,
                    "type": topic.msgtype,
                    "serialization_format": topic.serialisation,
                    "offered_qos_profiles": topic.qos,
                    "type_description_hash": topic.type_hash,
                },
                "message_count": self._counts[number],
            }
            for number, topic in self._topics.values()
        ]
        information = {
            "version": _VERSION,
            "storage_identifier": self._form.storage,
            **span(),
            "topics_with_message_count": topics,
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [self._path.name],
            "files": [{"path": self._path.name, **span()}],
            "custom_data": {**self._form.custom_data, MARK: "output"},
            "ros_distro": "",
        }
        self._file.finish(_VERSION, yaml.safe_dump(information))
        return information

    def close(self) -> None:
        self._file.close()


@contextmanager
def write_bag(out: Path, form: BagFormat | None = None) -> Iterator[BagWriter]:
    form = form or BagFormat()
    with staged(out) as draft:
        file = draft if form.one_file else draft / f"{draft.name}_0.{'mcap' if form.storage == 'mcap' else 'db3'}"
        file.parent.mkdir(exist_ok=True)
        try:
            with closing(BagWriter(file, form)) as writer:
                yield writer
                information = writer.finish()
        except (apsw.Error, OSError) as error:
            raise RecordingError(f"cannot write {out}: {error}") from error
        if not form.one_file:
            (draft / METADATA).write_text(yaml.safe_dump({"rosbag2_bagfile_information": information}, sort_keys=False))


def is_our_bag(path: Path) -> bool:
    """Whether `write_bag` wrote this MCAP file, or every bag file in this folder."""
    try:
        if path.is_file():
            return MARK in yaml.safe_load(stored_metadata(path))["custom_data"]
        information = read_yaml(path / METADATA)["rosbag2_bagfile_information"]
        topics = [entry["topic_metadata"]["name"] for entry in information["topics_with_message_count"]]
        # 0.2.0 left no mark. A recording of the live node has its topics too, but names its distribution.
        form = [information[key] for key in ("version", "ros_distro", "custom_data")]
        marked = MARK in information["custom_data"] or (form == [8, "", {}] and any(map(is_output, topics)))
        files = [file.name for file in bag_files(path)]
        return marked and len(files) == 1 and files == information["relative_file_paths"]
    except (WeatherError, KeyError, TypeError, AttributeError, yaml.YAMLError, *MCAP_DAMAGE):
        return False

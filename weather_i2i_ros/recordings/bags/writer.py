"""Writes a ROS 2 bag: sqlite3 with version 8 metadata, which Humble and later read with no plugin.

rosbags' writer wants a definition of every type, which bags from before Iron do not hold.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import yaml

from weather_i2i_ros.atomic import staged
from weather_i2i_ros.errors import RecordingError, WeatherError
from weather_i2i_ros.images.messages import TYPES
from weather_i2i_ros.recordings.bags import qos
from weather_i2i_ros.recordings.bags.names import LegalNames
from weather_i2i_ros.recordings.bags.records import Record, Topic
from weather_i2i_ros.recordings.ownership import MARK
from weather_i2i_ros.recordings.paths import METADATA, bag_files
from weather_i2i_ros.recordings.topics import is_output
from weather_i2i_ros.settings import read_yaml

_VERSION = 8
# No journal: the bag is a hidden draft until it is whole. Large pages suit frames.
_SCHEMA = """
PRAGMA page_size = 65536; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
CREATE TABLE schema(schema_version INTEGER PRIMARY KEY, ros_distro TEXT NOT NULL);
CREATE TABLE metadata(id INTEGER PRIMARY KEY, metadata_version INTEGER NOT NULL, metadata TEXT NOT NULL);
CREATE TABLE topics(id INTEGER PRIMARY KEY, name TEXT NOT NULL, type TEXT NOT NULL,
    serialization_format TEXT NOT NULL, offered_qos_profiles TEXT NOT NULL, type_description_hash TEXT NOT NULL);
CREATE TABLE message_definitions(id INTEGER PRIMARY KEY, topic_type TEXT NOT NULL, encoding TEXT NOT NULL,
    encoded_message_definition TEXT NOT NULL, type_description_hash TEXT NOT NULL);
CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id INTEGER NOT NULL, timestamp INTEGER NOT NULL,
    data BLOB NOT NULL);
CREATE INDEX timestamp_idx ON messages (timestamp ASC);
INSERT INTO schema VALUES (4, '');
"""


class BagWriter:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._topics: dict[tuple[str, str], tuple[int, Topic]] = {}
        self._defined: set[str] = set()
        self._names = LegalNames()
        self._counts: Counter[int] = Counter()
        database.executescript(_SCHEMA)

    def add(self, topic: Topic) -> int:
        key = topic.name, topic.msgtype
        if key not in self._topics:
            if not topic.definition and topic.msgtype in TYPES.fielddefs and not topic.type_hash:
                text = TYPES.generate_msgdef(topic.msgtype, ros_version=2)[0]
                topic = topic._replace(definition=text, definition_format="ros2msg")
            topic = topic._replace(name=self._names.of(topic.name), qos=qos.numeric(topic.qos))
            self._topics[key] = len(self._topics) + 1, topic
            row = len(self._topics), *topic[:2], topic.serialisation, topic.qos, topic.type_hash
            self._database.execute("INSERT INTO topics VALUES (?, ?, ?, ?, ?, ?)", row)
            if topic.definition and topic.msgtype not in self._defined:
                self._defined.add(topic.msgtype)
                definition = topic.msgtype, topic.definition_format, topic.definition, topic.type_hash
                self._database.execute("INSERT INTO message_definitions VALUES (NULL, ?, ?, ?, ?)", definition)
        return self._topics[key][0]

    def write(self, record: Record) -> None:
        number = self.add(record.topic)
        self._counts[number] += 1
        self._database.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?)", (number, record.time_ns, record.data))

    def finish(self, file_name: str) -> dict[str, Any]:
        first, last = (
            self._database.execute(f"SELECT {end}(timestamp) FROM messages").fetchone()[0] or 0
            for end in ("MIN", "MAX")
        )

        def span() -> dict[str, Any]:
            return {
                "starting_time": {"nanoseconds_since_epoch": first},
                "duration": {"nanoseconds": last - first},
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
            "storage_identifier": "sqlite3",
            **span(),
            "topics_with_message_count": topics,
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [file_name],
            "files": [{"path": file_name, **span()}],
            "custom_data": {MARK: "output"},
            "ros_distro": "",
        }
        self._database.execute("INSERT INTO metadata VALUES (1, ?, ?)", (_VERSION, yaml.safe_dump(information)))
        self._database.commit()
        return information


@contextmanager
def write_bag(folder: Path) -> Iterator[BagWriter]:
    with staged(folder) as draft:
        draft.mkdir()
        file = draft / f"{draft.name}_0.db3"
        try:
            with closing(sqlite3.connect(file)) as database:
                yield (writer := BagWriter(database))
                information = writer.finish(file.name)
        except sqlite3.Error as error:
            raise RecordingError(f"cannot write {folder}: {error}") from error
        (draft / METADATA).write_text(yaml.safe_dump({"rosbag2_bagfile_information": information}, sort_keys=False))


def is_our_bag(folder: Path) -> bool:
    """Whether `write_bag` wrote every bag file in the folder."""
    try:
        information = read_yaml(folder / METADATA)["rosbag2_bagfile_information"]
        topics = [entry["topic_metadata"]["name"] for entry in information["topics_with_message_count"]]
        # 0.2.0 left no mark. A recording of the live node has its topics too, but names its distribution.
        form = [information[key] for key in ("version", "ros_distro", "custom_data")]
        marked = MARK in information["custom_data"] or (form == [8, "", {}] and any(map(is_output, topics)))
        files = [file.name for file in bag_files(folder)]
        return marked and len(files) == 1 and files == information["relative_file_paths"]
    except (WeatherError, OSError, KeyError, TypeError, AttributeError):
        return False

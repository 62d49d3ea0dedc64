"""One rosbag2 sqlite3 file. rosbags' writer wants a definition of every type, which bags from before Iron lack."""

from pathlib import Path

import apsw

from weather_i2i_ros.recordings.bags.records import Extra, Record, Topic

_LARGE_BYTES = 1 << 18
# No journal: the bag is a hidden draft until it is whole. Large pages suit frames.
_SCHEMA = """
PRAGMA page_size = 65536; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -16000;
BEGIN;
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


class SqliteWriter:
    def __init__(self, path: Path) -> None:
        self._database = apsw.Connection(str(path.absolute()))
        self._defined: set[str] = set()
        self._database.execute(_SCHEMA).fetchall()

    def add(self, topic: Topic) -> int:
        if topic.definition and topic.msgtype not in self._defined:
            self._defined.add(topic.msgtype)
            definition = topic.msgtype, topic.definition_format, topic.definition, topic.type_hash
            self._database.execute("INSERT INTO message_definitions VALUES (NULL, ?, ?, ?, ?)", definition)
        row = topic.name, topic.msgtype, topic.serialisation, topic.qos, topic.type_hash
        self._database.execute("INSERT INTO topics VALUES (NULL, ?, ?, ?, ?, ?)", row)
        return self._database.last_insert_rowid()

    def write(self, channel: int, record: Record) -> None:
        if len(record.data) < _LARGE_BYTES:
            data = b"".join([record.head, record.data])
            self._database.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?)", (channel, record.time_ns, data))
            return
        # Straight into its pages. As a bound value, SQLite would copy it twice more.
        row = channel, record.time_ns, record.size
        self._database.execute("INSERT INTO messages VALUES (NULL, ?, ?, zeroblob(?))", row)
        with self._database.blob_open("main", "messages", "data", self._database.last_insert_rowid(), True) as blob:
            blob.write(record.head)
            blob.write(record.data)

    def attach(self, extra: Extra) -> None:
        """The format has no place for these."""

    def finish(self, version: int, metadata: str) -> None:
        self._database.execute("INSERT INTO metadata VALUES (1, ?, ?)", (version, metadata))
        self._database.execute("COMMIT")

    def close(self) -> None:
        self._database.close()

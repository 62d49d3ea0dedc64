"""One rosbag2 sqlite3 file, never opened for writing."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import zstandard

from weather_i2i_ros.recordings.bags.records import Record, Report, Topic
from weather_i2i_ros.recordings.bags.unpack import zstd_reader

_PATIENCE = 1000  # Unreadable rows to step over singly, before striding on to look for the end.


def read_sqlite(path: Path, report: Report) -> Iterator[Topic | Record]:
    with ExitStack() as stack:
        log = path.with_name(f"{path.name}-wal")
        pending = log.exists() and log.stat().st_size > 0
        if pending or path.suffix != ".db3":
            # SQLite needs a plain file, and writes to it to replay a log left by a crash.
            copy = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "bag.db3"
            with path.open("rb") as source, copy.open("wb") as target:
                try:
                    shutil.copyfileobj(source if path.suffix == ".db3" else zstd_reader(source), target)
                except zstandard.ZstdError as error:
                    report(f"part of it cannot be unpacked: {error}")
            if pending:
                shutil.copyfile(log, f"{copy}-wal")
            path = copy
        address = path.resolve().as_uri() + ("" if pending else "?immutable=1")
        database = stack.enter_context(closing(sqlite3.connect(address, uri=True)))
        try:
            database.execute("PRAGMA writable_schema = ON")  # Lets a file shorter than its header says open.
            topics = _topics(database)
            torn = path.stat().st_size % database.execute("PRAGMA page_size").fetchone()[0] > 0
        except (sqlite3.Error, KeyError, UnicodeError) as error:
            report(f"it cannot be read as a rosbag2 database: {error}")
            return
        yield from topics.values()
        # SQLite fills the rest of a torn page with zeros, so the last message to read cannot be trusted.
        held = None
        for record in _records(database, topics, report):
            if held:
                yield held
            held = record
        if torn:
            report("it is cut short")
        elif held:
            yield held


def _topics(database: sqlite3.Connection) -> dict[int, Topic]:
    definitions = {}
    with suppress(sqlite3.Error):  # Bags before Iron have none.
        rows = database.execute("SELECT topic_type, encoded_message_definition, encoding FROM message_definitions")
        definitions = {msgtype: (str(text), str(form)) for msgtype, text, form in rows}
    cursor = database.execute("SELECT * FROM topics")
    columns = [column[0] for column in cursor.description]
    return {
        int(row["id"]): Topic(
            row["name"],
            row["type"],
            row.get("offered_qos_profiles", ""),
            *definitions.get(row["type"], ("", "")),
            row.get("type_description_hash", ""),
            row["serialization_format"] or "cdr",
        )
        for row in (dict(zip(columns, (str(v or "") for v in values), strict=True)) for values in cursor)
        if row["id"].isdigit()
    }


def _records(database: sqlite3.Connection, topics: dict[int, Topic], report: Report) -> Iterator[Record]:
    """In the order they were written: the index by time is the first thing a cut breaks."""
    query = "SELECT id, topic_id, timestamp, data FROM messages WHERE id >= ? ORDER BY id LIMIT 1"
    wanted, failures, damaged = 0, 0, False
    while wanted < 1 << 62:
        try:
            row = database.execute(query, (wanted,)).fetchone()
            if row is None:
                break
            number, topic, time_ns, data = row
            if number < wanted or topic not in topics or not isinstance(time_ns, int) or not isinstance(data, bytes):
                raise sqlite3.DatabaseError
        except (sqlite3.Error, MemoryError):
            failures, damaged = failures + 1, True
            wanted += 1 << max(0, failures - _PATIENCE)
        else:
            yield Record(topics[topic], time_ns, data)
            wanted, failures = number + 1, 0
    if damaged:
        report("it is cut short" if failures else "some messages in it are damaged")

"""One rosbag2 sqlite3 file, never opened for writing."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

import apsw
import zstandard

from weather_i2i_ros.images.messages import IMAGE
from weather_i2i_ros.recordings.bags.records import SKIMMED_BYTES, Record, Report, Topic, Unread
from weather_i2i_ros.recordings.bags.unpack import ZSTD_MAGIC, zstd_reader

_MAGIC = b"SQLite format 3\0"
_PATIENCE = 1000  # Unreadable rows to step over singly, before striding on to look for the end.


def read_sqlite(path: Path, report: Report, skim: bool = False) -> Iterator[Topic | Record]:
    with ExitStack() as stack:
        log = path.with_name(f"{path.name}-wal")
        pending = log.exists() and log.stat().st_size > 0
        if pending or path.suffix.lower() != ".db3":
            # SQLite needs a plain file, and writes to it to replay a log left by a crash.
            copy = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "bag.db3"
            with path.open("rb") as source, copy.open("wb") as target:
                try:
                    stream = source if path.suffix.lower() == ".db3" else zstd_reader(source)
                    target.write(start := stream.read(len(_MAGIC)))
                    if start == _MAGIC:  # Anything else could fill the disk before SQLite refused it.
                        shutil.copyfileobj(stream, target)
                except zstandard.ZstdError as error:
                    report(f"part of it cannot be unpacked: {error}")
            if pending:
                shutil.copyfile(log, f"{copy}-wal")
            path = copy
        try:
            database, torn = _open(path, writable=pending)
            stack.enter_context(closing(database))
            topics = _topics(database)
        except (apsw.Error, KeyError, UnicodeError) as error:
            report(f"it cannot be read as a rosbag2 database: {error}")
            return
        yield from topics.values()
        yield from _records(database, topics, report, skim)
        if torn:
            report("it is cut short")


class _WholePages(apsw.VFS):
    """Hides a torn last page. SQLite would fill the rest of it with zeros, and give a frame that is wrong."""

    NAME = "weather_i2i_whole_pages"

    class File(apsw.VFSFile):
        def xFileSize(self) -> int:
            size = super().xFileSize()
            return size - size % _page_size(self.xRead(18, 0))

    def __init__(self) -> None:
        super().__init__(self.NAME, "")

    def xOpen(self, name: Any, flags: Any) -> apsw.VFSFile:
        return self.File("", name, flags)


_WHOLE_PAGES = _WholePages()


def _page_size(header: bytes) -> int:
    size = int.from_bytes(header[16:18], "big")
    return 65536 if size == 1 else max(size, 512)


def _open(path: Path, writable: bool) -> tuple[apsw.Connection, bool]:
    with path.open("rb") as file:
        torn = path.stat().st_size % _page_size(file.read(18)) > 0
    flags = apsw.SQLITE_OPEN_URI | (apsw.SQLITE_OPEN_READWRITE if writable else apsw.SQLITE_OPEN_READONLY)
    address = path.resolve().as_uri() + ("" if writable else "?immutable=1")
    database = apsw.Connection(address, flags, _WHOLE_PAGES.NAME if torn and not writable else None)
    database.execute("PRAGMA writable_schema = ON")  # Lets a file shorter than its header says open.
    return database, torn


def _topics(database: apsw.Connection) -> dict[int, Topic]:
    definitions = {}
    with suppress(apsw.Error):  # Bags before Iron have none.
        rows = database.execute("SELECT topic_type, encoded_message_definition, encoding FROM message_definitions")
        definitions = {msgtype: (str(text), str(form)) for msgtype, text, form in rows}
    columns = [column[1] for column in database.execute("PRAGMA table_info(topics)")]
    cursor = database.execute("SELECT * FROM topics")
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


def _records(database: apsw.Connection, topics: dict[int, Topic], report: Report, skim: bool) -> Iterator[Record]:
    """In the order they were written: the index by time is the first thing a cut breaks."""
    images = ", ".join(str(number) for number, topic in topics.items() if skim and topic.msgtype == IMAGE)
    content = f"CASE WHEN topic_id IN ({images}) AND typeof(data) = 'blob' THEN 'unread' ELSE data END"
    query = f"SELECT id, topic_id, timestamp, {content} FROM messages WHERE id >= ? ORDER BY id LIMIT 1"
    wanted, failures, damaged = 0, 0, False
    while wanted < 1 << 62:
        try:
            row = database.execute(query, (wanted,)).fetchone()
            if row is None:
                break
            number, topic, time_ns, data = row
            data, unread = _skimmed(database, number) if skim and data == "unread" else (data, None)
            if not (isinstance(number, int) and isinstance(time_ns, int) and isinstance(data, bytes)):
                raise apsw.CorruptError
            if number < wanted or not isinstance(topic, int) or topic not in topics:
                raise apsw.CorruptError
        except (apsw.Error, MemoryError, UnicodeError):
            failures, damaged = failures + 1, True
            wanted += 1 << max(0, failures - _PATIENCE)
        else:
            yield Record(topics[topic], time_ns, data, unread=unread)
            wanted, failures = number + 1, 0
    if damaged:
        report("it is cut short" if failures else "some messages in it are damaged")


def _skimmed(database: apsw.Connection, number: int) -> tuple[bytes, Unread | None]:
    def read() -> bytes:
        with suppress(apsw.Error, MemoryError), database.blob_open("main", "messages", "data", number, False) as whole:
            return whole.read()
        return start

    with database.blob_open("main", "messages", "data", number, False) as blob:
        start, size = blob.read(SKIMMED_BYTES), blob.length()
    return (read(), None) if start.startswith(ZSTD_MAGIC) else (start, Unread(size, read))

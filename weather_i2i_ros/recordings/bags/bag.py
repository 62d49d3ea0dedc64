"""A bag, of one file or many, as one stream of records."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import yaml

from weather_i2i_ros.errors import RecordingError
from weather_i2i_ros.recordings.bags.mcap_file import read_mcap
from weather_i2i_ros.recordings.bags.records import Compression, Extra, Item, Record, Report, Topic
from weather_i2i_ros.recordings.bags.ros1_file import read_ros1
from weather_i2i_ros.recordings.bags.sqlite_file import read_sqlite
from weather_i2i_ros.recordings.bags.unpack import DAMAGE, ZSTD_MAGIC, decompress
from weather_i2i_ros.recordings.paths import METADATA, bag_files, bag_storage
from weather_i2i_ros.recordings.recording import MAX_LISTED

_READERS: dict[str, Callable[[Path, Report, bool], Iterator[Item]]] = {
    "mcap": read_mcap,
    "sqlite3": read_sqlite,
    "ros1": lambda path, report, _skim: read_ros1(path, report),
}
MAX_METADATA_BYTES = 64 << 20


class Bag:
    """The files decide what is read. `metadata.yaml`, if there is one, only tells what is missing."""

    def __init__(self, path: Path) -> None:
        self.path = path.parent if path.name == METADATA else path
        metadata = _read_metadata(self.path / METADATA)
        self._metadata_unreadable = metadata is None and (self.path / METADATA).exists()
        self._listed, self._expected, self.custom_data = metadata or ([], 0, {})
        found = {file.name: file for file in bag_files(self.path)}
        # `ros2 bag play` leaves an unpacked copy beside a packed split; a cut recording leaves both too.
        for name in [name for name in found if name.endswith(".zstd") and name.removesuffix(".zstd") in found]:
            del found[name.removesuffix(".zstd") if name in self._listed else name]
        self.files = list(found.values())
        if not self.files:
            raise RecordingError(f"{self.path} holds no .mcap, .db3 or .bag file")
        self.topics: dict[tuple[str, str], Topic] = {}
        """By name and type. Complete once the records have been read through."""
        self.losses: list[str] = []
        """What the last reading could not recover."""
        self.extras: Counter[str] = Counter()
        """The numbers of attachment and metadata records that it met."""
        self.compression = "zstd" if any(file.suffix.lower() == ".zstd" for file in self.files) else ""
        """How it is packed, if at all. Known once the records have been read through."""

    def records(self, skim: bool = False) -> Iterator[Record]:
        """In the order they were written. To `skim` is to leave raw images unread where the storage allows it."""
        return (item for item in self.items(skim) if isinstance(item, Record))

    def items(self, skim: bool = False) -> Iterator[Record | Extra]:
        """The records, with MCAP's attachments and metadata in their places."""
        self.extras = Counter()
        present = {file.name.removesuffix(".zstd") for file in self.files}
        self.losses = [f"{name}: it is missing" for name in self._listed if name.removesuffix(".zstd") not in present]
        if self._metadata_unreadable:
            self.losses.append(f"{METADATA}: it cannot be read, so a missing split would go unnoticed")
        count = 0
        for file in self.files:
            for item in self._read(file, skim):
                count += isinstance(item, Record)
                yield item
        if count < self._expected:
            self.losses.append(f"{self._expected - count:,} of the {self._expected:,} messages in {METADATA} are lost")

    def _read(self, file: Path, skim: bool) -> Iterator[Record | Extra]:
        last: int | None = None

        def report(text: str) -> None:
            after = "" if last is None else f"; the last whole message before that is at {last / 1e9:.3f} s"
            loss = f"{file.name}: {text}{after}" if len(self.losses) < MAX_LISTED else "there is more damage"
            if loss not in self.losses:
                self.losses.append(loss)

        storage = str(bag_storage(file))
        for item in _READERS[storage](file, report, skim):
            if isinstance(item, Topic):
                self.topics.setdefault((item.name, item.msgtype), item)
                continue
            if isinstance(item, Compression):
                self.compression = item.codec
                continue
            if not isinstance(item, Record):
                self.extras[type(item).__name__.lower()] += 1
                yield item
                continue
            try:
                if not 0 <= item.time_ns < 1 << 63:
                    raise ValueError("its time is impossible")
                # CDR starts with a zero, so this is compression by message.
                if item.data[:4] == ZSTD_MAGIC and item.topic.serialisation == "cdr":
                    item = item._replace(data=decompress(item.data, "zstd"))
                    self.compression = "zstd"
            except DAMAGE as error:
                report(f"a message on {item.topic.name} is damaged: {error}")
                continue
            last = item.time_ns
            yield item


def _read_metadata(path: Path) -> tuple[list[str], int, dict[str, Any]] | None:
    """The files and the number of messages that were recorded, and the user's own keys."""
    try:
        with path.open("rb") as file:
            information = yaml.safe_load(file.read(MAX_METADATA_BYTES))["rosbag2_bagfile_information"]
        files, custom = [Path(name).name for name in information["relative_file_paths"]], information.get("custom_data")
        return files, int(information["message_count"]), custom if isinstance(custom, dict) else {}
    except (OSError, yaml.YAMLError, KeyError, TypeError, ValueError):
        return None

"""A bag's items, with some topics brought forward to be read beside others."""

import math
from collections.abc import Iterator, Mapping

from weather_i2i_ros.recordings.bags.bag import Bag
from weather_i2i_ros.recordings.bags.records import Extra, Record


class _Follower:
    """One topic, from a pass of its own over the bag."""

    def __init__(self, bag: Bag, topic: str) -> None:
        self._records = (record for record in Bag(bag.path).records() if record.topic.name == topic)
        self._next = next(self._records, None)

    def up_to(self, time_ns: float) -> Iterator[Record]:
        while self._next and self._next.time_ns <= time_ns:
            yield self._next
            self._next = next(self._records, None)


def interleaved(bag: Bag, leaders: Mapping[str, str]) -> Iterator[Record | Extra]:
    """Each record of a topic in `leaders` follows the first of its leader's that is not earlier."""
    followers = {topic: _Follower(bag, topic) for topic in leaders}
    for item in bag.items():
        topic = item.topic.name if isinstance(item, Record) else ""
        if topic in followers:  # Its leader has ended.
            yield from followers[topic].up_to(math.inf)
            continue
        yield item
        for name, leader in leaders.items():
            if leader == topic and isinstance(item, Record):
                yield from followers[name].up_to(item.time_ns)

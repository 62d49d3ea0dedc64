"""A bag written again, with the node's topics added or in its cameras' place.

The calling thread runs the model, in the bag's order, so that every run gives the same result. Meanwhile one thread
reads the bag and decodes its video, others decode and encode images, and one writes.
"""

from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from tqdm import tqdm

from weather_i2i_ros.errors import FrameError
from weather_i2i_ros.images import messages
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.processing.bag_camera import Encoded, Processed, RewrittenCamera
from weather_i2i_ros.processing.bag_plan import BagOptions, plan_cameras, plan_format, require_space
from weather_i2i_ros.processing.setup import Setup
from weather_i2i_ros.recordings.bags.bag import Bag
from weather_i2i_ros.recordings.bags.camera_reader import RecordedFrame
from weather_i2i_ros.recordings.bags.interleave import interleaved
from weather_i2i_ros.recordings.bags.records import Extra, Record
from weather_i2i_ros.recordings.bags.summary import summarise
from weather_i2i_ros.recordings.bags.writer import BagWriter, write_bag
from weather_i2i_ros.recordings.recording import Skipped, require_frames
from weather_i2i_ros.threads import ordered_map, read_ahead

_BATCH_BYTES, _BATCH_RECORDS = 4 << 20, 1000  # Handing each small record to a thread would cost more than writing it.


@dataclass
class _FrameWork:
    camera: RewrittenCamera
    recorded: RecordedFrame
    time_ns: int
    """Of the record that completed it, which with B-frames is a later one than its own."""
    frame: Frame | FrameError | None = None
    processed: Processed | None = None


@dataclass
class _Batch:
    """Records to copy, and the frames that the last of them completed."""

    items: list[Record | Extra | Encoded] = field(default_factory=list)
    frames: list[_FrameWork] = field(default_factory=list)
    size_bytes: int = 0


def rewrite_bag(
    source: Path, out: Path, setup: Setup, outputs: Collection[str], options: BagOptions
) -> tuple[int, Skipped]:
    """Every record of `source`, plus `outputs` for each camera. Returns the frames written and skipped."""
    bag = Bag(source)
    records = tqdm(bag.records(skim=True), "reading", unit="msg", leave=False, disable=None)
    summary = summarise(records, bit_depth=options.bit_depth)
    skipped = Skipped()
    cameras = plan_cameras(bag, summary, setup, outputs, options, skipped)
    form = plan_format(bag, out, options.storage, skipped)
    require_space(out, bag, summary, cameras, form)
    total, count = sum(camera.summary.frames for camera in cameras), 0

    def process(batch: _Batch, bar: Any) -> _Batch:
        nonlocal count
        for item in batch.items:
            if isinstance(item, Record) and item.topic.msgtype == messages.CAMERA_INFO:
                for camera in cameras:
                    if camera.info_topic == item.topic.name:
                        camera.calibrate(item)
        for work in batch.frames:
            assert work.frame is not None
            work.processed, work.frame = work.camera.process(work.recorded, work.frame), None
            if work.processed.fault:
                name = f"{work.camera.topics.image} at {work.recorded.record.time_ns / 1e9:.3f} s"
                skipped.add(name, work.processed.fault, listed=not work.recorded.same_fault)
            count += not work.processed.fault
            bar.update()
        return batch

    with write_bag(out, form) as writer, tqdm(total=total, unit="frame", disable=None) as bar:
        for topic in list(bag.topics.values()):
            writer.add(topic)
        processed = (process(batch, bar) for batch in ordered_map(_decode, read_ahead(_batches(bag, cameras))))
        with closing(ordered_map(partial(_write, writer), ordered_map(_encode, processed), workers=1)) as written:
            for _ in written:
                pass
        skipped.losses[:0] = bag.losses
        require_frames(count, source, skipped)
    return count, skipped


def _batches(bag: Bag, cameras: list[RewrittenCamera]) -> Iterator[_Batch]:
    by_topic = {camera.topics.image: camera for camera in cameras}
    batch, last_ns, written_ns = _Batch(), {}, dict.fromkeys(cameras, -1)
    for item in interleaved(bag, _written_apart(cameras)):
        camera = None
        if isinstance(item, Record) and item.topic.msgtype in messages.CAMERAS:
            camera = by_topic.get(item.topic.name)
        if not (camera and camera.replacement):
            batch.items.append(item)
            batch.size_bytes += len(getattr(item, "data", b""))
        if camera and isinstance(item, Record):
            last_ns[camera] = item.time_ns
            batch.frames = _in_turn(camera, camera.reader.read(item), item.time_ns, written_ns[camera])
            if batch.frames:
                written_ns[camera] = batch.frames[-1].time_ns
        if batch.frames or batch.size_bytes > _BATCH_BYTES or len(batch.items) > _BATCH_RECORDS:
            yield batch
            batch = _Batch()
    yield batch
    for camera, time_ns in last_ns.items():
        yield _Batch(frames=_in_turn(camera, camera.reader.finish(), time_ns + 1, written_ns[camera]))


def _written_apart(cameras: list[RewrittenCamera]) -> dict[str, str]:
    """Converters write topic by topic. For each camera that comes wholly after another of its group, that other."""
    earlier: dict[str, str] = {}
    first: dict[object, RewrittenCamera] = {}
    for camera in sorted((camera for camera in cameras if camera.group), key=lambda camera: camera.summary.span):
        leader = first.setdefault(camera.group, camera)
        if leader.summary.span[1] < camera.summary.span[0]:
            earlier[camera.topics.image] = leader.topics.image
    return earlier


def _in_turn(camera: RewrittenCamera, frames: list[RecordedFrame], time_ns: int, after_ns: int) -> list[_FrameWork]:
    """At their own times if that keeps their order, and else from `time_ns`, a nanosecond apart.

    Players need not keep the order of equal times.
    """
    times = [recorded.record.time_ns for recorded in frames]
    if times[-1:] != [time_ns] or any(a >= b for a, b in pairwise([after_ns, *times])):
        times = [time_ns + number for number in range(len(frames))]
    return [_FrameWork(camera, recorded, time) for recorded, time in zip(frames, times, strict=True)]


def _decode(batch: _Batch) -> _Batch:
    for work in batch.frames:
        work.frame = work.camera.decode(work.recorded)
    return batch


def _encode(batch: _Batch) -> list[Record | Extra | Encoded]:
    for work in batch.frames:
        assert work.processed
        batch.items += work.camera.encode(work.recorded, work.processed, work.time_ns)
    return batch.items


def _write(writer: BagWriter, items: list[Record | Extra | Encoded]) -> None:
    for item in items:
        writer.write(item() if callable(item) else item)

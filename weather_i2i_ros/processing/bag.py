"""A bag written again, with the node's topics added."""

import shutil
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from weather_i2i_ros.errors import BackendError, FrameError, RecordingError
from weather_i2i_ros.images import messages
from weather_i2i_ros.images.compressed import encode_grey, encode_image
from weather_i2i_ros.images.raw import BitDepth
from weather_i2i_ros.processing.pipeline import Pipeline
from weather_i2i_ros.processing.setup import Setup
from weather_i2i_ros.recordings.bags.bag import Bag
from weather_i2i_ros.recordings.bags.camera import require_cameras
from weather_i2i_ros.recordings.bags.names import legal_name
from weather_i2i_ros.recordings.bags.records import Record, Topic
from weather_i2i_ros.recordings.bags.summary import BagSummary, CameraSummary, summarise
from weather_i2i_ros.recordings.bags.writer import write_bag
from weather_i2i_ros.recordings.recording import Skipped, require_frames
from weather_i2i_ros.recordings.suffixes import file_type
from weather_i2i_ros.recordings.topics import CameraTopics
from weather_i2i_ros.settings import require, suggestion

_JPEG_BYTES_PER_PIXEL = 0.6  # Noisy frames at quality 95.
_BYTES_PER_MESSAGE = 100


def rewrite_bag(
    source: Path,
    out: Path,
    names: Sequence[str],
    setup: Setup,
    outputs: Collection[str],
    depth_topic: str | None = None,
    bit_depth: int = 0,
) -> tuple[int, Skipped]:
    """Every record of `source`, plus `outputs` for each camera. Returns the frames written and skipped."""
    bag = Bag(source)
    summary = summarise(tqdm(bag.records(), "reading", unit="msg", leave=False, disable=None), bit_depth=bit_depth)
    cameras, passed_over = require_cameras(bag, summary, names)
    pipelines = {camera.topic.name: _pipeline(camera, setup, bit_depth) for camera in cameras}
    by_info = {pipeline.topics.info: pipeline for pipeline in pipelines.values()}
    for topic, pipeline in by_info.items():
        pipeline.info = summary.first_info.get(topic)  # It may have been recorded after the first frames.
        added = [pipeline.topics.output(name) + ending for name in outputs for ending in ("", "/compressed")]
        if taken := [name for name in added if name in summary.counts]:
            raise RecordingError(f"{source} already has {taken[0]}; start from the original recording")
    _require_space(
        out, summary, cameras, sum({"image": 1, "mask": 1 / 3}.get(name.rpartition("/")[2], 0) for name in outputs)
    )

    depths = None
    if depth_topic:  # Read by a second pass that keeps just ahead, since depth may follow its frame.
        require(len(cameras) == 1, "--depth is for one camera; choose it with --camera")
        raw = [name for name, camera in summary.cameras.items() if camera.topic.msgtype == messages.IMAGE]
        require(depth_topic in raw, f"the bag has no Image topic {depth_topic!r}; {suggestion(depth_topic, raw)}")
        depths = (record for record in Bag(source).records() if record.topic[:2] == (depth_topic, messages.IMAGE))

    count, skipped = 0, Skipped(losses=bag.losses + [f"passed over {text}" for text in passed_over])
    beside = [file.name for file in bag.path.glob("[!.]*") if file_type(file) in ("image", "video")]
    if beside:
        skipped.note(f"passed over {len(beside)} image or video file(s) beside the bag's, such as {min(beside)}")
    for name, _ in bag.topics:
        if legal_name(name) != name:
            skipped.note(f"renamed {name} to {legal_name(name)}, which ROS 2 accepts")
    frames = sum(camera.frames for camera in cameras)
    with write_bag(out) as writer, tqdm(total=frames, unit="frame", disable=None) as bar:
        for original in bag.topics.values():
            writer.add(original)
        for record in bag.records():
            writer.write(record)
            name, msgtype = record.topic[:2]
            try:
                if name in by_info and msgtype == messages.CAMERA_INFO:
                    by_info[name].info = messages.deserialise(bytes(record.data), msgtype)
                elif name in pipelines and msgtype in messages.IMAGES:
                    bar.update()
                    added_records, fault = _process(record, pipelines[name], setup, outputs, depths)
                    for added_record in added_records:
                        writer.write(added_record)
                    if fault:
                        raise FrameError(fault)
                    count += 1
            except FrameError as error:
                skipped.add(f"{name} at {record.time_ns / 1e9:.3f} s", error)
        require_frames(count, source, skipped)
    return count, skipped


def _pipeline(camera: CameraSummary, setup: Setup, bit_depth: int) -> Pipeline:
    """It starts from the bit depth that was estimated over the whole recording."""
    pipeline = Pipeline(CameraTopics(camera.topic.name), bit_depth)
    if camera.bit_depth and camera.bit_depth.bits:
        pipeline.bit_depth.bits = camera.bit_depth.bits
    return pipeline


def _process(
    record: Record, pipeline: Pipeline, setup: Setup, outputs: Collection[str], depths: Iterator[Record] | None
) -> tuple[list[Record], str]:
    """The records to add for one frame, and what went wrong with it, if anything."""
    original = messages.deserialise(record.data, record.topic.msgtype)
    made: list[tuple[str, Any]] = []
    while depths and not pipeline.depth.has_reached(messages.stamp_ns(original)) and (depth := next(depths, None)):
        pipeline.depth.add(messages.deserialise(depth.data, messages.IMAGE))
    if depths and pipeline.depth.nearest(messages.stamp_ns(original)) is None:
        raise FrameError("no depth image is within 0.1 s of it")
    status, later = pipeline.process(original, setup, outputs, lambda *output: made.append(output))
    if status.state == "raw":  # Live, that keeps perception fed. In a bag, it would pass for a translation.
        raise BackendError(f"{record.topic.name} at {record.time_ns / 1e9:.3f} s: {status.reason}")
    for job in later.values():
        job()
    records = []
    for name, message in made:
        topic = pipeline.topics.output(name)
        if message.__msgtype__ == messages.IMAGE and record.topic.msgtype == messages.COMPRESSED_IMAGE:
            untouched = name == "sunny/image" and status.state != "translated"
            topic, message = f"{topic}/compressed", _compressed(message, original, untouched)
        records.append(Record(Topic(topic, message.__msgtype__), record.time_ns, messages.serialise(message)))
    return records, status.reason if status.level == messages.ERROR else ""


def _compressed(image: Any, original: Any, untouched: bool) -> Any:
    """JPEG for a JPEG camera, and PNG for any other and for masks."""
    jpeg = image.encoding != "mono8" and bytes(original.data[:2]) == b"\xff\xd8"
    if untouched and jpeg and not any(word in original.format for word in ("bayer", "mono", "compressed rgb")):
        return original  # Encoding it again would change it.
    if image.encoding == "mono8":
        form, data = "mono8; png compressed ", encode_grey(image.data.reshape(image.height, image.width))
    else:
        form = f"bgr8; {'jpeg' if jpeg else 'png'} compressed bgr8"
        data = encode_image(messages.decode(image, BitDepth()), ".jpg" if jpeg else ".png")
    return messages.new(messages.COMPRESSED_IMAGE, header=image.header, format=form, data=np.frombuffer(data, np.uint8))


def _require_space(out: Path, summary: BagSummary, cameras: list[CameraSummary], streams: float) -> None:
    needed = summary.size_bytes + _BYTES_PER_MESSAGE * summary.counts.total()
    for camera in cameras:
        packed = max(1.5 * camera.size_bytes, _JPEG_BYTES_PER_PIXEL * camera.pixels)
        needed += int(streams * (3 * camera.pixels if camera.topic.msgtype == messages.IMAGE else packed))
    parent = next(folder for folder in out.resolve().parents if folder.exists())
    if (free := shutil.disk_usage(parent).free) < 1.02 * needed:
        raise RecordingError(f"{out} needs about {needed / 1e6:,.0f} MB and {parent} has {free / 1e6:,.0f} MB free")

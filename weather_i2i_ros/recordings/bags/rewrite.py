"""A bag written again, with the node's topics added."""

import shutil
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from weather_i2i_ros.camera.pipeline import Pipeline
from weather_i2i_ros.camera.topics import CameraTopics
from weather_i2i_ros.errors import FrameError, RecordingError
from weather_i2i_ros.images import messages
from weather_i2i_ros.images.compressed import encode_image
from weather_i2i_ros.images.raw import BitDepth
from weather_i2i_ros.inference.translator import Translator
from weather_i2i_ros.recordings.bags.bag import Bag
from weather_i2i_ros.recordings.bags.camera import require_cameras
from weather_i2i_ros.recordings.bags.records import Record, Topic
from weather_i2i_ros.recordings.bags.survey import CameraSurvey, Survey, survey
from weather_i2i_ros.recordings.bags.writer import write_bag
from weather_i2i_ros.recordings.rewrite import require_frames
from weather_i2i_ros.recordings.shots import Skipped

_JPEG_BYTES_PER_PIXEL = 0.6  # Noisy frames at quality 95.
_BYTES_PER_MESSAGE = 100


def rewrite_bag(
    source: Path,
    out: Path,
    names: Sequence[str],
    translator: Translator,
    outputs: Collection[str],
    make_pipeline: Callable[[CameraTopics], Pipeline] = Pipeline,
) -> tuple[int, Skipped]:
    """Every record of `source`, plus `outputs` for each camera. Returns the frames written and skipped."""
    bag = Bag(source)
    found = survey(tqdm(bag.records(), "reading", unit="msg", leave=False, disable=None))
    cameras, passed_over = require_cameras(bag, found, names)
    pipelines = {camera.topic.name: make_pipeline(CameraTopics(camera.topic.name)) for camera in cameras}
    by_info = {pipeline.topics.info: pipeline for pipeline in pipelines.values()}
    for topic, pipeline in by_info.items():
        pipeline.info = found.first_info.get(topic)  # It may have been recorded after the first frames.
        added = [pipeline.topics.output(name) + ending for name in outputs for ending in ("", "/compressed")]
        if taken := [name for name in added if name in found.counts]:
            raise RecordingError(f"{source} already has {taken[0]}; start from the original recording")
    _require_space(out, found, cameras, sum(name.endswith("/image") for name in outputs))

    count, skipped = 0, Skipped(losses=bag.losses + [f"passed over {text}" for text in passed_over])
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
                    added_records, fault = _process(record, pipelines[name], translator, outputs)
                    for added_record in added_records:
                        writer.write(added_record)
                    if fault:
                        raise FrameError(fault)
                    count += 1
            except FrameError as error:
                skipped.add(f"{name} at {record.time_ns / 1e9:.3f} s", error)
        require_frames(count, source, skipped)
    return count, skipped


def _process(
    record: Record, pipeline: Pipeline, translator: Translator, outputs: Collection[str]
) -> tuple[list[Record], str]:
    """The records to add for one frame, and what went wrong with it, if anything."""
    original = messages.deserialise(record.data, record.topic.msgtype)
    made: list[tuple[str, Any]] = []
    status = pipeline.process(original, translator, outputs, lambda *output: made.append(output))
    records = []
    for name, message in made:
        topic = pipeline.topics.output(name)
        if message.__msgtype__ == messages.IMAGE and record.topic.msgtype == messages.COMPRESSED_IMAGE:
            untouched = name == "sunny/image" and status.state != "translated"
            topic, message = f"{topic}/compressed", _compressed(message, original, untouched)
        records.append(Record(Topic(topic, message.__msgtype__), record.time_ns, messages.serialise(message)))
    return records, status.reason if status.level == messages.ERROR else ""


def _compressed(image: Any, original: Any, untouched: bool) -> Any:
    """JPEG for a JPEG camera, and PNG for any other."""
    jpeg = bytes(original.data[:2]) == b"\xff\xd8"
    if untouched and jpeg and not any(word in original.format for word in ("bayer", "mono", "compressed rgb")):
        return original  # Encoding it again would change it.
    data = encode_image(messages.decode(image, BitDepth()), ".jpg" if jpeg else ".png")
    form = f"bgr8; {'jpeg' if jpeg else 'png'} compressed bgr8"
    return messages.new(messages.COMPRESSED_IMAGE, header=image.header, format=form, data=np.frombuffer(data, np.uint8))


def _require_space(out: Path, found: Survey, cameras: list[CameraSurvey], streams: int) -> None:
    needed = found.size_bytes + _BYTES_PER_MESSAGE * found.counts.total()
    for camera in cameras:
        packed = max(1.5 * camera.size_bytes, _JPEG_BYTES_PER_PIXEL * camera.pixels)
        needed += int(streams * (3 * camera.pixels if camera.topic.msgtype == messages.IMAGE else packed))
    place = next(folder for folder in out.resolve().parents if folder.exists())
    if (free := shutil.disk_usage(place).free) < 1.02 * needed:
        raise RecordingError(f"{out} needs about {needed / 1e6:,.0f} MB and {place} has {free / 1e6:,.0f} MB free")

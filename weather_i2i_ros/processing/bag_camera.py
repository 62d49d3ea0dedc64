"""What is done to one camera of a bag, in four stages. Two of them may run for several frames at once."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from weather_i2i_ros.errors import BackendError, FrameError
from weather_i2i_ros.images import messages
from weather_i2i_ros.images.bit_depth import BitDepth
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.images.reencode import like_camera
from weather_i2i_ros.images.video_encoder import VideoEncoder
from weather_i2i_ros.inference.group import Group
from weather_i2i_ros.processing.pipeline import Pipeline, Status
from weather_i2i_ros.processing.setup import Setup
from weather_i2i_ros.recordings.bags.camera_reader import CameraReader, RecordedFrame
from weather_i2i_ros.recordings.bags.records import Record, Topic
from weather_i2i_ros.recordings.bags.summary import BagSummary
from weather_i2i_ros.recordings.sequence_bit_depth import SequenceBitDepth
from weather_i2i_ros.recordings.topics import SUNNY_IMAGE, CameraTopics

Encoded = Record | Callable[[], Record]
"""A video packet depends on the one before, so it is left for the writer to make in its turn."""


class Processed(NamedTuple):
    outputs: list[tuple[str, Any]]
    untouched: bool = False
    fault: str = ""


class RewrittenCamera:
    def __init__(
        self,
        summary: BagSummary,
        topics: CameraTopics,
        setup: Setup,
        outputs: Collection[str],
        group: Group | None = None,
        replacement: str = "",
        depths: Iterator[Record] | None = None,
    ) -> None:
        """`replacement` is the output, if any, that takes the camera's own topic."""
        self.summary, self.outputs, self.replacement = summary.cameras[topics.image], outputs, replacement
        self.topics, self.group, self.reader = topics, group, CameraReader()
        pipeline = Pipeline(topics, group=group)
        pipeline.is_video = bool(self.summary.video)
        self._pipeline, self._setup, self._depths = pipeline, setup, depths
        # The first calibration may have been recorded after the first frames.
        self.info_topic, pipeline.info = summary.calibration(self.topics.image)
        self._info_is_shared = len(summary.first_info.get(self.info_topic, ())) > 1
        self._bit_depth = self.summary.bit_depth or SequenceBitDepth()
        pipeline.bit_depth.bits = self._bit_depth.bits
        self._encoder = VideoEncoder()

    def calibrate(self, record: Record) -> None:
        with suppress(FrameError):  # The one before stands.
            info = messages.deserialise(bytes(record.data), messages.CAMERA_INFO)
            if not self._info_is_shared or info.header.frame_id == self.summary.frame_id:
                self._pipeline.info = info

    def decode(self, recorded: RecordedFrame) -> Frame | FrameError:
        """In any order."""
        try:
            return recorded.decode(self._bit_depth.for_frame())
        except FrameError as error:
            return error

    def process(self, recorded: RecordedFrame, frame: Frame | FrameError) -> Processed:
        """In order, and for a group's cameras on one thread."""
        made: list[tuple[str, Any]] = []
        if recorded.message is None:
            return Processed(made, fault=recorded.fault)
        task = self._setup, self.outputs, lambda *output: made.append(output)
        header = recorded.message.header
        try:
            if isinstance(frame, FrameError):
                raise frame
            self._read_depth(messages.stamp_ns(recorded.message))
            status, later = self._pipeline.process_frame(frame, header, *task)
            if status.state == "raw":  # Live, that keeps perception fed. In a bag, it would pass for a translation.
                raise BackendError(f"{self.topics.image} at {recorded.record.time_ns / 1e9:.3f} s: {status.reason}")
            for job in later.values():
                job()
        except FrameError as error:
            made.clear()
            self._pipeline.drop(header, Status("dropped", messages.ERROR, str(error)), *task)
            return Processed(made, fault=str(error))
        return Processed(made, untouched=SUNNY_IMAGE in self.outputs and status.state != "translated")

    def _read_depth(self, stamp_ns: int) -> None:
        """A second pass over the bag keeps just ahead, since depth may follow its frame."""
        recent = self._pipeline.depth
        while self._depths and not recent.has_reached(stamp_ns) and (record := next(self._depths, None)):
            recent.add(messages.deserialise(record.data, messages.IMAGE))
        if self._depths and recent.nearest(stamp_ns) is None:
            raise FrameError("no depth image is within 0.1 s of it")

    def encode(self, recorded: RecordedFrame, processed: Processed, time_ns: int) -> list[Encoded]:
        """In any order."""
        records: list[Encoded] = []
        for name, message in processed.outputs:
            if name == self.replacement:
                records.append(self._replacing(recorded, message, processed.untouched, time_ns))
                continue
            topic = self.topics.output(name)
            if message.__msgtype__ == messages.IMAGE and recorded.message.__msgtype__ != messages.IMAGE:
                topic, message = f"{topic}/compressed", _compressed(message, recorded, processed.untouched)
            records.append(_holding(Record(Topic(topic, message.__msgtype__), time_ns, b""), message))
        return records

    def _replacing(self, recorded: RecordedFrame, image: Any, untouched: bool, time_ns: int) -> Encoded:
        original, frame = recorded.record, messages.decode(image, BitDepth())
        if recorded.picture:
            return partial(self._packet, recorded, frame, time_ns)
        if untouched:
            return original
        return _holding(original, like_camera(recorded.message, frame, self._bit_depth.for_frame()))

    def _packet(self, recorded: RecordedFrame, frame: Frame, time_ns: int) -> Record:
        assert recorded.picture
        data = messages.serialise(self._encoder.encode(recorded.message, recorded.picture, frame))
        if time_ns == recorded.record.time_ns:
            return recorded.record._replace(data=data)
        return Record(recorded.record.topic, time_ns, data)


def _holding(record: Record, message: Any) -> Record:
    *head, data = messages.serialise_parts(message)
    return record._replace(head=b"".join(head), data=data)


def _compressed(image: Any, recorded: RecordedFrame, untouched: bool) -> Any:
    """JPEG for a JPEG or video camera, and PNG for any other and for masks."""
    if image.encoding == "mono8":
        return messages.compressed_mask(image.header, image.data.reshape(image.height, image.width))
    original = recorded.message
    jpeg = not recorded.picture and bytes(original.data[:2]) == b"\xff\xd8"
    if untouched and jpeg and not any(word in original.format for word in ("bayer", "mono", "compressed rgb")):
        return original  # Encoding it again would change it.
    return messages.compressed(
        image.header, messages.decode(image, BitDepth()), "jpeg" if jpeg or recorded.picture else "png"
    )

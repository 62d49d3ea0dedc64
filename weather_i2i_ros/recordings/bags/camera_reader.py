"""A camera's records as its frames. For video the two differ in number and order."""

from typing import Any, NamedTuple

from weather_i2i_ros.errors import FrameError
from weather_i2i_ros.images import messages
from weather_i2i_ros.images.bit_depth import BitDepth
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.images.video_packets import Picture, VideoDecoder, is_video
from weather_i2i_ros.recordings.bags.records import Record


class RecordedFrame(NamedTuple):
    number: int
    """Of the record that has its stamp, among the camera's."""
    record: Record
    message: Any
    """None if the record cannot be parsed."""
    picture: Picture | None = None
    """For video."""
    fault: str = ""
    same_fault: bool = False
    """It was lost with the frame before, which is how video loses them."""

    def decode(self, depth: BitDepth) -> Frame:
        """Any thread may call it, for frames in any order."""
        if self.fault:
            raise FrameError(self.fault)
        return messages.decode(self.picture or self.message, depth)


class CameraReader:
    """Give it each of one camera's records, in order."""

    def __init__(self) -> None:
        self._decoder = VideoDecoder()
        self._count, self._last_fault = 0, ""

    def read(self, record: Record, needed: bool = True) -> list[RecordedFrame]:
        """The frames that this record completes. Video that is not `needed` is left out, up to its next key frame."""
        number, self._count = self._count, self._count + 1
        try:
            message = messages.deserialise(record.data, record.topic.msgtype)
        except FrameError as error:
            return [*self._frames(self._decoder.lost()), RecordedFrame(number, record, None, fault=str(error))]
        if not is_video(message):
            return [RecordedFrame(number, record, message)]
        return self._frames(self._decoder.decode(message, (number, record, message), needed))

    def finish(self) -> list[RecordedFrame]:
        return self._frames(self._decoder.flush())

    def _frames(self, pictures: list[Picture]) -> list[RecordedFrame]:
        frames = []
        for picture in pictures:
            number, record, message = picture.tag
            same, self._last_fault = picture.fault == self._last_fault, picture.fault
            frames.append(RecordedFrame(number, record, message, picture, picture.fault, same))
        return frames

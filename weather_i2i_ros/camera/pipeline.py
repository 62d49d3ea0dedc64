"""One camera's image message in, that frame's output messages out."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from weather_i2i_ros.camera.info import describes, matching_info
from weather_i2i_ros.camera.topics import SUNNY_IMAGE, SUNNY_INFO, SUNNY_STATUS, CameraTopics
from weather_i2i_ros.errors import FrameError
from weather_i2i_ros.images import messages
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.images.raw import BitDepth
from weather_i2i_ros.inference.translator import Translator

# Says why a translator cannot take a frame size yet, or None if it can.
Hold = Callable[[Translator, tuple[int, int]], "Status | None"]


class Status(NamedTuple):
    state: str
    """translated, unchanged, raw (the camera's frame, flagged) or dropped (no frame)."""
    level: int = messages.OK
    reason: str = ""
    amount: float = 0.0
    backend: str = ""


class Pipeline:
    def __init__(self, topics: CameraTopics, bit_depth: int = 0, hold: Hold | None = None) -> None:
        self.topics = topics
        self.info: Any | None = None
        """The driver's latest CameraInfo."""
        self.calibration = "unknown"
        self._depth, self._hold = BitDepth(bit_depth), hold
        self._stream: Any = None

    def process(
        self, message: Any, translator: Translator, wanted: Collection[str], emit: Callable[[str, Any], None]
    ) -> Status:
        """Call `emit(output, message)` for each of the `wanted` outputs, and do no work for others."""
        try:
            frame = messages.decode(message, self._depth)
        except FrameError as error:
            status = Status("dropped", messages.ERROR, str(error))
        else:
            info = self.info
            fits = info is not None and describes(info, frame.shape)
            self.calibration = "ok" if fits else "none" if info is None else "for another size"
            status = Status("unchanged", reason="nobody listens to the image")
            if SUNNY_IMAGE in wanted or SUNNY_STATUS in wanted:
                frame, status = self._translate(frame, translator, messages.stamp_ns(message) / 1e9)
            if SUNNY_IMAGE in wanted:
                emit(SUNNY_IMAGE, messages.image(message.header, frame))
            if SUNNY_INFO in wanted:
                emit(SUNNY_INFO, matching_info(info, message.header, frame.shape))
        if SUNNY_STATUS in wanted:
            emit(SUNNY_STATUS, self._status_message(message.header, status, translator))
        return status

    def _translate(self, frame: Frame, translator: Translator, stamp: float) -> tuple[Frame, Status]:
        if self._hold and (held := self._hold(translator, frame.shape)):
            return frame, held
        if self._stream is None or self._stream.translator is not translator:
            self._stream = translator.stream()
        try:
            result = self._stream.process(frame, stamp)
        except Exception as error:  # Whatever a runtime raises, perception still gets its frame.
            return frame, Status("raw", messages.ERROR, f"inference failed: {error}")
        amount = result.amount * translator.strength
        backend = translator.selection.prepare(frame.shape).name
        return result.frame, Status("translated" if amount else "unchanged", amount=amount, backend=backend)

    def _status_message(self, header: Any, status: Status, translator: Translator) -> Any:
        values: dict[str, object] = {
            "state": status.state,
            "reason": status.reason,
            "amount": status.amount,
            "model": translator.model.card.name,
            "backend": status.backend,
            "calibration": self.calibration,
            "bit_depth": self._depth.bits or 8,
        }
        text = f"{status.state}: {status.reason}" if status.reason else status.state
        entry = messages.diagnostic(self.topics.image, header.frame_id, status.level, text, values)
        return messages.new(messages.DIAGNOSTICS, header=header, status=[entry])

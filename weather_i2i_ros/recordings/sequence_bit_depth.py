"""One bit depth for a whole sequence, found beforehand. A dark start is then not scaled up, as it must be live."""

from collections.abc import Callable

from weather_i2i_ros.images.bit_depth import BitDepth
from weather_i2i_ros.images.frame import Frame

_TRIAL_FRAMES = 3  # If so many show no 16-bit samples, the rest are not decoded to look for some.


class SequenceBitDepth:
    def __init__(self, given: int = 0) -> None:
        self._given, self._decoded = given, 0
        self._estimate = BitDepth(given)

    @property
    def bits(self) -> int:
        """0 if none was given and no 16-bit samples were seen."""
        return self._estimate.bits

    @property
    def wants_frames(self) -> bool:
        """Whether observing another frame could change `bits`."""
        return not self._given and self.bits < 16 and (self.bits > 0 or self._decoded < _TRIAL_FRAMES)

    def observe(self, decode: Callable[[BitDepth], Frame]) -> Frame:
        frame = decode(self._estimate)
        self._decoded += 1
        return frame

    def for_frame(self) -> BitDepth:
        """The same for any frame, in any order. A stray one that the estimate would clip still gets its own."""
        bit_depth = BitDepth(self._given)
        bit_depth.bits = self.bits
        return bit_depth

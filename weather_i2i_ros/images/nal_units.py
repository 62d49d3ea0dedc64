"""As much of the H.264 and H.265 syntax as tells where decoding can start, and whether a picture is missing."""

import re
from itertools import pairwise
from typing import NamedTuple

from weather_i2i_ros.errors import FrameError

H264, H265 = "h264", "hevc"  # As FFmpeg names its decoders.
START_CODE = b"\0\0\1"
MAX_UNITS = 4096

_START = re.compile(START_CODE)
_PARAMETER_SETS = {H264: (7, 8), H265: (32, 33, 34)}
_SEQUENCE_SET = {H264: 7, H265: 33}
_SLICES = {H264: (1, 5), H265: range(22)}
_H264_IDR, _H264_SEI, _RECOVERY_POINT = 5, 6, 6
_H264_B, _H264_I = 1, 2
_H265_KEYS, _H265_IDRS, _H265_SKIPPED_LEADING = range(16, 22), (19, 20), (8, 9)
_PROFILES_WITH_CHROMA_FORMAT = (44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244)
_HEADER_BYTES = 1024


class CodedPicture(NamedTuple):
    data: bytes
    """In Annex B form, behind any parameter sets that came on their own."""
    key: bool
    """Decoding can start here. With intra refresh, the first whole picture comes some packets later."""
    idr: bool
    """No later picture refers to one from before it."""
    may_lead: bool
    """Straight after a key frame, it may refer to pictures from before that."""
    frame_num: int = 0
    frame_num_period: int = 0
    """0 in H.265, whose decoder notices a missing reference itself."""
    follows: bool = True
    """Whether no reference picture is missing before it, as far as `frame_num` tells."""


class _Sequence(NamedTuple):
    separate_planes: bool
    frame_num_bits: int
    references: int
    interlaced: bool


class StreamParser:
    """Reads one stream's packets in the order they were sent."""

    def __init__(self, codec: str) -> None:
        self.codec = codec
        self._parameter_sets: dict[int, list[bytes]] = {}  # By type, from the last packet that had any of it.
        self._unsent = self._split = False
        self._sequence: _Sequence | None = None
        self._last_reference: int | None = None

    @property
    def sequence_set(self) -> bytes:
        """The latest SPS. The picture's size changes only with it."""
        return b"".join(self._parameter_sets.get(_SEQUENCE_SET[self.codec], ()))

    def parameter_sets(self) -> bytes:
        """What a new decoder must be told first."""
        return b"".join(START_CODE + unit for _, units in sorted(self._parameter_sets.items()) for unit in units)

    def read(self, data: bytes) -> CodedPicture | None:
        """None for a packet without a picture, such as parameter sets alone."""
        data = _annex_b(data)
        units = _units(data)
        has_sets = self._remember(units)
        first = next((unit for unit in units if self._type(unit) in _SLICES[self.codec]), None)
        if first is None:
            self._unsent |= has_sets
            return None
        if self._unsent:
            data, self._unsent = self.parameter_sets() + data, False
        # Where pictures are split, their first parts look whole, and H.265's decoder would show them.
        after_part, self._split = self._split, not _Bits(first[1 if self.codec == H264 else 2 :]).read(1)
        if after_part or self._split:
            raise FrameError("a picture is split over several messages; each must hold a whole one")
        if self.codec == H265:
            kind = self._type(first)
            return CodedPicture(data, kind in _H265_KEYS, kind in _H265_IDRS, kind in _H265_SKIPPED_LEADING)
        return self._h264(data, first, any(self._type(unit) == _H264_SEI and _recovers(unit) for unit in units))

    def _type(self, unit: bytes | memoryview) -> int:
        return unit[0] & 0x1F if self.codec == H264 else unit[0] >> 1 & 0x3F

    def _remember(self, units: list[memoryview]) -> bool:
        found = {
            kind: sets
            for kind in _PARAMETER_SETS[self.codec]
            if (sets := [bytes(unit).rstrip(b"\0") for unit in units if self._type(unit) == kind])
        }
        if self.codec == H264 and _SEQUENCE_SET[H264] in found:
            self._sequence = _h264_sequence(found[_SEQUENCE_SET[H264]][-1])
        self._parameter_sets |= found
        return bool(found)

    def _h264(self, data: bytes, first: memoryview, recovery_point: bool) -> CodedPicture:
        """The slice header of section 7.3.3, and the rule for `frame_num` of 7.4.3."""
        idr, sequence = self._type(first) == _H264_IDR, self._sequence
        if sequence is None:
            return CodedPicture(data, idr, idr, may_lead=False)
        bits = _Bits(first[1:])
        _, slice_type, _ = bits.golomb(), bits.golomb() % 5, bits.golomb()
        bits.read(2 * sequence.separate_planes)
        frame_num, period = bits.read(sequence.frame_num_bits), 1 << sequence.frame_num_bits
        step = None if self._last_reference is None else (frame_num - self._last_reference) % period
        follows = idr or step == 1 or (step == 0 and sequence.interlaced)
        if first[0] & 0x60:  # nal_ref_idc
            self._last_reference = frame_num
        key = idr or recovery_point or (slice_type == _H264_I and sequence.references <= 1)
        return CodedPicture(data, key, idr, slice_type == _H264_B, frame_num, period, follows)


def _annex_b(data: bytes) -> bytes:
    """Units that follow their lengths, as in MP4, get start codes instead."""
    units, position = [], 0
    while position < len(data) and (length := int.from_bytes(data[position : position + 4], "big")) > 1:
        units.append(memoryview(data)[position + 4 : position + 4 + length])
        position += 4 + length
    return START_CODE + START_CODE.join(units) if units and position == len(data) else data


def _units(data: bytes) -> list[memoryview]:
    starts = [found.end() for found, _ in zip(_START.finditer(data), range(MAX_UNITS), strict=False)]
    if not starts:
        raise FrameError("the packet holds no H.264 or H.265 start code")
    spans = pairwise([*starts, len(data) + len(START_CODE)])
    return [unit for start, end in spans if (unit := memoryview(data)[start : end - len(START_CODE)])]


def _unescaped(payload: bytes | memoryview) -> bytes:
    return bytes(payload[:_HEADER_BYTES]).replace(b"\0\0\3", b"\0\0")


def _recovers(sei: memoryview) -> bool:
    """Whether an SEI unit has a recovery point. Its messages are each a type, a size and a payload."""
    rest = _unescaped(sei[1:])
    while len(rest) > 2:
        numbers = []
        for _ in range(2):
            run = len(rest) - len(rest.lstrip(b"\xff")) + 1
            numbers.append(sum(rest[:run]))
            rest = rest[run:]
        if numbers[0] == _RECOVERY_POINT:
            return True
        rest = rest[numbers[1] :]
    return False


class _Bits:
    def __init__(self, payload: bytes | memoryview) -> None:
        data = _unescaped(payload)
        self._value, self._left = int.from_bytes(data, "big"), 8 * len(data)

    def read(self, count: int) -> int:
        if count > self._left:
            raise FrameError("a header in the packet is cut short")
        self._left -= count
        return self._value >> self._left & (1 << count) - 1

    def golomb(self) -> int:
        zeros = self._left - (self._value & (1 << self._left) - 1).bit_length()
        return self.read(2 * zeros + 1) - 1

    def signed_golomb(self) -> int:
        code = self.golomb()
        return (code + 1) // 2 if code % 2 else -code // 2


def _h264_sequence(unit: bytes) -> _Sequence:
    """Section 7.3.2.1.1, as far as `frame_mbs_only_flag`."""
    bits, separate_planes = _Bits(unit[1:]), False
    profile, _, _ = bits.read(8), bits.read(16), bits.golomb()
    if profile in _PROFILES_WITH_CHROMA_FORMAT:
        full_chroma = bits.golomb() == 3
        separate_planes = full_chroma and bool(bits.read(1))
        _ = bits.golomb(), bits.golomb(), bits.read(1)  # Bit depths and lossless coding.
        for number in range((12 if full_chroma else 8) * bits.read(1)):
            _skip_scaling_list(bits, (16 if number < 6 else 64) * bits.read(1))
    frame_num_bits, order_type = bits.golomb() + 4, bits.golomb()
    if frame_num_bits > 16:
        raise FrameError("the packet's sequence parameter set is damaged")
    if order_type == 0:
        bits.golomb()
    elif order_type == 1:
        _ = bits.read(1), bits.golomb(), bits.golomb()
        for _offset in range(bits.golomb()):
            bits.golomb()
    references = bits.golomb()
    _ = bits.read(1), bits.golomb(), bits.golomb()  # Gaps in frame_num, width and height.
    return _Sequence(separate_planes, frame_num_bits, references, interlaced=not bits.read(1))


def _skip_scaling_list(bits: _Bits, size: int) -> None:
    scale = 8
    for _ in range(size):
        if not (scale := (scale + bits.signed_golomb()) % 256):
            return

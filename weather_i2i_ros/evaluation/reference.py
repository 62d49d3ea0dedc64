"""A sunny drive: which of its frames is the reference frame of each judged frame."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from weather_i2i_ros.evaluation.options import Options
from weather_i2i_ros.evaluation.pair_folder import PAIRS, TestSplit
from weather_i2i_ros.evaluation.sample import ReferenceFrame
from weather_i2i_ros.evaluation.verdicts import MIN_SEGMENTS
from weather_i2i_ros.images.compressed import encode_image, read_image
from weather_i2i_ros.images.frame import Array, at_width
from weather_i2i_ros.recordings.image_files import ImageFiles
from weather_i2i_ros.recordings.matching import likeness
from weather_i2i_ros.recordings.matching.checked import CheckedMatches, match_and_check
from weather_i2i_ros.recordings.paths import open_recording
from weather_i2i_ros.recordings.recording import Recording, evenly, require_frames
from weather_i2i_ros.recordings.route import Matches, Route

ALIGNED_PIXELS = 1.0  # At 512 wide.


class Reference:
    def __init__(
        self,
        ours: Route,
        judged: Sequence[str],
        source: Path | TestSplit,
        options: Options,
        spool: Path,
        bit_depth: int,
    ) -> None:
        if isinstance(source, TestSplit):  # `pair` has checked these.
            sunny: Recording = source.sunny
            self.route = Route(sunny, with_places=False)
            numbers = np.array([self.route.number[source.pairs[name]] for name in ours.names])
            checked = CheckedMatches(Matches(numbers, PAIRS, Counter()), None, [])
        else:
            sunny = open_recording(source, camera=ours.recording.topic, any_camera=True, bit_depth=bit_depth)
            self.route = Route(sunny)
            check = not (options.no_check or options.aligned)
            checked = match_and_check(ours, self.route, check=check)
            if check and not checked.objection:
                checked = checked._replace(objection=_objection_to_few(ours, self.route, checked.matches))
        matches, self.points, self.notes, self.objection = checked
        self.matched_by, numbers = matches.matched_by, matches.numbers
        usable = () if self.objection else judged
        self.matched = {name: self.route.names[n] for name in usable if (n := numbers[ours.number[name]]) >= 0}
        wanted = set(self.matched.values()) or set(evenly(self.route.names, options.max_frames))
        self._files: dict[str, Path] = {}
        # A stream cannot be read out of order, so the frames that are needed wait on disk.
        spool.mkdir()
        for stamped in sunny.frames(wanted):
            # A file of 16-bit samples would be read again without the depth that was given.
            if isinstance(sunny, ImageFiles) and not bit_depth:
                self._files[stamped.name] = sunny.folder / stamped.name
            else:
                self._files[stamped.name] = spool / f"{len(self._files)}.png"
                self._files[stamped.name].write_bytes(encode_image(stamped.frame, ".png"))
        require_frames(len(self._files), sunny.path, sunny.skipped)

    def frame_for(self, name: str) -> ReferenceFrame | None:
        other = self.matched.get(name, "")
        return ReferenceFrame(other, read_image(self._files[other]).to_rgb()) if other in self._files else None

    def frames(self) -> Iterator[tuple[str, Array]]:
        return ((name, read_image(path).to_rgb()) for name, path in self._files.items())


def _objection_to_few(ours: Route, sunny: Route, matches: Matches) -> str | None:
    """`pair` gives a few pairs the benefit of the doubt. A verdict can rest on as few, so they must look alike."""
    if matches.matched_by == "position" or not MIN_SEGMENTS <= (matches.numbers >= 0).sum() < likeness.MIN_RANKED:
        return None
    samples = likeness.compare_by_order(ours, sunny, matches.numbers)
    paired = [(own.scores, own.scores[own.candidates == matches.numbers[own.frame]]) for own in samples]
    paired = [(scores, right) for scores, right in paired if len(right)]
    if not paired or np.median([right for _, right in paired]) >= likeness.ALIKE:
        return None
    if np.mean([right >= scores.max() for scores, right in paired]) > 0.5:
        return None
    return "most look no more like their sunny frames than like others. If they are right, pass --no-check"


def is_aligned(rgb: Array, reference: Array) -> bool:
    """Whether the edges of two frames lie on one another, whatever their light."""
    if rgb.shape != reference.shape:
        return False
    greys = [cv2.cvtColor(at_width(image, 512), cv2.COLOR_RGB2GRAY).astype(np.float32) for image in (rgb, reference)]
    height, width = (side // 2 for side in greys[0].shape)
    if min(height, width) < 16:
        return False
    # By quarters: a step along the road moves the edges outwards and leaves the whole frame's shift at 0.
    window, still = cv2.createHanningWindow((width, height), cv2.CV_32F), []
    for top, left in product((0, height), (0, width)):
        ours, theirs = (grey[top : top + height, left : left + width].copy() for grey in greys)
        shift, response = cv2.phaseCorrelate(ours, theirs, window)
        if response > 0.2:
            still.append(np.hypot(shift[0], shift[1]) <= ALIGNED_PIXELS)
    return len(still) >= 2 and all(still)

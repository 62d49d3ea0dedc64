"""A sunny drive: which of its frames is the twin of each judged frame."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from weather_i2i_ros.evaluation.sample import Twin
from weather_i2i_ros.images.compressed import encode_image, read_image
from weather_i2i_ros.images.frame import Array, at_width
from weather_i2i_ros.recordings.image_files import ImageFiles
from weather_i2i_ros.recordings.recording import Recording, evenly, require_frames
from weather_i2i_ros.recordings.route import Route, find_twins

ALIGNED_PIXELS = 1.0  # At 512 wide.


class Reference:
    def __init__(self, ours: Route, judged: Sequence[str], sunny: Recording, most: int, spool: Path) -> None:
        self.route = Route(sunny)
        numbers, self.matched_by, _ = find_twins(ours, self.route)
        self.twins = {name: self.route.names[n] for name in judged if (n := numbers[ours.number[name]]) >= 0}
        wanted = set(self.twins.values()) or set(evenly(self.route.names, most))
        self._files: dict[str, Path] = {}
        # A stream cannot be read out of order, so the frames that are needed wait on disk.
        spool.mkdir()
        for stamped in sunny.frames(wanted):
            if isinstance(sunny, ImageFiles):
                self._files[stamped.name] = sunny.folder / stamped.name
            else:
                self._files[stamped.name] = spool / f"{len(self._files)}.png"
                self._files[stamped.name].write_bytes(encode_image(stamped.frame, ".png"))
        require_frames(len(self._files), sunny.path, sunny.skipped)

    def twin(self, name: str) -> Twin | None:
        other = self.twins.get(name, "")
        return Twin(other, read_image(self._files[other]).to_rgb()) if other in self._files else None

    def frames(self) -> Iterator[tuple[str, Array]]:
        return ((name, read_image(path).to_rgb()) for name, path in self._files.items())


def is_aligned(rgb: Array, twin: Array) -> bool:
    """Whether the edges of two frames lie on one another, whatever their light."""
    if rgb.shape != twin.shape:
        return False
    greys = [cv2.cvtColor(at_width(image, 512), cv2.COLOR_RGB2GRAY).astype(np.float32) for image in (rgb, twin)]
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

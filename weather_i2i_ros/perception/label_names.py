"""Which frame each labelled image is: by its file's name, or in a bag or a video, by its number or stamp."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from weather_i2i_ros.errors import SettingError
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.recordings.cameras import BagCameras
from weather_i2i_ros.recordings.image_files import ImageFiles
from weather_i2i_ros.recordings.recording import Recording
from weather_i2i_ros.recordings.sidecars import match_names

Frames = Recording | Iterable[str]
"""A recording, or the names of image files."""

MAX_STAMP_ERROR_S = 0.01
_FLOAT_ERROR_S = 2e-6
_ROBOFLOW = re.compile(r"_[a-zA-Z]{3,4}\.rf\.[0-9a-zA-Z]{16,}(?=\.\w+$)")
_LABEL_STUDIO = re.compile(r"(?<![^/])[0-9a-f]{8}-(?=[^/]*$)")
_STAMP = re.compile(r"(\d+\.\d+)\D*$|(?<!\d)(\d{10})[_-](\d{1,9})\D*$|(\d{10,19})\D*$")
_NUMBER = re.compile(r"(.*?)(\d{1,9})(\D*)")


def match_labels(frames: Frames, labelled: Collection[str]) -> dict[str, str]:
    """For each frame that has one, the name of its labelled image."""
    if isinstance(frames, ImageFiles | Iterable):
        names = frames.names if isinstance(frames, ImageFiles) else list(frames)
        found = match_names(names, labelled)
        for restored in (partial(_ROBOFLOW.sub, ""), _before_upload):  # BDD100K's own names look like Label Studio's.
            if len(found) < len(names):
                taken = set(found.values())
                found = _by_name(names, {name: restored(name) for name in labelled if name not in taken}) | found
        return found
    return _Numbered(frames).match(labelled)


def naming_hint(frames: Frames) -> str:
    """For when no label names a frame."""
    if isinstance(frames, ImageFiles):
        return f"the first frame is {frames.names[0]!r}"
    return "a frame of a bag or a video is named by its number from 0, such as 000042.jpg, or by its stamp"


def _by_name(ours: Iterable[str], theirs: Mapping[str, str]) -> dict[str, str]:
    """`theirs` gives the name to compare for each. Copies of one image, which may be augmented, match nothing."""
    there = defaultdict(list)
    for name, compared in theirs.items():
        there[compared].append(name)
    return {name: there[other][0] for name, other in match_names(ours, there).items() if len(there[other]) == 1}


def _before_upload(name: str) -> str:
    """Without the hash that Roboflow or Label Studio adds."""
    return _LABEL_STUDIO.sub("", _ROBOFLOW.sub("", name.replace("\\", "/")))


def _word(name: str) -> re.Pattern[str]:
    """Finds a name as whole words, however they are joined."""
    words = re.findall(r"[^\W\d_]+|\d+", name) or [name]
    end = r"(?!\d)" if words[-1].isdecimal() else r"(?![^\W\d_])"
    return re.compile(r"(?<![^\W_])" + r"[\W_]*".join(map(re.escape, words)) + end, re.IGNORECASE)


class _Claim(NamedTuple):
    label: str
    camera: str
    number: int
    series: str | None
    """The words around its number, which differ between drives; None if it was found by its stamp."""


class _Numbered:
    """The frames of a bag or a video."""

    def __init__(self, recording: Recording) -> None:
        self._recording, self._bag = recording, recording if isinstance(recording, BagCameras) else None
        cameras: Mapping[str, Recording] = self._bag.cameras if self._bag else {"": recording}
        self._listings = {name: camera.listing() for name, camera in cameras.items()}
        self._topics = self._bag.in_bag if self._bag else {}
        self._words = {name: _word(name) for name in sorted(self._topics, key=len, reverse=True)}
        path = recording.path.resolve()
        self._own_name = _word(Path(path.parent if path.suffix == ".yaml" else path).stem)

    def match(self, labelled: Collection[str]) -> dict[str, str]:
        claims = [claim for label in labelled for claim in self._claims(label)]
        others = sorted({self._topics[claim.camera] for claim in claims if claim.camera not in self._listings})
        if others and not any(claim.camera in self._listings for claim in claims):
            raise SettingError(
                f"the labels are another camera's: they are named after {' and '.join(others)}, such as "
                f"{claims[0].label!r}, and not after {self._recording.topic or 'those chosen'}"
            )
        numbers = {camera: list(listing) for camera, listing in self._listings.items()}
        found: dict[str, str] = {}
        for camera in self._listings:
            own = self._of_this_drive([claim for claim in claims if claim.camera == camera])
            counted = {claim.number for claim in own}
            if max(counted, default=-1) == len(numbers[camera]) and 0 not in counted:
                raise SettingError(
                    f"the labelled images seem to be numbered from 1, since the last is {max(counted)} and there "
                    "are as many frames; number them from 0, as `weather-i2i frames` does"
                )
            for claim in (claim for claim in own if claim.number < len(numbers[camera])):
                number = numbers[camera][claim.number]
                name = self._bag.frame_name(camera, number) if self._bag else number
                if found.setdefault(name, claim.label) != claim.label:
                    raise SettingError(f"{found[name]!r} and {claim.label!r} are both labels of frame {name}; keep one")
        return found

    def _of_this_drive(self, claims: list[_Claim]) -> list[_Claim]:
        """One set of labels may hold the frames of many drives, whose numbers repeat."""
        series = {claim.series: claim for claim in claims if claim.series is not None}
        if len(series) < 2 and len({claim.number for claim in claims}) == len(claims):
            return claims
        named = [claim for claim in claims if claim.series is None or self._own_name.search(claim.label)]
        if chosen := named or [claim for claim in claims if not claim.series]:
            return chosen
        if len(series) < 2:
            return claims
        first, second, *_ = (claim.label for claim in series.values())
        raise SettingError(
            f"the labels seem to be of several drives or cameras, such as {first!r} and {second!r}, and none is named "
            f"after {self._recording.path.resolve().name}; give this one's alone"
        )

    def _claims(self, label: str) -> Iterator[_Claim]:
        text = re.sub(r"\.[A-Za-z]\w*$", "", _before_upload(label))
        folder, _, stem = text.rpartition("/")
        camera = next(
            (name for part in (stem, folder) for name, word in self._words.items() if word.search(part)), None
        )
        stem = stem if camera is None else self._words[camera].sub("", stem)
        if camera is not None and camera not in self._listings:
            yield _Claim(label, camera, 0, None)
            return
        cameras = list(self._listings) if camera is None else [camera]
        stamp, number = _STAMP.search(stem), _NUMBER.fullmatch(stem)
        claims = [_Claim(label, own, n, None) for own in cameras for n in self._stamped(own, stamp)] if stamp else []
        if stamp and stamp[4] and int(stamp[4]) < 10**9:  # KITTI pads a frame's number to ten digits.
            claims, stamp = [], None
        if number and not stamp:
            series = re.sub(r"[\W_]|0+$", "", number[1]) + re.sub(r"[\W_]", "", number[3])
            claims = [_Claim(label, own, int(number[2]), series) for own in cameras]
        if len(claims) > 1:
            raise SettingError(
                f"{label!r} does not say which camera it is of: choose one with --camera "
                f"({', '.join(self._topics[own] for own in cameras)}), or name each as {cameras[0]}_{Path(label).name}"
            )
        yield from claims

    @cached_property
    def _clocks(self) -> dict[str, list[Array]]:
        others = self._bag.clocks() if self._bag else {}
        return {
            camera: [
                np.array(clock, float)
                for clock in (list(listing.values()), *others.get(camera, ()))
                if len(clock) == len(listing)
            ]
            for camera, listing in self._listings.items()
        }

    def _stamped(self, camera: str, stamp: re.Match[str]) -> list[int]:
        """The number of the frame with that stamp, as far as its digits go, if there is one."""
        if stamp[1]:
            seconds, unit = float(stamp[1]), 10.0 ** -len(stamp[1].partition(".")[2])
        elif stamp[2]:
            seconds, unit = int(stamp[2]) + int(stamp[3]) / 1e9, 1e-9
        else:  # Seconds, milliseconds, microseconds or nanoseconds; a simulator's clock starts from 0.
            units = (1.0, 1e-3, 1e-6, 1e-9)
            start = self._clocks[camera][0][0]
            unit = min(units, key=lambda unit: abs(int(stamp[4]) * unit - start))
            seconds = int(stamp[4]) * unit
        for clock in self._clocks[camera]:
            errors = np.abs(clock - seconds)
            if errors.min() <= np.clip(unit, _FLOAT_ERROR_S, MAX_STAMP_ERROR_S):
                return [int(errors.argmin())]
        return []

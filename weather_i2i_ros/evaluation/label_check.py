"""Whether labels and detector fit the frames at all. A broken set-up gets its likely cause, and no verdict."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np
from PIL import ExifTags, Image

from weather_i2i_ros.errors import SettingError
from weather_i2i_ros.evaluation.baselines import clahe
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.perception.boxes import MIN_IOU, NO_BOXES, Boxes, ByClass, by_score, covered, overlaps
from weather_i2i_ros.perception.labels import Labels
from weather_i2i_ros.perception.load import Detector
from weather_i2i_ros.recordings.cameras import topic_of
from weather_i2i_ros.recordings.image_files import ImageFiles
from weather_i2i_ros.recordings.recording import Recording, evenly, reopened

TRIAL_FRAMES = 24
MIN_TRIED = 6  # Detections. Fewer show nothing.
SUREST = 1 / 3  # The share of the detections that is tried: even a weak detector gets most of those right.
MIN_AGREEMENT, CLEAR_AGREEMENT = 0.3, 0.5
_BYPASS = "If the set-up is right and the detector is that poor here, pass --no-check"
# By EXIF orientation: whether the stored picture is transposed, and then which of x and y are mirrored.
_TURNS = {2: (0, 1, 0), 3: (0, 1, 1), 4: (0, 0, 1), 5: (1, 0, 0), 6: (1, 1, 0), 7: (1, 1, 1), 8: (1, 0, 1)}


class Trial(NamedTuple):
    name: str
    size: Array
    """Width and height."""
    orientation: int
    truth: ByClass
    found: ByClass


Reading = Callable[[Trial, Array], Array]
"""Another way to read a frame's labelled corners."""


def check_labels(
    recording: Recording, names: Sequence[str], labels: Labels, detector: Detector, main_class: str | None
) -> dict[str, ByClass]:
    """Tries the detector on a few of the named frames, and returns what it found there."""
    names = [name for name in names if name in labels]
    with_objects = [name for name in names if labels.boxes(name, (1, 1))]
    if not with_objects:
        raise SettingError(f"no object is labelled in any of the {len(names)} frames that the labels name")
    turned = _orientations(recording, with_objects)
    groups: dict[tuple[str | None, bool], list[str]] = {}
    for name in with_objects:
        groups.setdefault((topic_of(recording, name), name in turned), []).append(name)
    groups = {key: evenly(members, TRIAL_FRAMES) for key, members in groups.items()}

    def tried(chosen: Sequence[str], look: Callable[[Array], Array]) -> dict[str, Trial]:
        trials = {}
        for stamped in reopened(recording).frames(set(chosen)):
            name, rgb = stamped.name, np.ascontiguousarray(stamped.frame.to_rgb())
            truth, size = labels.boxes(name, rgb.shape), np.array(rgb.shape[1::-1])
            trials[name] = Trial(name, size, turned.get(name, 1), truth, detector(look(rgb)))
        return trials

    raw = tried([name for members in groups.values() for name in members], np.asarray)
    for (topic, is_turned), members in groups.items():
        trials = [raw[name] for name in members if name in raw]
        if is_turned:
            _require_upright(trials, labels)
        # The weather may be what hides the objects, so the frames get a second chance.
        if (cause := _cause(trials, labels, main_class)) and _cause(
            list(tried(members, clahe).values()), labels, main_class
        ):
            _refuse(f"{f'on {topic}, ' if topic and len(groups) > 1 else ''}{cause}")
    return {name: trial.found for name, trial in raw.items()}


def _refuse(cause: str) -> NoReturn:
    raise SettingError(f"no verdict, since the set-up looks broken: {cause}. {_BYPASS}")


def _orientations(recording: Recording, names: Sequence[str]) -> dict[str, int]:
    """Of the image files that an EXIF tag turns."""
    if not isinstance(recording, ImageFiles):
        return {}
    return {name: turn for name in names if (turn := _orientation(recording.folder / name)) in _TURNS}


def _orientation(file: Path) -> int:
    with suppress(OSError, ValueError, SyntaxError, Image.DecompressionBombError), Image.open(file) as image:
        if image.format != "PNG" or "exif" in image.info:  # Or Pillow decodes all of it to look.
            return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    return 1


def _require_upright(trials: Sequence[Trial], labels: Labels) -> None:
    def sideways(trial: Trial) -> bool:
        (width, height), (own_width, own_height) = labels.size(trial.name), trial.size
        return bool((width - height) * (own_width - own_height) < 0)

    as_given, turned = (_agreement(trials, labels.classes, reading, fewest=2) for reading in (None, _upright))
    looks_turned = as_given is not None and turned is not None and turned >= max(CLEAR_AGREEMENT, as_given + 0.25)
    if culprit := next(filter(sideways, trials), trials[0] if looks_turned else None):
        _refuse(
            f"{culprit.name} is turned upright by its EXIF tag (orientation {culprit.orientation}), and its labels "
            "are in the orientation in which it is stored. Label the upright frames, or remove the tags"
        )


def _upright(trial: Trial, corners: Array) -> Array:
    transposed, *mirrored = _TURNS[trial.orientation]
    points = corners.reshape(-1, 2, 2) / trial.size
    points = points[..., ::-1] if transposed else points
    points = np.where(mirrored, 1 - points, points)
    return np.asarray((np.sort(points, axis=1) * trial.size).reshape(-1, 4))


def _together(boxes: ByClass, classes: Sequence[str] | None = None) -> Boxes:
    parts = [NO_BOXES, *(own for name, own in boxes.items() if classes is None or name in classes)]
    return Boxes.of(np.vstack([part.corners for part in parts]), np.concatenate([part.scores for part in parts]))


def _agreement(
    trials: Sequence[Trial], classes: Sequence[str] | None, reading: Reading | None = None, fewest: int = MIN_TRIED
) -> float | None:
    """The share of the surest detections that lie on a label of their class; or with no `classes`, on any label."""
    scored: list[tuple[float, bool]] = []
    for trial in trials:
        sides = (
            [(_together(trial.found), _together(trial.truth))]
            if classes is None
            else [(trial.found.get(name, NO_BOXES), trial.truth.get(name, NO_BOXES)) for name in classes]
        )
        own: list[tuple[float, bool]] = []
        for found, truth in sides:
            truth = Boxes.of(reading(trial, truth.corners)) if reading else truth
            own += zip(found.scores.tolist(), covered(found, truth).tolist(), strict=True)
        scored += sorted(own, reverse=True)[: len(_together(trial.truth))]
    if len(scored) < fewest:
        return None
    scored.sort(key=lambda entry: -entry[0])
    last = scored[max(fewest, round(SUREST * len(scored))) - 1][0]
    return float(np.mean([right for score, right in scored if score >= last]))


def _cause(trials: Sequence[Trial], labels: Labels, main_class: str | None) -> str | None:
    """What seems to be wrong, if anything is."""
    if not trials:
        return None
    corners = np.vstack([_together(trial.found).corners for trial in trials])
    if not len(corners):
        return (
            f"the detector gave no box at all on {len(trials)} frames with labelled objects. "
            "See that it gets the channel order and range of values that it was trained on"
        )
    if np.abs(corners).max() <= 2:
        return "the detector's boxes run from 0 to 1, and must be left, top, right and bottom in the frame's pixels"

    given = sum((by_score(trial.found) for trial in trials), Counter[str]())
    labelled = Counter(name for trial in trials for name, boxes in trial.truth.items() for _ in range(len(boxes)))
    agreement, anyhow = _agreement(trials, labels.classes), _agreement(trials, None)
    fits = agreement is None or agreement >= MIN_AGREEMENT
    mistaken = dict(_mistaken_classes(trials))
    watched = main_class or labelled.most_common(1)[0][0]
    if not given.keys() & labelled.keys() or (not fits and (anyhow or 0) >= CLEAR_AGREEMENT) or watched in mistaken:
        return _class_cause(labelled, given, mistaken)
    if fits:
        return None
    found = f"only {agreement:.0%} of the detector's surest boxes on {len(trials)} frames lie on a label"
    for text, reading in _READINGS.items():
        if (_agreement(trials, labels.classes, reading) or 0) >= CLEAR_AGREEMENT:
            return f"{found}, and most would if {text}"
    return f"{found}. The labels are probably another camera's or another recording's, or numbered from another frame"


def _mistaken_classes(trials: Sequence[Trial]) -> Iterator[tuple[str, str]]:
    """Labelled classes whose objects the detector finds, and nearly always calls by one other name."""
    called: dict[str, Counter[str]] = {}
    for trial in trials:
        for name, truth in trial.truth.items():
            scores = {
                other: (found.scores[:, None] * (overlaps(found, truth) >= MIN_IOU)).max(axis=0, initial=0)
                for other, found in trial.found.items()
            }
            for index in range(len(truth) if scores else 0):
                best = max(scores, key=lambda other: (scores[other][index], other == name))
                called.setdefault(name, Counter())[best] += bool(scores[best][index])
    for name, counts in called.items():
        other, count = counts.most_common(1)[0]
        if other != name and count >= MIN_TRIED and counts[name] <= 0.1 * counts.total():
            yield name, other


def _class_cause(labelled: Counter[str], given: Counter[str], mistaken: dict[str, str]) -> str:
    wanted, gives = (", ".join(name for name, _ in counts.most_common(8)) for counts in (labelled, given))
    seen = "".join(f" What is labelled {name}, it calls {other}." for name, other in list(mistaken.items())[:3])
    return (
        f"the labels' classes ({wanted}) do not match the detector's ({gives}).{seen} See that both number their "
        "classes alike and have the right names, or say which are the same with --class-map FROM=TO"
    )


def _sizes(corners: Array) -> Array:
    return np.asarray(corners[:, 2:] - corners[:, :2])


def _scaled(factor: float) -> Reading:
    return lambda _, corners: corners * factor


_READINGS: dict[str, Reading] = {
    "the labels' bbox held two corners. COCO's holds x, y, width and height": lambda _, c: np.c_[c[:, :2], _sizes(c)],
    "the labels' x and y were each box's centre. COCO's are its top left corner": (
        lambda _, c: c - np.tile(_sizes(c), 2) / 2
    ),
    "the labels' x and y were each box's top left corner. YOLO's are its centre": (
        lambda _, c: c + np.tile(_sizes(c), 2) / 2
    ),
    **{
        f"the labels were drawn on frames {1 / factor:.2g} times the size. Give each image's width and height": _scaled(
            factor
        )
        for factor in (1 / 3, 1 / 2, 2 / 3, 3 / 2, 2, 3)
    },
}

"""`pair`: matches, thins, splits and registers frames, and writes them with a table and a page."""

import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from offline_training.pairing import page, splits
from offline_training.pairing.layouts import Acdc, open_drive
from offline_training.pairing.matching import match_frames
from offline_training.pairing.registration import register
from offline_training.pairing.table import PAIRS, Pair, write_pairs
from weather_i2i_ros.atomic import staged
from weather_i2i_ros.errors import RecordingError
from weather_i2i_ros.images.compressed import encode_image, read_image
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.recordings.image_files import ImageFiles
from weather_i2i_ros.recordings.outputs import check_output
from weather_i2i_ros.recordings.recording import StampedFrame
from weather_i2i_ros.recordings.route import MAX_DISTANCE_M, Route, thinned
from weather_i2i_ros.threads import ordered_map

GAP_M, GAP_FRAMES = 20.0, 5
_OWN_FILES = {PAIRS, page.PAGE, "adverse", "sunny"}
_DEEP_SUFFIXES = ".png", ".tif", ".tiff", ".ppm"


@dataclass(frozen=True)
class Options:
    camera: str | None = None
    max_distance_m: float = MAX_DISTANCE_M
    spacing_m: float = 1.0
    gap: float | None = None
    shares: tuple[float, ...] = 0.7, 0.1, 0.2
    register: bool = True
    overwrite: bool = False
    check: bool = True
    """Whether the pictures correct the positions, and may refuse the pairs."""
    bit_depth: int = 0


class Match(NamedTuple):
    drive: int
    frame: int
    reference: int
    place: Array | None


def pair(adverse: Sequence[Path], sunny: Path, out: Path, options: Options) -> list[str]:
    """Returns the lines of a summary."""
    for source in (*adverse, sunny):
        check_output(source, out, options.overwrite, folder=True)
    if out.exists() and (
        others := {path.name for path in out.iterdir()} - (_OWN_FILES if (out / PAIRS).exists() else set())
    ):
        raise RecordingError(f"{out} holds {min(others)}, which `pair` did not write; choose another folder")
    theirs = Route(open_drive(sunny, options.camera, sunny=True, bit_depth=options.bit_depth))
    drives = [Route(open_drive(path, options.camera, sunny=False, bit_depth=options.bit_depth)) for path in adverse]
    notes, rejected, matches = list[str](), Counter[str](), list[Match]()
    for number, (path, drive) in enumerate(zip(adverse, drives, strict=True)):
        matches += _match(number, drive, theirs, options, rejected, notes, path.name)
    if len({match.place is None for match in matches}) > 1:
        raise RecordingError("some adverse drives have positions and some do not, so they cannot be split by place")
    if not matches:
        raise RecordingError("\n  ".join(["no pairs were found", *notes, *_lines(rejected)]))
    chosen = _split(matches, drives, theirs, options, notes)
    rejected["in the gap between splits"] += int((chosen == "").sum())
    kept = [(match, str(split)) for match, split in zip(matches, chosen, strict=True) if split]

    with staged(out) as draft:
        pairs, places = _write_images(kept, drives, theirs, draft, options)
        rejected["an image cannot be read"] += len(kept) - len(pairs)
        for route in (*drives, theirs):
            notes += route.recording.skipped.losses + [f"skipped {text}" for text in route.recording.skipped.reasons]
        if not pairs:
            raise RecordingError("\n  ".join(["no pair's images can be read", *notes]))
        counts = Counter(entry.split for entry in pairs)
        lines = [f"{len(pairs):,} pairs: " + ", ".join(f"{counts[split]:,} {split}" for split in splits.SPLITS)]
        lines += _lines(+rejected) + notes
        write_pairs(draft / PAIRS, pairs)
        page.write_page(draft, pairs, places, theirs, lines)
    return [*lines, f"wrote {out / PAIRS} and {out / page.PAGE}"]


def _lines(rejected: Counter[str]) -> list[str]:
    return [f"{count:,} frames left out: {reason}" for reason, count in rejected.most_common()]


def _match(
    number: int, drive: Route, sunny: Route, options: Options, rejected: Counter[str], notes: list[str], name: str
) -> list[Match]:
    for label, route in ((name, drive), *([] if number else [("the sunny drive", sunny)])):
        if route.places:
            notes += [f"{label}: {count:,} positions rejected: {why}" for why, count in route.places.rejected.items()]
    matches, points, found, _ = match_frames(drive, sunny, name, options.max_distance_m, options.check)
    notes += [f"{name}: {note}" for note in (*found, f"matched by {matches.matched_by}")]
    rejected += matches.rejected
    frames = np.flatnonzero(matches.numbers >= 0)
    if points is not None:
        kept = frames[thinned(points[frames], options.spacing_m)]
        rejected[f"within {options.spacing_m:g} m of another pair"] += len(frames) - len(kept)
        frames = kept
    return [Match(number, n, matches.numbers[n], None if points is None else points[n]) for n in frames.tolist()]


def _split(matches: list[Match], drives: list[Route], sunny: Route, options: Options, notes: list[str]) -> Array:
    recordings = [drive.recording for drive in drives if isinstance(drive.recording, Acdc)]
    if len(recordings) == len(drives):
        return np.array([recordings[match.drive].split(drives[match.drive].names[match.frame]) for match in matches])
    references = np.array([match.reference for match in matches])
    if sunny.places:
        gap, places = (
            options.gap or GAP_M,
            [np.array([match.place for match in matches]), sunny.places.points[references]],
        )
        order = splits.first_visits(places[1], sunny.places.points, gap / 2)
    else:
        gap, places, order = options.gap or GAP_FRAMES, [references[:, None]], references
    chosen = splits.split_by_place(order, places, options.shares, gap)
    if "train" not in chosen:
        notes.append("the route is too short to split with a gap, so every pair is for training")
        return np.full(len(matches), "train")
    if "val" not in chosen:  # Its share of a short route is swallowed by the gap: give it the gap's length too.
        lost = np.mean(chosen == "") * sum(options.shares)
        shares = options.shares[0] - lost / 2, options.shares[1] + lost / 2, options.shares[2]
        again = splits.split_by_place(order, places, shares, gap)
        return again if "train" in again and "val" in again else chosen
    return chosen


def _write_images(
    kept: list[tuple[Match, str]], drives: list[Route], sunny: Route, folder: Path, options: Options
) -> tuple[list[Pair], list[Array | None]]:
    def extract(route: Route, numbers: set[int], subfolder: str) -> dict[int, str]:
        def save(stamped: StampedFrame) -> tuple[int, str]:
            stills = route.recording if isinstance(route.recording, ImageFiles) else None
            inside = "/".join(part for part in Path(stamped.name).parts if part not in ("..", "/"))
            target = folder / (name := f"{subfolder}/{inside}" if stills else f"{subfolder}/{inside}.jpg")
            target.parent.mkdir(parents=True, exist_ok=True)
            # A copy of 16-bit samples would be read again without the depth that was given.
            if stills and not (options.bit_depth and target.suffix.lower() in _DEEP_SUFFIXES):
                shutil.copyfile(stills.folder / stamped.name, target)
            else:
                target.write_bytes(encode_image(stamped.frame, target.suffix))
            return route.number[stamped.name], name

        frames = route.recording.frames({route.names[number] for number in numbers})
        return dict(tqdm(ordered_map(save, frames), subfolder, len(numbers), unit="frame", leave=False, disable=None))

    references = extract(sunny, {match.reference for match, _ in kept}, "sunny")
    frames = [
        extract(drive, {m.frame for m, _ in kept if m.drive == n}, f"adverse/{n}" if len(drives) > 1 else "adverse")
        for n, drive in enumerate(drives)
    ]
    whole = [
        (match, split) for match, split in kept if match.reference in references and match.frame in frames[match.drive]
    ]

    def described(entry: tuple[Match, str]) -> Pair:
        match, split = entry
        names = frames[match.drive][match.frame], references[match.reference]
        found = register(
            read_image(folder / names[0]).to_rgb(), read_image(folder / names[1]).to_rgb(), options.register
        )
        distance = np.linalg.norm(sunny.places.points[match.reference] - match.place) if sunny.places else np.nan
        return Pair(*names, float(distance), split, found.after, found.warp)

    pairs = list(tqdm(ordered_map(described, whole), "aligning", len(whole), unit="pair", disable=None))
    return pairs, [match.place for match, _ in whole]

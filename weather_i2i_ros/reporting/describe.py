"""What `inspect` prints."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from weather_i2i_ros.errors import RecordingError
from weather_i2i_ros.recordings.bags.bag import Bag
from weather_i2i_ros.recordings.bags.poses import Poses
from weather_i2i_ros.recordings.bags.summary import GAP_INTERVALS, BagSummary, CameraSummary, summarise
from weather_i2i_ros.recordings.paths import bag_storage
from weather_i2i_ros.recordings.recording import Recording, require_frames
from weather_i2i_ros.recordings.topics import camera_groups
from weather_i2i_ros.recordings.track import Track


def describe_bag(path: Path) -> Iterator[str]:
    bag, poses = Bag(path), Poses()
    summary = summarise(poses.noting(bag.records()))
    if not summary.counts and bag.losses:
        raise RecordingError("\n  ".join([f"nothing in {path} can be read", *bag.losses]))
    storage = ", ".join(sorted({str(bag_storage(file)) for file in bag.files}))
    yield (
        f"{path}: {storage}, {len(bag.files)} file(s), {max(0, summary.end - summary.start):.1f} s, "
        f"{summary.counts.total():,} messages on {len(bag.topics)} topics"
    )
    yield from (f"lost    {loss}" for loss in bag.losses)
    chosen, passed_over = summary.choose()
    for camera in chosen:
        yield from _camera(camera, summary)
    for members in camera_groups([camera.topic.name for camera in chosen]):
        if len(members) > 1:
            yield f"group   {' and '.join(members)} share one correction"
    yield from (f"unused  {text}" for text in passed_over)
    if not chosen:
        yield "camera  none"
    tracks = poses.tracks()
    for track in tracks:
        yield from _track(track)
    if not tracks:
        yield "GPS     none: no NavSatFix or Odometry topic"


def _camera(camera: CameraSummary, summary: BagSummary) -> Iterator[str]:
    rate = f" at {1 / camera.interval:.3g} Hz" if camera.interval else ""
    yield f"camera  {camera.topic.name}: {camera.frames:,} frame(s){rate}"
    for image_format, (height, width) in camera.formats.items():
        yield f"          {image_format}" + ("" if "×" in image_format else f", {width}×{height}")
    if camera.decode_error != CameraSummary.decode_error:
        yield f"          some frames cannot be read: {camera.decode_error}"
    longest = [
        f"{length:.2f} s at {start - summary.start:.1f} s"
        for length, start in sorted(camera.longest, reverse=True)
        if length > GAP_INTERVALS * (camera.interval or 0)
    ]
    yield f"          {camera.gaps} gap(s)" + (f", the longest {', '.join(longest)}" if longest else "")
    if camera.backward_stamps:
        yield f"          {camera.backward_stamps} stamp(s) repeat or go back"
    info, _ = summary.calibration(camera.topic.name)
    yield f"          {summary.counts[info]:,} message(s) on {info}"
    yield f"          outputs under {summary.topics_of(camera.topic.name).output('sunny')}"


def _track(track: Track) -> Iterator[str]:
    label, total = "GPS" if track.geographic else "odom", len(track.times) + track.rejected.total()
    yield f"{label:8}{track.source}: {len(track.times):,} of {total:,} positions usable"
    if len(track.times) > 1:
        gaps = np.diff(track.times)
        covered = gaps[track.joined].sum() / gaps.sum()
        yield (
            f"          {1 / np.median(gaps):.3g} Hz, {track.length_m:,.0f} m driven, {covered:.0%} of the time "
            f"covered, longest gap {gaps.max():.1f} s"
        )
    yield from (f"          {count:,} rejected: {reason}" for reason, count in track.rejected.most_common())


def describe_media(recording: Recording) -> Iterator[str]:
    sizes: Counter[tuple[int, int]] = Counter()
    stamps = []
    for stamped in recording.frames():
        sizes[stamped.frame.shape] += 1
        stamps += [] if stamped.stamp is None else [stamped.stamp]
    require_frames(sizes.total(), recording.path, recording.skipped)
    yield f"{recording.path}: {sizes.total():,} frame(s) in {len(sizes)} size(s)"
    yield from (f"  {count:,} of {width}×{height}" for (height, width), count in sizes.most_common(5))
    if len(stamps) > 1 and (usual := np.median(gaps := np.diff(stamps))) > 0:
        yield f"  {1 / usual:.3g} Hz, {stamps[-1] - stamps[0]:.1f} s, {(gaps > GAP_INTERVALS * usual).sum()} gap(s)"

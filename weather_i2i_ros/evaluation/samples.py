"""Each judged frame under every method, and how long each method takes."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from weather_i2i_ros.conditions.monitor import Monitor, Reading
from weather_i2i_ros.evaluation.baselines import BASELINES
from weather_i2i_ros.evaluation.measures.steadiness import for_flow
from weather_i2i_ros.evaluation.plan import Plan
from weather_i2i_ros.evaluation.sample import MODEL, RAW, Sample
from weather_i2i_ros.images.frame import Array, Frame
from weather_i2i_ros.inference.group import Group
from weather_i2i_ros.inference.translator import MAX_GAP_S, Stream, Translator
from weather_i2i_ros.processing.conditions import CameraMonitors
from weather_i2i_ros.recordings.cameras import topic_of
from weather_i2i_ros.recordings.recording import StampedFrame
from weather_i2i_ros.recordings.topics import camera_groups
from weather_i2i_ros.threads import ordered_map

NOISE_LEVELS = 2.0  # Of 255: the deviation of a good sensor's own noise.
NOISE_SHIFTS = 64
TIMED_FRAMES, TIMED_REPEATS = 6, 3

Groups = Sequence[Sequence[str]]


class Translated(NamedTuple):
    stamped: StampedFrame
    by_model: dict[str, Frame]

    def images(self) -> dict[str, Array]:
        raw = np.ascontiguousarray(self.stamped.frame.to_rgb())
        made = {method: correct(raw) for method, correct in BASELINES.items()}
        made |= {m: raw if frame is self.stamped.frame else frame.to_rgb() for m, frame in self.by_model.items()}
        return {RAW: raw} | {m: rgb if cv2.norm(rgb, raw, cv2.NORM_INF) else raw for m, rgb in made.items()}


class _Judged(NamedTuple):
    number: int
    frame: Translated
    follows: bool
    """Whether a frame of its camera came just before it."""
    previous: Translated | None
    """That frame, unless it was judged too."""
    reading: Reading


@lru_cache(maxsize=2)
def _noise(height: int, width: int) -> Array:
    normal = np.random.default_rng(0).standard_normal((height + NOISE_SHIFTS, width + NOISE_SHIFTS, 3), np.float32)
    return np.asarray(np.rint(NOISE_LEVELS * normal).astype(np.int8))


def with_noise(rgb: Array, number: int) -> Array:
    """Each frame gets another part of one field of noise, which is far quicker than drawing it anew."""
    (height, width), (top, left) = rgb.shape[:2], np.random.default_rng(number).integers(NOISE_SHIFTS, size=2)
    return cv2.add(rgb, _noise(height, width)[top : top + height, left : left + width], dtype=cv2.CV_8U)


def _streams(translator: Translator, topics: Sequence[str], groups: Groups) -> dict[str | None, Stream]:
    """By topic. A stereo pair shares one correction, as it does in the node."""
    streams: dict[str | None, Stream] = {None: translator.stream()}
    for members in camera_groups(topics, [["/" + name.lstrip("/") for name in group] for group in groups]):
        group = Group() if len(members) > 1 else None
        streams |= {topic: translator.stream(group) for topic in members}
    return streams


class Samples:
    """A model sees every frame, as the node would; the judged ones go on."""

    def __init__(self, plan: Plan, translators: Mapping[str, Translator], groups: Groups = ()) -> None:
        self._plan, self._translators, self._groups = plan, translators, groups
        self._to_time: list[Frame] = []

    def __iter__(self) -> Iterator[Sample]:
        last: dict[str | None, dict[str, Array] | None] = {}
        for follows, sample in ordered_map(self._prepared, self._translated()):
            camera = topic_of(self._plan.route.recording, sample.name)
            if follows and sample.previous is None:
                sample.previous = last[camera]
            last[camera] = sample.reduced
            yield sample

    def _translated(self) -> Iterator[_Judged]:
        plan, number = self._plan, 0
        judged, times = set(plan.judged), plan.route.stamps
        streams = {
            method: _streams(translator, plan.topics, self._groups) for method, translator in self._translators.items()
        }
        last: dict[str | None, Translated] = {}
        monitors = CameraMonitors(Monitor().masked(self._translators[MODEL].mask))
        for stamped in plan.route.recording.frames(judged if None in times.values() else None):
            camera = topic_of(plan.route.recording, stamped.name)
            reading, by_model = monitors.read(camera, stamped), {}
            for method, own in streams.items():
                result = own[camera].process(stamped.frame, stamped.stamp)
                monitors.spare_soiling(camera, stamped, self._translators[method], result)
                by_model[method] = result.frame
            before, last[camera] = last.get(camera), Translated(stamped, by_model)
            if stamped.name not in judged:
                continue
            gap = (times[stamped.name] or 0) - (times.get(before.stamped.name) or 0) if before else 0
            follows = 0 < gap <= MAX_GAP_S
            previous = before if follows and before and before.stamped.name not in judged else None
            if number % -(-len(judged) // TIMED_FRAMES) == 0:
                self._to_time.append(stamped.frame)
            yield _Judged(number, last[camera], follows, previous, reading)
            number += 1

    def _prepared(self, judged: _Judged) -> tuple[bool, Sample]:
        """On several threads, so a detector runs here only if it may."""
        plan, name = self._plan, judged.frame.stamped.name
        reference, ceiling = (drive.frame_for(name) if drive else None for drive in (plan.reference, plan.ceiling))
        previous = for_flow(judged.previous.images()) if judged.previous else None
        sample = Sample(judged.number, name, judged.frame.images(), reference, ceiling, previous=previous)
        sample.condition, sample.lens = judged.reading.condition, judged.reading.lens
        if judged.frame.stamped.stamp is not None:
            sample.reduced = for_flow(sample.images)
        if plan.detector:
            sample.noisy = with_noise(sample.raw, judged.number)
            if name in plan.raw_detections:
                sample.remember(plan.detector, sample.raw, plan.raw_detections[name])
            for rgb in (*sample.images.values(), sample.noisy) if plan.detector.thread_safe else ():
                sample.result(plan.detector, rgb)
        return judged.follows, sample

    def latencies_ms(self) -> dict[str, dict[str, float]]:
        """On a few of the frames, once the judging has ended and no longer takes the cores."""

        def timed(job: Callable[[Frame], object]) -> dict[str, float]:
            times = []
            for frame in self._to_time * TIMED_REPEATS:
                start = time.perf_counter()
                job(frame)
                times.append(1000 * (time.perf_counter() - start))
            return dict(zip(("median", "p95", "max"), np.percentile(times, [50, 95, 100]).tolist(), strict=True))

        def on_frames(correct: Callable[[Array], Array]) -> Callable[[Frame], Array]:
            return lambda frame: correct(frame.to_rgb())

        baselines = {method: timed(on_frames(correct)) for method, correct in BASELINES.items()}
        return baselines | {method: timed(translator.run) for method, translator in self._translators.items()}

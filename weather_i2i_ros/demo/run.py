"""Plays a drive through the real node, and writes what came out beside what went in."""

import json
import logging
from collections.abc import Callable, Iterator
from fractions import Fraction
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from weather_i2i_ros.atomic import staged
from weather_i2i_ros.demo.drive import Drive, weather_at
from weather_i2i_ros.demo.side_by_side import ROW_HEIGHT, fitted, grid, panel
from weather_i2i_ros.errors import WeatherError
from weather_i2i_ros.images.compressed import encode_image
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.images.raw import BitDepth, decode_raw
from weather_i2i_ros.inference.translator import Translator
from weather_i2i_ros.node.player import NODE_COMMAND, Playback, Player, loopback_ros, running
from weather_i2i_ros.recordings.recording import Recording, require_frames
from weather_i2i_ros.recordings.video import write_video
from weather_i2i_ros.threads import ordered_map

logger = logging.getLogger(__name__)

RATE_HZ = 30
DRIVE_SHAPE = 1080, 1920
STILL_FRAMES = 10  # The least that an unrelated still stays on screen.
SHOWN_KINDS = "raindrops", "dirt", "fog", "snow"


def run_demo(recording: Recording | None, out: Path, model: str, seconds: float) -> str:
    """Returns a line of figures."""
    count = max(1, round(seconds * RATE_HZ))
    translator = Translator(model)
    # Held as JPEG: ten seconds of raw 1080p are 1.9 GB.
    clips = _recorded(recording, count) if recording else _rendered(count)
    first = _decode(clips[0])
    translator.selection.prepare(first.shape)  # On a GPU, this leaves the node an engine in the cache.

    kinds = SHOWN_KINDS if find_spec("torch") else ()
    if not kinds:
        logger.info("the occlusions are left out: they need `pip install '.[occlusions]'`")
    parameters = {"model": model, "cameras": ["/camera/image_raw", "/small/image_raw"], "occlusions": kinds or ""}
    command = [*NODE_COMMAND, "--ros-args", "--log-level", "error"]
    for name, value in parameters.items():
        command += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
    with loopback_ros() as node, running(command) as process:
        player = Player(node, "/camera/image_raw", "/camera/sunny/image")
        (latencies, rate), sunny = _play(player, process, clips, _decode, "translating")
        occluded: dict[int, list[bytes]] = {}
        if kinds:  # On a second, smaller camera: five 1080p streams at once would not fit a laptop.
            player = Player(node, "/small/image_raw", *(f"/small/{kind}/image" for kind in kinds))
            _, occluded = _play(player, process, clips, lambda clip: fitted(_decode(clip)), "occluding")

    def picture(number: int) -> Frame:
        frame = _decode(clips[number])
        panels = [(panel(frame), f"camera   {frame.shape[1]}x{frame.shape[0]}")]
        figures = f"{rate:.1f} Hz   {latencies[number]:.1f} ms there and back" if number in sunny else "dropped"
        for results, captions in ((sunny, [f"sunny   {figures}"]), (occluded, kinds)):
            if results:  # A frame that was dropped leaves the one before on screen.
                shown = results[max((n for n in results if n <= number), default=min(results))]
                panels += zip((panel(_decode(clip)) for clip in shown), captions, strict=True)
        return grid(panels)

    pictures = tqdm(ordered_map(picture, range(len(clips))), "writing", len(clips), disable=None)
    write_video(out / "demo.mp4", Fraction(RATE_HZ), ((n / RATE_HZ, frame) for n, frame in enumerate(pictures)))
    shown = [picture(sorted(sunny)[int(at * len(sunny))]).pixels for at in (0.45, 0.9, 0.08)]
    sheet = np.vstack([*(pixels[:ROW_HEIGHT] for pixels in shown[:2]), shown[2]])
    with staged(out / "demo.png") as draft:
        draft.write_bytes(encode_image(Frame(sheet, bgr=True), ".png"))
    median, slow = np.percentile(list(latencies.values()), [50, 95])
    return (
        f"{len(latencies)} of {len(clips)} frames came back at {rate:.1f} Hz; "
        f"from publishing to receipt, median {median:.1f} ms and 95% within {slow:.1f} ms"
    )


def _play(
    player: Player, process: Any, clips: list[bytes], prepare: Callable[[bytes], Frame], title: str
) -> tuple[Playback, dict[int, list[bytes]]]:
    results: dict[int, list[bytes]] = {}

    def keep(number: int, answers: list[Any]) -> None:
        results[number] = [encode_image(fitted(decode_raw(answer, BitDepth())), ".jpg") for answer in answers]

    player.connect(prepare(clips[0]), process)
    playback = player.play(map(prepare, tqdm(clips, title, disable=None)), RATE_HZ, keep)
    if not results:
        raise WeatherError("no frame came back from the node; try `weather-i2i doctor`")
    return playback, results


def _decode(clip: bytes) -> Frame:
    return Frame(np.asarray(cv2.imdecode(np.frombuffer(clip, np.uint8), cv2.IMREAD_COLOR)), bgr=True)


def _rendered(count: int) -> list[bytes]:
    drive = Drive(DRIVE_SHAPE)

    def render(number: int) -> bytes:
        return encode_image(drive.frame(number / RATE_HZ, **weather_at(number / count)), ".jpg")

    return list(tqdm(ordered_map(render, range(count)), "rendering", count, disable=None))


def _recorded(recording: Recording, count: int) -> list[bytes]:
    def clips() -> Iterator[bytes]:
        for stamped in recording.frames():
            repeats = max(STILL_FRAMES, count // (recording.length or 1)) if stamped.stamp is None else 1
            yield from [encode_image(stamped.frame, ".jpg")] * repeats

    found = list(islice(clips(), count))
    require_frames(len(found), recording.path, recording.skipped)
    return found

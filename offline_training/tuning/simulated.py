"""Without labels: a recording's clear frames, model-labelled and put under simulated weather."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from offline_training.engine.method import as_rgb
from offline_training.methods.detection import CLASS, SCORE
from offline_training.methods.simulation import weather
from offline_training.methods.simulation.labels import CLASSES, model_labels
from offline_training.methods.simulation.photographs import prepared
from offline_training.methods.simulation.scenes import whole_scene
from offline_training.tuning.examples import Split, split
from weather_i2i_ros.images.compressed import encode_image
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.perception.load import Detector
from weather_i2i_ros.recordings.recording import Recording, evenly

MAX_LOOKED_AT, MAX_CLEAR = 2000, 160
LABEL_SCORE = 0.5  # A box with less is neither right nor wrong.
VEILS = weather.fog, weather.rain, weather.fog, weather.snow
FRAMES, LABELS = "simulated weather", "model-labelled.json"


def simulate(recording: Recording, is_clear: Callable[[Frame], bool], detector: Detector, folder: Path) -> Split:
    """Writes each frame under a veil, at dusk and at night into `FRAMES`, with the COCO file `LABELS`."""
    stamps = recording.listing()
    clear = [seen.name for seen in recording.frames(set(evenly(list(stamps), MAX_LOOKED_AT))) if is_clear(seen.frame)]
    clear = evenly(clear, MAX_CLEAR)
    what = "clear daylight frames to stand in for --labels"
    held_back = set(split({name: stamps[name] for name in clear}, what).held_back)

    (folder / FRAMES).mkdir()
    result, rng = Split([], []), np.random.default_rng(0)
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    frames = tqdm(recording.frames(set(clear)), "simulating", len(clear), leave=False, disable=None)
    for number, seen in enumerate(frames):
        photograph = prepared(clear_rgb := seen.frame.to_rgb(), model_labels(detector, clear_rgb))
        for condition in (VEILS[number % len(VEILS)], weather.dusk, weather.lit_night):
            name = f"{number}_{condition.__name__}.png"
            rgb = as_rgb(condition(whole_scene(photograph, rng), rng).image)
            (folder / FRAMES / name).write_bytes(encode_image(Frame(rgb, bgr=False), ".png"))
            (result.held_back if seen.name in held_back else result.to_fit).append(name)
            images.append({"id": name, "file_name": name})
            annotations += [_annotation(name, label) for label in photograph.labels.tolist()]
    categories = [{"id": index, "name": name} for index, name in enumerate(CLASSES)]
    (folder / LABELS).write_text(json.dumps({"images": images, "annotations": annotations, "categories": categories}))
    return result


def _annotation(image: str, label: list[float]) -> dict[str, Any]:
    left, top, right, bottom = label[:4]
    box = [left, top, max(0, right - left), max(0, bottom - top)]
    return {"image_id": image, "category_id": int(label[CLASS]), "bbox": box, "iscrowd": label[SCORE] < LABEL_SCORE}

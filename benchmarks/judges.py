"""The detectors that judge the packaged model."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from scipy.special import softmax

from weather_i2i_ros.atomic import staged
from weather_i2i_ros.inference.onnx_cpu import cpu_session
from weather_i2i_ros.perception.boxes import NO_BOXES, PERSON, VEHICLE
from weather_i2i_ros.perception.load import DEFAULT_DETECTOR, Detector, Source, load_detector
from weather_i2i_ros.perception.onnx_detector import MIN_SCORE, NMS_IOU
from weather_i2i_ros.perception.onnx_layouts import STRIDES, grid_cells

Found = tuple[np.ndarray, np.ndarray, np.ndarray]
Judge = Callable[[np.ndarray], Found]

COCO_IDS = {VEHICLE: [2, 5, 7], PERSON: [0]}
NANODET_SIDE = 416


def _kept(corners: np.ndarray, scores: np.ndarray) -> Found:
    """From every candidate's corners and 80 scores. Car, bus and truck suppress one another."""
    found = []
    for name, ids in COCO_IDS.items():
        own = scores[:, ids].max(1)
        boxes, own = corners[own > MIN_SCORE], own[own > MIN_SCORE]
        kept = np.array(cv2.dnn.NMSBoxes(np.c_[boxes[:, :2], boxes[:, 2:] - boxes[:, :2]], own, 0, NMS_IOU), int)
        found.append((boxes[kept], own[kept], np.full(len(kept), name)))
    corners, scores, names = map(np.concatenate, zip(*found, strict=True))
    return corners, scores, names


def nanodet(path: Path) -> Judge:
    """Kazuhito00/NanoDet-ONNX-Sample's nanodet_m_416.onnx."""
    session = cpu_session(str(path), cv2.getNumThreads())
    cells, strides = np.split(grid_cells((NANODET_SIDE,) * 2, STRIDES), [2], axis=1)
    mean, deviation = np.float32([[103.53, 116.28, 123.675], [57.375, 57.12, 58.395]])

    def detect(rgb: np.ndarray) -> Found:
        scale = NANODET_SIDE / max(rgb.shape[:2])
        bgr = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)[..., ::-1]
        image = (np.pad(bgr, [*((0, NANODET_SIDE - side) for side in bgr.shape[:2]), (0, 0)]) - mean) / deviation
        results = session.run(None, {session.get_inputs()[0].name: image.transpose(2, 0, 1)[None]})
        scores, sides = (np.hstack(part)[0] for part in (results[: len(STRIDES)], results[len(STRIDES) :]))
        # Each side's distance from the cell's centre is a distribution over 0 to 7 strides.
        distances = softmax(sides.reshape(-1, 4, 8), axis=2) @ np.arange(8) * strides
        centres = np.tile((cells + 0.5) * strides - 0.5, 2)
        return _kept((centres + distances * [-1, -1, 1, 1]) / scale, scores)

    return detect


def cached(name: str, source: Source, cache: Path) -> Judge:
    """Keyed on the pixels, so that only a new model's frames are detected again."""
    load = functools.cache(lambda: load_detector(source))

    def detect(rgb: np.ndarray) -> Found:
        saved = cache / f"{name}_{hashlib.sha256(rgb.tobytes()).hexdigest()}.npz"
        if not saved.exists():
            found = load()(rgb) or {VEHICLE: NO_BOXES}
            parts = ((boxes.corners, boxes.scores, np.full(len(boxes), kind)) for kind, boxes in found.items())
            with staged(saved) as draft:
                np.savez_compressed(draft, *map(np.concatenate, zip(*parts, strict=True)))
        corners, scores, kinds = np.load(saved).values()
        return corners, scores, kinds

    return detect


def detectors(folder: Path, cache: Path) -> dict[str, Detector]:
    """DETR and YOLOX, which taught the packaged model, and NanoDet, which had no part in making it.

    The folder holds nanodet_m_416.onnx, and yolox_nano.onnx beside a yolox_nano.yaml that says `size: 640`.
    """
    sources = {
        "DETR": DEFAULT_DETECTOR,
        "YOLOX": str(folder / "yolox_nano.onnx"),
        "NanoDet": nanodet(folder / "nanodet_m_416.onnx"),
    }
    return {name: load_detector(cached(name, source, cache)) for name, source in sources.items()}

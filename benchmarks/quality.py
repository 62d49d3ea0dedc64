"""What the model and its rivals do to three detectors and two segmenters, on real frames."""

import argparse
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

import judges
import numpy as np
import rivals
from camvid_segmenter import VOID, day_segmenter, espnet, labelled
from common import as_served

from weather_i2i_ros import Translator
from weather_i2i_ros.evaluation.baselines import BASELINES
from weather_i2i_ros.evaluation.measures.detection import Curve
from weather_i2i_ros.memory import keep_freed_frames
from weather_i2i_ros.perception.boxes import NO_BOXES, PERSON, VEHICLE
from weather_i2i_ros.perception.labels import CocoLabels
from weather_i2i_ros.perception.load import Detector
from weather_i2i_ros.recordings.image_files import ImageFiles

DAWN, NIGHT = ("dawn/fog", "dawn/rain", "dawn/snow"), ("bdd/night_test", "camvid/dusk_test")
SETS = *DAWN, *NIGHT, "bdd/wet", "bdd/day_test", "camvid/day_test"
MADE_FOR = {"SCI": NIGHT, "Zero-DCE++": NIGHT, "AOD-Net": DAWN}
RESAMPLES = 500

Methods = dict[str, Callable[[np.ndarray], np.ndarray]]


def judged_part(name: str, count: int) -> slice:
    """Settings were chosen on the first halves of the sets that have no training split."""
    return slice(count // 2 if name in (*DAWN, "camvid/dusk_test") else 0, None)


def detection(folder: Path, name: str, methods: Methods, detectors: dict[str, Detector]) -> None:
    files = ImageFiles(folder)
    files.names = files.names[judged_part(name, len(files.names))]
    labels, curves = CocoLabels(Path(f"{folder}.json"), files.names), defaultdict(Curve)
    unchanged = Counter()
    for number, stamped in enumerate(files.frames()):
        raw = np.ascontiguousarray(stamped.frame.to_rgb())
        truth = labels.boxes(stamped.name, raw.shape)
        for method, correct in methods.items():
            rgb = correct(raw)
            unchanged[method] += np.array_equal(rgb, raw)
            for judge, detect in detectors.items():
                found = detect(rgb)
                for kind in (VEHICLE, PERSON):
                    curves[kind, method, judge].add(number, found.get(kind, NO_BOXES), truth.get(kind, NO_BOXES))

    def scores(kind: str, method: str, weights: np.ndarray) -> np.ndarray:
        return np.array([curves[kind, method, judge].average_precision(weights) for judge in detectors])

    count = len(files.names)
    if "model" in methods:
        print(f"{name}: the model passes {unchanged['model']} of {count} frames unchanged")
    once, draws = np.ones(count), np.random.default_rng(0).multinomial(count, [1 / count] * count, RESAMPLES)
    for kind in (VEHICLE, PERSON):
        objects, raw = sum(curves[kind, "raw", next(iter(detectors))].objects.values()), scores(kind, "raw", once)
        print(f"{name}, {count} frames, {objects} of class {kind}; {' / '.join(detectors)}; raw AP {raw.round(1)}")
        for method in list(methods)[1:]:
            gains = scores(kind, method, once) - raw
            print(f"  {method:11}{' / '.join(f'{gain:+5.1f}' for gain in gains)}   mean {gains.mean():+.1f}")
        if "model" in methods and objects:
            for other in ("raw", "clahe"):
                leads = [(scores(kind, "model", draw) - scores(kind, other, draw)).mean() for draw in draws]
                print(f"  model − {other}, mean of the detectors, 95%: {np.nanpercentile(leads, [2.5, 97.5]).round(1)}")


def segmentation(folder: Path, name: str, methods: Methods, segmenters: Methods) -> None:
    frames, labels = labelled(folder.parent, folder.name)
    part = judged_part(name, len(frames))
    frames, truth = frames[part], labels[part].cpu().numpy()
    print(f"{name}, {len(frames)} frames; pixel accuracy of {' / '.join(segmenters)}")
    for method, correct in methods.items():
        corrected = [correct(np.ascontiguousarray(rgb)) for rgb in frames]
        right = (
            (np.stack([segment(rgb) for rgb in corrected]) == truth)[truth != VOID] for segment in segmenters.values()
        )
        print(f"  {method:11}{' / '.join(f'{100 * each.mean():.1f}' for each in right)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds each set's frames in SET, with SET.json or SET_labels")
    parser.add_argument(
        "others", type=Path, help="holds the detectors' ONNX files, and clones of EdgeNets and the rivals"
    )
    parser.add_argument("--sets", nargs="+", default=SETS, choices=SETS)
    parser.add_argument("--methods", nargs="+", help="default: all")
    parser.add_argument("--model", default="")
    parser.add_argument("--cache", type=Path, default=Path("runs/cache"))
    arguments = parser.parse_args()
    keep_freed_frames()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    detectors = judges.detectors(arguments.others, arguments.cache)
    model = as_served(Translator(arguments.model, backend="cpu"))
    every = {"model": model, **BASELINES, **rivals.learned(arguments.others)}
    for name in arguments.sets:
        chosen = (method for method in arguments.methods or every if name in MADE_FOR.get(method, SETS))
        methods, folder = {"raw": np.asarray} | {method: every[method] for method in chosen}, arguments.data / name
        if name.startswith("camvid"):
            fitted, held_out = day_segmenter(folder.parent, arguments.cache), espnet(arguments.others / "EdgeNets")
            segmentation(folder, name, methods, {"ResNet-18": fitted, "ESPNetv2": held_out})
        else:
            detection(folder, name, methods, detectors)


if __name__ == "__main__":
    main()

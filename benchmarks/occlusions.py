"""Each occlusion on 1080p video against the nearest effect in albumentations; and, with --pairs, their realism."""

import importlib
import os
from pathlib import Path

import numpy as np
from common import median_ms, parser, print_machine

from weather_i2i_ros import Occlusion
from weather_i2i_ros.demo.drive import Drive
from weather_i2i_ros.occlusions.parameters import read_values
from weather_i2i_ros.recordings.image_files import ImageFiles

os.environ["NO_ALBUMENTATIONS_UPDATE"] = os.environ["ALBUMENTATIONS_NO_TELEMETRY"] = "1"
albumentations = importlib.import_module("albumentations")


def peer(name: str, **options: str):
    effect = albumentations.Compose([getattr(albumentations, name)(p=1, **options)], seed=0)
    return lambda rgb: effect(image=rgb)["image"]


def speed() -> None:
    drive = Drive((1080, 1920))
    views = [drive.view(number / 30) for number in range(10)]
    mud = "Spatter (mud)", peer("Spatter", mode="mud")
    peers = {"raindrops": ("Spatter (rain)", peer("Spatter", mode="rain")), "dirt": mud, "composite": mud}
    for kind, (name, effect) in (peers | {"fog": ("RandomFog", peer("RandomFog"))}).items():
        theirs = median_ms(lambda n, effect=effect: effect(views[n].rgb), 5)
        for severity, depth in ((3, False), (5, False), *([(3, True)] if kind == "fog" else [])):

            def ours(n: int, occlusion: Occlusion = Occlusion(kind, severity), depth: bool = depth) -> None:  # noqa: B008
                occlusion.with_mask(views[n % 10].rgb, n / 30, depth=views[n % 10].depth if depth else None)

            took = median_ms(ours, 90)
            label = f"{kind}{' with full-size depth' * depth}, severity {severity}"
            print(f"{label}: {took:.1f} ms; {name} {theirs:.0f} ms; {theirs / took:.0f} times as fast")


def realism(pairs: Path, tuning: bool, fitted: list[Path]) -> None:
    from weather_i2i_ros.evaluation.measures.realism import inception, kid

    features = inception()
    part = slice(29) if tuning else slice(29, None)
    clean, drops = ([s.frame.to_rgb() for s in ImageFiles(pairs / name).frames()][part] for name in ("clean", "drops"))
    real = np.array([features(rgb) for rgb in drops])
    effects = {"clean frames": [np.copy], "Spatter": [peer("Spatter", mode="rain")] * 3}
    for variant in ("full", "refract", "gaussian"):
        effects[f"raindrops, {variant}"] = [Occlusion("raindrops", seed=seed, variant=variant) for seed in range(3)]
    for file in fitted:
        values = read_values("raindrops", [file], [])
        effects[file.name] = [Occlusion.from_values("raindrops", 3, seed, values) for seed in range(3)]
    for name, draws in effects.items():
        scores = [kid(np.array([features(draw(rgb)) for rgb in clean]), real)(np.ones(len(clean))) for draw in draws]
        print(f"{name}: KID ×1000 {1000 * np.mean(scores):.1f}")


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--pairs", type=Path, help="a folder with aligned clean/ and drops/ frames")
    options.add_argument("--tuning", action="store_true", help="score the first 29 pairs, not the rest")
    options.add_argument("--params", type=Path, nargs="+", default=[], help="raindrop files to score too")
    arguments = options.parse_args()
    print_machine()
    realism(arguments.pairs, arguments.tuning, arguments.params) if arguments.pairs else speed()

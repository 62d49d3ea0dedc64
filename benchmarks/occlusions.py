"""Each occlusion's speed on 1080p video against the nearest effect in albumentations, or else its realism."""

import importlib
import os
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from common import median_ms, parser, print_machine

from weather_i2i_ros import Occlusion
from weather_i2i_ros.demo.drive import Drive
from weather_i2i_ros.memory import keep_freed_frames
from weather_i2i_ros.occlusions.parameters import read_values
from weather_i2i_ros.recordings.image_files import ImageFiles

os.environ["NO_ALBUMENTATIONS_UPDATE"] = os.environ["ALBUMENTATIONS_NO_TELEMETRY"] = "1"
albumentations = importlib.import_module("albumentations")


def peer(name: str, **options: str):
    effect = albumentations.Compose([getattr(albumentations, name)(p=1, **options)], seed=0)
    return lambda rgb: effect(image=rgb)["image"]


PEERS = {
    "raindrops": ("Spatter", {"mode": "rain"}),
    "dirt": ("Spatter", {"mode": "mud"}),
    "composite": ("Spatter", {"mode": "mud"}),
    "fog": ("RandomFog", {}),
    "rain": ("RandomRain", {}),
    "snow": ("RandomSnow", {}),
    "glare": ("RandomSunFlare", {}),
}
NIGHT_LEVEL = 0.3  # Frames with a lower mean are compared as night.


def speed() -> None:
    keep_freed_frames()  # As the node and the CLI do.
    drive = Drive((1080, 1920))
    views = [drive.view(number / 30) for number in range(10)]
    days = [view.rgb for view in views]
    nights = [cv2.circle(rgb // 6, (900, 450), 25, (255, 255, 255), -1) for rgb in days]  # Lamps are more work.
    for kind, (name, options) in PEERS.items():
        effect = peer(name, **options)
        theirs = median_ms(lambda n, effect=effect: effect(days[n % 10]), 10)
        print(f"{kind}; {' '.join([name, *options.values()])} takes {theirs:.1f} ms")
        cases = {"severity 3": Occlusion(kind), "severity 5": Occlusion(kind, 5)}
        cases |= {"full-size depth": Occlusion(kind)} if kind == "fog" else {}
        cases |= {"in focus": Occlusion(kind, sigma=0.3)} if kind == "raindrops" else {}
        for label, occlusion in cases.items():

            def ours(frames: list, occlusion: Occlusion = occlusion, depth: bool = "depth" in label) -> float:
                depths = [view.depth if depth else None for view in views]
                return median_ms(lambda n: occlusion.with_mask(frames[n % 10], n / 30, depth=depths[n % 10]), 60)

            day, night = ours(days), ours(nights)
            print(f"  {label}: {day:.1f} ms by day, {theirs / day:.1f} times as fast; {night:.1f} ms at night")


def print_kid(effects: dict, clean: list, real: list) -> None:
    from weather_i2i_ros.evaluation.measures.realism import inception, kid

    features = inception()
    wanted = np.array([features(rgb) for rgb in real])
    for name, draws in effects.items():
        scores = [kid(np.array([features(draw(rgb)) for rgb in clean]), wanted)(np.ones(len(clean))) for draw in draws]
        print(f"{name}: KID ×1000 {1000 * np.mean(scores):.1f}", flush=True)


def read(folder: Path, count: int | None = None) -> list:
    return [stamped.frame.to_rgb() for stamped in islice(ImageFiles(folder).frames(), count)]


def night_realism(clear: Path, foggy: Path) -> None:
    real = [rgb for rgb in read(foggy) if rgb.mean() < 255 * NIGHT_LEVEL]
    print(f"{len(real)} real frames of fog at night")
    effects = {"clear frames": [np.copy], "RandomFog": [peer("RandomFog")]}
    print_kid(effects | {f"fog, severity {s}": [Occlusion("fog", s)] for s in (3, 5)}, read(clear, 40), real)


def realism(pairs: Path, tuning: bool, fitted: list[Path]) -> None:
    part = slice(29) if tuning else slice(29, None)
    effects = {"clean frames": [np.copy], "Spatter": [peer("Spatter", mode="rain")] * 3}
    for variant in ("full", "refract", "gaussian"):
        effects[f"raindrops, {variant}"] = [Occlusion("raindrops", seed=seed, variant=variant) for seed in range(3)]
    for file in fitted:
        values = read_values("raindrops", [file], [])
        effects[file.name] = [Occlusion.from_values("raindrops", 3, seed, values) for seed in range(3)]
    print_kid(effects, read(pairs / "clean")[part], read(pairs / "drops")[part])


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--pairs", type=Path, help="a folder with aligned clean/ and drops/ frames")
    options.add_argument("--tuning", action="store_true", help="score the first 29 pairs, not the rest")
    options.add_argument("--params", type=Path, nargs="+", default=[], help="raindrop files to score too")
    text = "folders of clear nights and of real fog, whose dark frames are used"
    options.add_argument("--night-fog", type=Path, nargs=2, metavar=("CLEAR", "FOG"), help=text)
    arguments = options.parse_args()
    print_machine()
    if arguments.night_fog:
        night_realism(*arguments.night_fog)
    elif arguments.pairs:
        realism(arguments.pairs, arguments.tuning, arguments.params)
    else:
        speed()

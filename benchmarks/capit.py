"""CAPIT, its ablations and its baselines at equal training time, scored on the test pairs at their full size."""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch

from offline_training.config import load_config
from offline_training.engine.method import as_rgb
from offline_training.methods.simulation.scenes import load_photograph, make_scene
from offline_training.methods.simulation.weather import dusk
from offline_training.pairing.table import PAIRS, Pair, read_pairs, write_pairs
from offline_training.run import train
from weather_i2i_ros import Translator
from weather_i2i_ros.evaluation.measures.localisation import count_matches, descriptors
from weather_i2i_ros.images.compressed import read_image
from weather_i2i_ros.memory import keep_freed_frames
from weather_i2i_ros.perception.inception import fid, inception, kid

PLAIN_L1 = ["capit.window=0", "capit.nce_weight=0", "capit.input_nce_weight=0"]
ROWS = {
    "cgan_l1": [*PLAIN_L1, "capit.gan=conditional", "capit.masks=none", "capit.register=false"],
    "cgan_l1_mask": [*PLAIN_L1, "capit.gan=conditional"],
    "ugan_l1_mask": PLAIN_L1,
    "ugan_l1_mask_nce": ["capit.window=0"],
    "capit": [],
    "unpaired": ["capit.l1_weight=0", "capit.nce_weight=0", "capit.input_nce_weight=0.5", "capit.masks=none"],
}


def plant(photographs: Path, out: Path) -> None:
    """Pairs with a known truth: simulated dusk; a sunny reference frame a few pixels off; other movers in each."""
    rng, shape, pairs = np.random.default_rng(0), (288, 512), []
    usable = [p for p in (load_photograph(path, shape) for path in sorted(photographs.glob("*.jpg"))) if p is not None]

    def with_movers(scene):
        ground, mask = scene.ground.clone(), np.zeros(shape, np.uint8)
        for _ in range(4):
            side, top, left = rng.integers(30, 90), rng.integers(120, 220), rng.integers(440)
            box = np.s_[top : top + side * 3 // 4, left : left + side]
            ground[:, box[0], box[1]], mask[box] = (
                torch.tensor(rng.random((3, 1, 1)) * rng.uniform(0.4, 1, (1, *mask[box].shape))),
                255,
            )
        return scene._replace(ground=ground, sky=scene.sky * torch.from_numpy(mask == 0)), mask

    for number, photograph in enumerate(usable):
        scene, weather = make_scene([photograph], shape, rng), int(rng.integers(1 << 30))
        (first, first_mask), (second, second_mask) = with_movers(scene), with_movers(scene)
        adverse, truth, _ = dusk(first, np.random.default_rng(weather))
        shift = np.c_[np.eye(2), rng.uniform(-5, 5, 2)]
        sunny, second_mask = (
            cv2.warpAffine(image, shift, shape[::-1], borderMode=cv2.BORDER_REFLECT)
            for image in (as_rgb(dusk(second, np.random.default_rng(weather)).target), second_mask)
        )
        files = {"adverse": as_rgb(adverse), "truth": as_rgb(truth), "sunny": sunny}
        for folder, image in (files | {"masks/adverse": first_mask, "masks/sunny": second_mask}).items():
            (out / folder).mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(out / folder / f"{number}.png"), image[..., ::-1] if image.ndim == 3 else image)
        along = number / len(usable)
        split = "train" if along < 0.66 else "val" if 0.68 <= along < 0.76 else "test" if along >= 0.78 else ""
        pairs += [Pair(f"adverse/{number}.png", f"sunny/{number}.png", 0, split, 1, np.eye(2, 3))] if split else []
    write_pairs(out / PAIRS, pairs)


def scorer(data: Path, split: str):
    pairs = [pair for pair in read_pairs(data) if pair.split == split]
    planted, features = (data / "truth").is_dir(), inception()
    targets = [
        read_image(data / (p.adverse.replace("adverse", "truth") if planted else p.sunny)).to_rgb() for p in pairs
    ]
    sunny, library = np.array([features(rgb) for rgb in targets]), torch.stack([descriptors(rgb) for rgb in targets])

    def score(name: str, change, folder: Path | None = None) -> None:
        frames = [
            change(read_image(folder / Path(p.sunny).name if folder else data / p.adverse).to_rgb()) for p in pairs
        ]
        ours = np.array([features(rgb) for rgb in frames])
        line = f"{name}: KID {1000 * kid(ours, sunny)(np.ones(len(ours))):.1f}, FID {fid(ours, sunny):.1f}"
        if planted:
            line += f", PSNR {np.mean([cv2.PSNR(a, b) for a, b in zip(frames, targets, strict=True)]):.2f} dB"
        else:
            counts = (count_matches(descriptors(rgb), library).numpy() for rgb in frames)
            errors = [np.abs(np.flatnonzero(found == found.max()) - n) for n, found in enumerate(counts)]
            near = np.mean([(error <= 2).mean() for error in errors])
            line += (
                f", localisation error {np.mean([error.mean() for error in errors]):.1f} frames, {near:.0%} within 2"
            )
        print(line, flush=True)

    return score


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="what `weather-i2i pair` wrote, or where to plant pairs")
    parser.add_argument("--plant", type=Path, metavar="PHOTOGRAPHS", help="make pairs with a known truth from these")
    parser.add_argument("--rows", nargs="*", choices=ROWS, default=list(ROWS))
    parser.add_argument("--config", default="capit-small")
    parser.add_argument("--minutes", type=float, default=3)
    parser.add_argument("--split", choices=("val", "test"), default="test")
    parser.add_argument("--ceiling", type=Path, help="a second sunny drive, with the same names")
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--out", type=Path, default=Path("runs/capit"))
    arguments = parser.parse_args()
    keep_freed_frames()
    settings = [f"minutes={arguments.minutes}", *arguments.set]
    if arguments.plant:  # From scratch: the packaged model has seen this very weather.
        settings += ["capit.masks=masks", "generator.start_from=''", "capit.select_by=l1"]
        if not (arguments.data / PAIRS).exists():
            plant(arguments.plant, arguments.data)
    score = scorer(arguments.data, arguments.split)
    score("untranslated", np.copy)
    if arguments.ceiling:
        score("second sunny drive", np.copy, arguments.ceiling)
    for row in arguments.rows:
        model = arguments.out / row / "model"
        if not model.exists():
            train(load_config(arguments.config, settings + ROWS[row]), arguments.data, model.parent)
        score(row, Translator(model, backend="cpu"))


if __name__ == "__main__":
    main()

"""A CAPIT preset, its baselines and its ablations, over several seeds, scored on the test pairs at their full size."""

import argparse
import logging
import time
from pathlib import Path

import cv2
import numpy as np
import torch
import transformers

from offline_training.config import load_config
from offline_training.networks.colour_map import apply_matching, channel_histograms, matching_curves
from offline_training.pairing.table import PAIRS, read_pairs
from offline_training.run import train
from weather_i2i_ros import Translator
from weather_i2i_ros.cli.main import main as weather_i2i
from weather_i2i_ros.evaluation.measures.localisation import count_matches, descriptors
from weather_i2i_ros.images.compressed import read_image
from weather_i2i_ros.memory import keep_freed_frames
from weather_i2i_ros.perception.inception import inception, kid
from weather_i2i_ros.perception.pretrained import as_batch, best_device

PAPERS_ONLY = "match_weight=0 mean_weight=0 colour_map_weight=0 input_nce_weight=0 gan=unpaired l1_weight=5"
ROWS = {
    "preset": "",
    "unpaired": f"{PAPERS_ONLY} l1_weight=0 nce_weight=0 input_nce_weight=0.5 masks=none",
    "cgan_l1": f"{PAPERS_ONLY} window=0 nce_weight=0 gan=conditional masks=none register=false",
    "cgan_l1_mask": f"{PAPERS_ONLY} window=0 nce_weight=0 gan=conditional",
    "ugan_l1_mask": f"{PAPERS_ONLY} window=0 nce_weight=0",
    "ugan_l1_mask_nce": f"{PAPERS_ONLY} window=0 nce_weight=1",
    "capit": f"{PAPERS_ONLY} nce_weight=1",
}
CAST_GAINS, CAST_EXPONENT = (0.95, 0.7, 0.5), 1.6


def read(path: Path):
    return read_image(path).to_rgb()


def plant_cast(first: Path, second: Path, out: Path) -> None:
    """Real misalignment with a known truth: one sunny drive under a cast and a curve, paired with another."""
    (cast := out.with_name(f"{out.name}_cast")).mkdir(parents=True, exist_ok=True)
    for path in first.iterdir():
        levels = 255 * (read(path) / 255) ** CAST_EXPONENT * CAST_GAINS
        cv2.imwrite(str(cast / f"{path.stem}.png"), levels.round().astype(np.uint8)[..., ::-1])
    assert weather_i2i(["pair", str(cast), str(second), "--out", str(out)]) == 0


def histogram_matching(data: Path):
    """Of all the training frames' pixels, channel by channel."""
    pairs = [pair for pair in read_pairs(data) if pair.split == "train"]
    counts = (sum(channel_histograms(read(data / pair[side])) for pair in pairs) for side in (0, 1))
    curves = matching_curves(*counts)
    return lambda rgb: apply_matching(curves, rgb)


def dinov2():
    """A judge that no loss and no choice of checkpoint has used."""
    network = transformers.AutoModel.from_pretrained("facebook/dinov2-small").eval().to(best_device())

    @torch.inference_mode()
    def features(rgb):
        batch = as_batch(cv2.resize(rgb, (308, 168), interpolation=cv2.INTER_AREA))
        return torch.nn.functional.normalize(network(batch).pooler_output)[0].cpu().numpy()

    return features


def against_truth(truths):
    def score(frames):
        pairs = list(zip(frames, truths, strict=True))
        contrast = np.mean([np.std(ours, (0, 1)) / np.std(truth, (0, 1)) for ours, truth in pairs])
        return {"PSNR": np.mean([cv2.PSNR(*pair) for pair in pairs]), "contrast %": 100 * contrast}

    return score


def against_sunny(sunny):
    features, held_out = inception(), dinov2()
    theirs, embedded = (np.array([network(rgb) for rgb in sunny]) for network in (features, held_out))
    library = torch.stack([descriptors(rgb) for rgb in sunny])

    def score(frames):
        counts = (count_matches(descriptors(rgb), library).numpy() for rgb in frames)
        errors = [np.abs(np.flatnonzero(found == found.max()) - place) for place, found in enumerate(counts)]
        return {
            "KID": 1000 * kid(np.array([features(rgb) for rgb in frames]), theirs)(np.ones(len(frames))),
            "localisation error": np.mean([error.mean() for error in errors]),
            "within 2 %": 100 * np.mean([(error <= 2).mean() for error in errors]),
            "DINOv2 likeness %": 100 * (np.array([held_out(rgb) for rgb in frames]) * embedded).sum(1).mean(),
        }

    return score


def show(name: str, runs: list[dict]) -> None:
    def cell(key):
        values = [run[key] for run in runs]
        return f"{key} {np.mean(values):.1f}" + (f" ({min(values):.1f} to {max(values):.1f})" if runs[1:] else "")

    print(f"{name}: {', '.join(map(cell, runs[0]))}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="what `weather-i2i pair` wrote, or where to put the pairs of --cast")
    parser.add_argument("--cast", type=Path, nargs=2, metavar="SUNNY", help="two sunny drives, with the same names")
    parser.add_argument("--rows", nargs="*", choices=ROWS, default=["preset", "unpaired", "cgan_l1"])
    parser.add_argument("--config", default="capit-small")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--split", choices=("val", "test"), default="test")
    parser.add_argument("--ceiling", type=Path, help="a second sunny drive, with the same names")
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--out", type=Path, default=Path("runs/capit"), help="finished runs there are only scored")
    arguments = parser.parse_args()
    keep_freed_frames()
    logging.basicConfig(format="%(message)s")
    data = arguments.data
    if arguments.cast and not (data / PAIRS).exists():
        plant_cast(*arguments.cast, data)
    pairs = [pair for pair in read_pairs(data) if pair.split == arguments.split]

    def same_places(folder: Path):
        return [read(next(folder.glob(f"{Path(pair.adverse).stem}.*"))) for pair in pairs]

    adverse, sunny = ([read(data / pair[side]) for pair in pairs] for side in (0, 1))
    score = against_truth(same_places(arguments.cast[0])) if arguments.cast else against_sunny(sunny)
    show("untranslated", [score(adverse)])
    show("histogram matching", [score(list(map(histogram_matching(data), adverse)))])
    if arguments.ceiling:
        show("second sunny drive", [score(same_places(arguments.ceiling))])
    for row in arguments.rows:
        runs = []
        for seed in range(arguments.seeds):
            settings = [*arguments.set, *(f"capit.{key}" for key in ROWS[row].split()), f"seed={seed}"]
            if not (model := arguments.out / f"{row}_{seed}" / "model").exists():
                started = time.process_time()
                train(load_config(arguments.config, [*settings, "must_improve=false"]), data, model.parent)
                print(f"{model.parent}: {time.process_time() - started:.0f} s of CPU", flush=True)
            runs.append(score(list(map(Translator(model, backend="cpu"), adverse))))
        show(row, runs)


if __name__ == "__main__":
    main()

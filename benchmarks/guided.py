"""Guided disentanglement on real frames: grey to colour under dirt, and day to dusk under raindrops."""

import argparse
import functools
from pathlib import Path

import cv2
import numpy as np
import torch
from camvid_segmenter import Segmenter, labelled
from skimage.metrics import structural_similarity

from offline_training.config import load_config
from offline_training.run import train
from weather_i2i_ros import Occlusion, Translator
from weather_i2i_ros.images.compressed import encode_grey, encode_image
from weather_i2i_ros.images.frame import Frame, at_width
from weather_i2i_ros.memory import keep_freed_frames
from weather_i2i_ros.perception.inception import inception, kid
from weather_i2i_ros.recordings.image_files import ImageFiles

WIDTH = 640
DRAWS = 4  # Each target scene is saved under this many different occlusions.


def frames(folder: Path) -> list[np.ndarray]:
    return [at_width(stamped.frame.to_rgb(), WIDTH) for stamped in ImageFiles(folder).frames()]


def write_domains(data: Path, source: list[np.ndarray], target: list[np.ndarray], occlusion: Occlusion) -> None:
    for name in ("source", "target", "target_masks"):
        (data / name).mkdir(parents=True, exist_ok=True)
    for number, rgb in enumerate(source):
        (data / f"source/{number}.jpg").write_bytes(encode_image(Frame(rgb, False), ".jpg"))
    for number in range(DRAWS * len(target)):
        rgb, mask = occlusion.with_mask(target[number // DRAWS], seed=number)
        (data / f"target/{number}.jpg").write_bytes(encode_image(Frame(rgb, False), ".jpg"))
        (data / f"target_masks/{number}.png").write_bytes(encode_grey(mask))


def trained(preset: str, arguments: argparse.Namespace, name: str, *settings: str) -> Translator:
    if not (arguments.out / name / "model").exists():
        train(load_config(preset, [*arguments.set, *settings]), arguments.out / "data", arguments.out / name)
    return Translator(arguments.out / name / "model", backend="cpu")


def grey(rgb: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


def colour(arguments: argparse.Namespace) -> None:
    """Source and target share no scene, and the test frames are in neither."""
    out, scenes = arguments.out, frames(arguments.data / "bdd/day_train")
    write_domains(out / "data", scenes[::2], scenes[1::2], Occlusion("dirt", 4))
    model = functools.partial(trained, arguments.preset or "dirt-small", arguments)
    rows = {"model-guided": model("guided"), "entangled": Translator(out / "guided/entangled/model"), "grey": np.copy}
    for gamma in arguments.gammas:
        rows[f"gamma {gamma}"] = model(f"gamma_{gamma}", f"guided.gamma={gamma}", f"guided.reuse={out / 'guided'}")
    if arguments.gan:
        rows["GAN-guided"] = model("gan", "guided.guide=gan")
    truths, features = frames(arguments.data / "bdd/day_test"), inception()
    real = np.array([features(rgb) for rgb in scenes[1::2]])
    for name, paint in rows.items():
        results = [paint(grey(rgb)) for rgb in truths]
        pairs = list(zip(results, truths, strict=True))
        psnr = np.mean([cv2.PSNR(*pair) for pair in pairs])
        ssim = np.mean([structural_similarity(*pair, channel_axis=2) for pair in pairs])
        lab = ([cv2.cvtColor(rgb / np.float32(255), cv2.COLOR_RGB2Lab)[..., 1:] for rgb in pair] for pair in pairs)
        error = np.mean([np.linalg.norm(ours - true, axis=2).mean() for ours, true in lab])
        realism = 1000 * kid(np.array([features(rgb) for rgb in results]), real)(np.ones(len(results)))
        print(f"{name}: PSNR {psnr:.1f} dB, SSIM {ssim:.3f}, colour error {error:.1f}, KID {realism:.1f}", flush=True)


def dusk(arguments: argparse.Namespace) -> None:
    """The generator sees the first half of the dusk frames, without labels. The second half is the test."""
    days, labels = labelled(arguments.data / "camvid", "day_train")
    dusks, truths = labelled(arguments.data / "camvid", "dusk_test")
    half = len(dusks) // 2
    write_domains(arguments.out / "data", days, dusks[:half], Occlusion("raindrops"))
    guided = trained(arguments.preset or "raindrops-small", arguments, "guided")
    level = np.mean(dusks[:half]) / 255

    def styled(translator: Translator) -> list[np.ndarray]:
        results = []
        for translator.style, rgb in enumerate(days, 1):
            results.append(translator(rgb))
        return results

    rows = {
        "day frames again": days,
        "darkened by gamma": [
            (255 * (d / 255) ** (np.log(level) / np.log(d.mean() / 255))).astype(np.uint8) for d in days
        ],
        "entangled": styled(Translator(arguments.out / "guided/entangled/model")),
        "guided": styled(guided),
    }
    segmenter = Segmenter()
    day, test = segmenter.features(days), segmenter.features(dusks[half:])
    heads = [segmenter.fitted(day, labels, seed) for seed in range(3)]
    print("day-trained:", *(f"{segmenter.accuracy(head, test, truths[half:]):.1f}" for head in heads))
    for name, made in rows.items():
        both = torch.cat([day, segmenter.features(made)]), torch.cat([labels, labels])
        tuned = (segmenter.fitted(*both, seed, head) for seed, head in enumerate(heads))
        print(
            f"fine-tuned with {name}:",
            *(f"{segmenter.accuracy(h, test, truths[half:]):.1f}" for h in tuned),
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=("colour", "dusk"))
    parser.add_argument("data", type=Path, help="holds bdd/ and camvid/")
    parser.add_argument("--out", type=Path, required=True, help="finished runs there are scored, not trained again")
    parser.add_argument("--preset")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--gammas", type=float, nargs="*", default=[])
    parser.add_argument("--gan", action="store_true")
    keep_freed_frames()
    given = parser.parse_args()
    {"colour": colour, "dusk": dusk}[given.task](given)

"""Guided disentanglement on real frames, beside the untranslated frames and the entangled baseline."""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import torch
from camvid_segmenter import Segmenter, labelled
from guided_tasks import TASKS, Task
from skimage.metrics import structural_similarity

from offline_training.config import load_config
from offline_training.engine import checkpoint
from offline_training.engine.frames import stacked
from offline_training.engine.history import History
from offline_training.engine.method import as_rgb
from offline_training.engine.ranks import Ranks
from offline_training.methods.guided.config import GuidedConfig
from offline_training.methods.guided.pipeline import ENTANGLED, Stages
from offline_training.networks.build import build_generator
from offline_training.networks.styled import STYLE_SIZE
from offline_training.summary import verdict
from weather_i2i_ros import Occlusion
from weather_i2i_ros.evaluation.diversity import LPIPS_SIZE
from weather_i2i_ros.evaluation.measures.fidelity import lpips_network
from weather_i2i_ros.inference.fields_torch import apply_fields, reduce
from weather_i2i_ros.memory import keep_freed_frames
from weather_i2i_ros.perception.inception import inception, kid
from weather_i2i_ros.perception.pretrained import best_device, unit_batch

LPIPS_FRAMES = 32
MUD_SHADES = 1, 1.25, 1.5, 1.75  # Thin mud is brighter.
MUD_NEAR, MUD_FAR = 8, 20  # Distances in Lab. Painted mud is this near the mud's colour, and this far from the truth.

Painter = Callable[[np.ndarray, int], np.ndarray]
"""A frame and a style in, a frame out. Style 0 is the average look."""


def painter(config: GuidedConfig, run: Path) -> Painter:
    """From the checkpoint, since a run that does not beat its baseline exports no model."""
    generator = build_generator(config.generator, styled=True)
    checkpoint.load_part(run / checkpoint.FILE, "best", generator)

    @torch.no_grad()
    def paint(rgb: np.ndarray, style: int) -> np.ndarray:
        image, code = stacked([rgb]), torch.randn(1, STYLE_SIZE, generator=torch.Generator().manual_seed(style))
        fields = generator.styled_fields(reduce(image, config.shape), code * bool(style))
        return as_rgb(apply_fields(image, *fields, config.reach)[0])

    return paint


def luma(rgb: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def lab(levels: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(levels.astype(np.float32), cv2.COLOR_RGB2Lab)


class Judge:
    """KID and LPIPS are in random styles, and the other figures in style 0."""

    def __init__(self, task: Task, config: GuidedConfig, occlusion: Occlusion) -> None:
        self._truths = task.test if config.guided.grey_source else None
        self._given = [np.dstack([luma(rgb)] * 3) for rgb in task.test] if self._truths else task.test
        self._occlusion, self._features, self._lpips = occlusion, inception(), lpips_network()
        self._real = np.array([self._features(rgb) for rgb in task.reference])

    def __call__(self, paint: Painter, picture: Path) -> dict[str, float]:
        given = self._given
        usual, styled = [paint(rgb, 0) for rgb in given], [paint(rgb, n) for n, rgb in enumerate(given, 1)]
        again = [paint(rgb, n) for n, rgb in enumerate(given[:LPIPS_FRAMES], 1 + len(given))]
        shown = slice(0, LPIPS_FRAMES, 8)
        cv2.imwrite(
            str(picture), np.vstack([np.hstack(row[shown]) for row in (given, usual, styled, again)])[..., ::-1]
        )
        pairs = [(luma(ours), luma(rgb)) for ours, rgb in zip(usual, given, strict=True)]
        figures = {
            "KID": 1000 * kid(np.array([self._features(rgb) for rgb in styled]), self._real)(np.ones(len(given))),
            "LPIPS": np.mean([self._distance(*pair) for pair in zip(styled, again, strict=False)]),
            "SSIM": np.mean([structural_similarity(*pair) for pair in pairs]),
            "contrast": np.mean([ours.std() / before.std() for ours, before in pairs]),
        }
        if self._truths:
            pairs = list(zip(usual, self._truths, strict=True))
            figures["PSNR"] = np.mean([cv2.PSNR(*pair) for pair in pairs])
            figures["mud %"] = 100 * np.mean([self._mud(*pair) for pair in pairs])
        return figures

    def _distance(self, *pair: np.ndarray) -> float:
        first, second = (unit_batch(cv2.resize(rgb, LPIPS_SIZE, interpolation=cv2.INTER_AREA)) for rgb in pair)
        with torch.inference_mode(), torch.autocast(best_device().type, torch.bfloat16):
            return self._lpips(first, second, normalize=True).item()

    def _mud(self, ours: np.ndarray, truth: np.ndarray) -> float:
        ours, shades = lab(ours / 255), lab(np.outer(MUD_SHADES, self._occlusion.occluder.colour)[None])[0]
        near = np.min([np.linalg.norm(ours - shade, axis=2) for shade in shades], axis=0)
        far = np.linalg.norm(ours - lab(truth / 255), axis=2)
        return ((near < MUD_NEAR) & (far > MUD_FAR)).mean()


def segment_dusk(data: Path, painters: dict[str, Painter]) -> None:
    """Fine-tunes a day-trained segmenter on translated day frames, and tests it on the dusk frames that none saw."""
    (days, labels), (dusks, truths) = (labelled(data / "camvid", name) for name in ("day_train", "dusk_test"))
    segmenter, half = Segmenter(), len(dusks) // 2
    day, test = segmenter.features(days), segmenter.features(dusks[half:])
    heads = [segmenter.fitted(day, labels, seed) for seed in range(3)]
    for name, paint in painters.items():
        made = segmenter.features([paint(rgb, style) for style, rgb in enumerate(days, 1)])
        both = torch.cat([day, made]), torch.cat([labels, labels])
        tuned = (segmenter.fitted(*both, seed, head) for seed, head in enumerate(heads))
        print(f"{name}: accuracy", *(f"{segmenter.accuracy(h, test, truths[half:]):.1f}" for h in tuned), flush=True)


def main(arguments: argparse.Namespace) -> None:
    read, preset, parameters = TASKS[arguments.task]
    out, task = arguments.out, read(arguments.data)
    known = [] if task.real_occlusion else ["guided.estimator=none"]
    common = [*known, f"guided.parameters={json.dumps(parameters)}", *arguments.set]
    base = load_config(arguments.preset or preset, common)
    occlusion = Occlusion(base.guided.kind, **base.guided.parameters)
    if not (out / "data").exists():
        task.write(out / "data", occlusion)

    def trained(name: str, *settings: str) -> Painter:
        config, began = load_config(arguments.preset or preset, [*common, *settings]), time.process_time()
        scores = Stages(config, out / "data", out / name, Ranks(0, 1, best_device())).run()[1]
        print(
            f"{name} took {time.process_time() - began:.0f} s of CPU time.", verdict(scores, History.read(out / name))
        )
        return painter(config, out / name)

    painters = {"untranslated": lambda rgb, _style: rgb, "guided_0": trained("guided_0")}
    painters["entangled"] = painter(base, out / "guided_0" / ENTANGLED)
    for name, *settings in (["guided"], *arguments.row):
        # The rows share one entangled baseline, and so one guidance map.
        reuse = [] if "guided.guide=gan" in settings else [f"guided.reuse={out / 'guided_0'}"]
        for seed in range(arguments.seeds):
            if (row := f"{name}_{seed}") not in painters:
                painters[row] = trained(row, *reuse, f"seed={seed}", *settings)
    if arguments.only:
        painters = {name: painters[name] for name in arguments.only if name in painters}
    judge = Judge(task, base, occlusion) if painters else None
    for name, paint in painters.items():
        figures = judge(paint, out / f"{name}.jpg")
        print(f"{name}:", ", ".join(f"{key} {value:.3f}" for key, value in figures.items()), flush=True)
    if arguments.task == "dusk":
        segment_dusk(arguments.data, painters)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("task", choices=TASKS)
parser.add_argument("data", type=Path, help="holds bdd/, camvid/ and pairs/")
parser.add_argument("--out", type=Path, required=True, help="finished runs there are scored, not trained again")
parser.add_argument("--preset")
parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
parser.add_argument("--row", action="append", nargs="+", default=[], metavar=("NAME", "KEY=VALUE"), help="a variant")
parser.add_argument("--seeds", type=int, default=1)
parser.add_argument("--only", nargs="+", metavar="ROW", help="score only these, such as guided_0")

if __name__ == "__main__":
    keep_freed_frames()
    main(parser.parse_args())

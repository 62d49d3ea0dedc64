"""How varied a guided generator's frames are: IS, CIS and LPIPS, as Huang et al. define them for MUNIT."""

import copy
from collections.abc import Callable, Iterable
from typing import Any

import cv2
import numpy as np
import torch
from scipy.special import rel_entr
from torch import Tensor, nn
from tqdm import tqdm

from weather_i2i_ros.evaluation.measures.fidelity import lpips_network
from weather_i2i_ros.evaluation.plan import Plan
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.inference.translator import Translator
from weather_i2i_ros.occlusions import DEFAULT_SEVERITY, kind_in
from weather_i2i_ros.occlusions.occlusion import Occlusion
from weather_i2i_ros.occlusions.parameters import read_values
from weather_i2i_ros.perception.inception import INCEPTION, inception_input
from weather_i2i_ros.perception.pretrained import best_device, frozen, unit_batch
from weather_i2i_ros.recordings.recording import evenly, reopened
from weather_i2i_ros.settings import require

LPIPS_SIZE, LPIPS_PAIRS = (256, 160), 19  # Pairs of styles for each frame.
MIN_FRAMES, MAX_FRAMES = 5, 250  # Of each domain, for the classifier.
STEPS, BATCH = 60, 16

Painter = Callable[[Array, int], Array]
"""A frame and a style in, a frame out."""


def inception_scores(chances: Array) -> tuple[float, float]:
    """IS and CIS of (frames, styles, classes) chances: against the mean of all, and of each frame's own."""
    overall, own = (np.exp(rel_entr(chances, chances.mean(axes, keepdims=True)).sum(2).mean()) for axes in ((0, 1), 1))
    return float(overall), float(own)


class DomainClassifier:
    """Inception V3 with its last block fine-tuned to tell source from target. A fifth of the frames checks it."""

    def __init__(self, source: Iterable[Array], target: Iterable[Array]) -> None:
        self._trunk = frozen(INCEPTION, num_classes=0, global_pool="")
        block, self._trunk.Mixed_7c = self._trunk.Mixed_7c, nn.Identity()
        sides = [[self._features(rgb) for rgb in side] for side in (source, target)]
        require(min(map(len, sides)) >= MIN_FRAMES, f"--diversity needs {MIN_FRAMES} frames of each domain")
        last = nn.Linear(self._trunk.num_features, 2).to(best_device())
        for parameter in last.parameters():
            nn.init.zeros_(parameter)
        self._head = nn.Sequential(block, nn.AdaptiveAvgPool2d(1), nn.Flatten(), last).eval().requires_grad_()
        optimiser = torch.optim.Adam([{"params": block.parameters(), "lr": 1e-5}, {"params": last.parameters()}])
        rng, cuts = np.random.default_rng(0), [len(side) * 4 // 5 for side in sides]
        labels = torch.arange(2, device=best_device()).repeat_interleave(BATCH // 2)
        for _ in range(STEPS):
            batch = [side[n] for side, cut in zip(sides, cuts, strict=True) for n in rng.integers(cut, size=BATCH // 2)]
            optimiser.zero_grad()
            nn.functional.cross_entropy(self._head(torch.cat(batch)), labels).backward()
            optimiser.step()
        self._head.requires_grad_(False)
        right = [
            self._head(torch.cat(side[cut:])).argmax(1) == n
            for n, (side, cut) in enumerate(zip(sides, cuts, strict=True))
        ]
        self.accuracy = torch.cat(right).float().mean().item()

    def _features(self, rgb: Array) -> Tensor:
        features: Tensor = self._trunk(inception_input(rgb))
        return features

    def __call__(self, rgb: Array) -> Array:
        return np.asarray(self._head(self._features(rgb)).softmax(1)[0].cpu(), np.float64)


def diversity(plan: Plan, translator: Translator) -> dict[str, Any]:
    options, recording = plan.options, plan.route.recording
    require(options.diversity > 1 and plan.reference is not None, "--diversity needs 2 or more styles")
    assert plan.reference
    painters = {"model": _painter(translator)}
    if options.params:
        kind = kind_in(options.params)
        values = read_values(kind, [options.params], [])
        occlusion, paint = Occlusion.from_values(kind, DEFAULT_SEVERITY, options.seed, values), painters["model"]
        painters[f"model with {kind}"] = lambda rgb, style: occlusion(paint(rgb, style), seed=style)
    if options.baseline:
        painters["baseline"] = _painter(Translator(options.baseline, backend="cpu"))

    def frames(most: int) -> Iterable[Array]:
        return (stamped.frame.to_rgb() for stamped in reopened(recording).frames(set(evenly(plan.judged, most))))

    targets = (rgb for n, (_, rgb) in enumerate(plan.reference.frames()) if n < MAX_FRAMES)
    classify, lpips = DomainClassifier(frames(MAX_FRAMES), targets), lpips_network()
    chances: dict[str, list[list[Array]]] = {name: [] for name in painters}
    distances: dict[str, list[float]] = {name: [] for name in painters}
    for number, rgb in enumerate(tqdm(frames(options.diversity), "diversity", options.diversity, disable=None)):
        for name, painter in painters.items():
            chances[name].append([])
            small = []
            for style in range(options.diversity):
                chances[name][-1].append(classify(painted := painter(rgb, 1 + number * options.diversity + style)))
                if style <= LPIPS_PAIRS:
                    small.append(unit_batch(cv2.resize(painted, LPIPS_SIZE, interpolation=cv2.INTER_AREA)))
            with torch.inference_mode():
                distances[name] += lpips(torch.cat(small[1:]), torch.cat(small[:-1]), normalize=True).flatten().tolist()
    scores = {name: (*inception_scores(np.array(chances[name])), float(np.mean(distances[name]))) for name in painters}
    return {
        "frames": len(chances["model"]),
        "styles": options.diversity,
        "classifier_accuracy": classify.accuracy,
        "methods": {name: dict(zip(("is", "cis", "lpips"), row, strict=True)) for name, row in scores.items()},
    }


def _painter(translator: Translator) -> Painter:
    require(
        translator.model.card.styled,
        f"--diversity is for guided generators, and {translator.model.card.name!r} has no styles",
    )
    own = copy.copy(translator)

    def paint(rgb: Array, style: int) -> Array:
        own.style = style
        return own(rgb)

    return paint

"""The `estimate` verb's work. The paper's estimator needs a discriminator, which is trained here."""

import tempfile
from pathlib import Path

import torch

from offline_training.config import load_config
from offline_training.engine.frames import Frames
from offline_training.engine.ranks import Ranks
from offline_training.estimation import adversarial, regression
from offline_training.estimation.fit import MAX_FRAMES, Fit, Search, read_frames, write_fit
from offline_training.methods.guided.config import GuidedConfig
from offline_training.methods.guided.domains import Domains
from offline_training.methods.guided.pipeline import frozen_discriminator, train_styled
from weather_i2i_ros.perception.pretrained import best_device

BASELINE_SHARE = 0.65  # Of the time, for the discriminator that the paper's estimator needs.


def estimate(
    clear: Path, occluded: Path, out: Path, search: Search, *,
    paper: bool, minutes: float, depth: Path | None = None, camera: str | None = None,
) -> Fit:  # fmt: skip
    search.unknowns(paper)
    frames, device = read_frames(clear, occluded, depth, camera), best_device()
    if paper:
        fit = _as_in_the_paper(clear, occluded, search, minutes, depth, camera, device)
    else:
        fit = regression.estimate(search, *frames, minutes, device)
    write_fit(out, search, fit, *frames)
    return fit


def _as_in_the_paper(
    clear: Path,
    occluded: Path,
    search: Search,
    minutes: float,
    depth: Path | None,
    camera: str | None,
    device: torch.device,
) -> Fit:
    config = load_config("raindrops-small", [f"minutes={BASELINE_SHARE * minutes}", f"guided.kind={search.kind}"])
    assert isinstance(config, GuidedConfig)
    source = Frames(clear, config.width, config.height, depth=depth, camera=camera, most=MAX_FRAMES)
    target = Frames(occluded, config.width, config.height, camera=camera, most=MAX_FRAMES)
    with tempfile.TemporaryDirectory() as folder:
        train_styled(config, Domains(config, source, target), None, Ranks(0, 1, device), Path(folder))
        discriminator = frozen_discriminator(config, Path(folder), device)
    return adversarial.estimate(search, discriminator, source, (1 - BASELINE_SHARE) * minutes)

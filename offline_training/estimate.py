"""The `estimate` verb's work."""

from pathlib import Path

from offline_training.estimation import adversarial, regression
from offline_training.estimation.fit import Fit, Search, read_frames, write_fit
from weather_i2i_ros.perception.pretrained import best_device


def estimate(
    clear: Path, occluded: Path, out: Path, search: Search, *,
    paper: bool, minutes: float, depth: Path | None = None, camera: str | None = None,
) -> Fit:  # fmt: skip
    search.unknowns(paper)
    frames = read_frames(clear, occluded, depth, camera)
    fit = (adversarial if paper else regression).estimate(search, *frames, minutes, best_device())
    write_fit(out, search, fit, *frames)
    return fit

"""A run's folder: claimed, trained in, and left with a model."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
import yaml

from offline_training.config import load_config
from offline_training.engine import checkpoint
from offline_training.engine.export import export_model
from offline_training.engine.loop import Trainer
from offline_training.engine.method import Method
from offline_training.engine.ranks import joined
from offline_training.engine.tensorboard_log import TensorBoardLog
from offline_training.methods.adapt.method import Adaptation
from offline_training.methods.capit.method import CapitMethod
from offline_training.methods.config import RunConfig
from offline_training.methods.guided.config import GuidedConfig
from offline_training.methods.guided.pipeline import Stages
from offline_training.methods.simulation.method import SimulatedWeather
from offline_training.networks.build import build_generator
from weather_i2i_ros.atomic import staged
from weather_i2i_ros.errors import TrainingError

METHODS: dict[str, Callable[[Any, Path, Any], Method[Any]]] = {
    "simulation": SimulatedWeather,
    "capit": CapitMethod,
    "adapt": Adaptation,
}


def train(config: RunConfig, data: Path, run: Path) -> Path | None:
    """Train, or carry on with the run in `run`. The leading process returns the exported model's folder."""
    with joined() as ranks:
        # The data is opened first, so that a mistake in it leaves no folder behind.
        if isinstance(config, GuidedConfig):
            stages = Stages(config, data, run, ranks)
            ranks.on_leader(lambda: _claim(run, config))
            best, scores = stages.run()
        else:
            torch.manual_seed(config.seed)
            generator = build_generator(config.generator)
            method = METHODS[config.method](config, data, generator)
            ranks.on_leader(lambda: _claim(run, config))
            best, scores = Trainer(config, generator, method, ranks, run).run()
    if not ranks.leads:
        return None
    export_model(best, config.card(best, scores), run / "model")
    return run / "model"


def _claim(run: Path, config: RunConfig) -> None:
    """Save the resolved config, unless the folder belongs to something else."""
    path = run / "config.yaml"
    if path.exists():
        earlier = asdict(load_config(str(path)))
        changed = {key for key, value in asdict(config).items() if earlier.get(key) != value} - {"steps", "minutes"}
        if "method" in changed:  # Its sections then differ too.
            changed = {"method"}
        if changed and any(run.rglob(checkpoint.FILE)):
            keys = ", ".join(sorted(changed))
            raise TrainingError(f"{run} holds a run with another {keys}; to resume it, give {path} as the config")
        if changed and not any(run.rglob(TensorBoardLog.FOLDER)):
            raise TrainingError(f"{path} was not written by a run; choose another folder")
    elif run.exists() and any(run.iterdir()):
        raise TrainingError(f"{run} is not empty and holds no run to resume")
    with staged(path) as draft:
        draft.write_text(yaml.safe_dump(asdict(config), sort_keys=False))

"""A run's folder: claimed, trained in, and left with a model."""

import logging
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
import yaml

from offline_training import summary
from offline_training.config import load_config
from offline_training.engine import checkpoint
from offline_training.engine.export import export_model
from offline_training.engine.history import Figures, History, unbeaten
from offline_training.engine.loop import Trainer
from offline_training.engine.method import Method
from offline_training.engine.progress import run_log
from offline_training.engine.ranks import Ranks, joined
from offline_training.engine.tensorboard_log import TensorBoardLog
from offline_training.methods.adapt.method import Adaptation
from offline_training.methods.capit.method import CapitMethod
from offline_training.methods.conditions.config import ConditionsConfig
from offline_training.methods.conditions.export import export_network
from offline_training.methods.conditions.method import RenderedConditions
from offline_training.methods.config import RunConfig
from offline_training.methods.guided.config import GuidedConfig
from offline_training.methods.guided.pipeline import Stages
from offline_training.methods.simulation.method import SimulatedWeather
from offline_training.networks.build import build_generator
from offline_training.networks.generator import Generator
from weather_i2i_ros.atomic import staged
from weather_i2i_ros.errors import TrainingError
from weather_i2i_ros.evaluation.options import Options
from weather_i2i_ros.inference.model import Card, Credit

logger = logging.getLogger(__name__)

METHODS: dict[str, Callable[[Any, Path, Any], Method[Any]]] = {
    "simulation": SimulatedWeather,
    "capit": CapitMethod,
    "adapt": Adaptation,
}
MAY_CHANGE = {"steps", "minutes", "must_improve"}
"""When a run is resumed."""


def train(config: RunConfig, data: Path, run: Path, evaluation: Options | None = None) -> Path | None:
    """Train, or carry on with the run in `run`. The leading process returns the exported model's folder.

    With `evaluation`, a model that was trained on pairs is then judged on their test split.
    """
    if isinstance(config, ConditionsConfig):
        return _train_conditions(config, data, run)
    with run_log() as log_in:
        with joined() as ranks:
            # The data is opened first, so that a mistake in it leaves no folder behind.
            stages, trained_on = _prepare(config, data, run, ranks)
            card_of = _card_maker(config, data, trained_on)
            ranks.on_leader(lambda: _claim(run, config))
            if ranks.leads:
                log_in(run)
            best, scores = stages()
        return _conclude(config, data, run, best, card_of(best, scores), scores, evaluation) if ranks.leads else None


def _train_conditions(config: ConditionsConfig, data: Path, run: Path) -> Path | None:
    """It trains no generator, so its model folder is of another sort."""
    with run_log() as log_in:
        with joined() as ranks:
            method = RenderedConditions(config, data)
            ranks.on_leader(lambda: _claim(run, config))
            if ranks.leads:
                log_in(run)
            heads, scores = Trainer(config, method.prepare(), method, ranks, run).run()
        if not ranks.leads:
            return None
        card = export_network(method, heads, config, scores, run / "model")
        summary.write_page(
            run, card, scores, True, "It has none. Try it on a recording with inspect --conditions-model."
        )
        return run / "model"


def _prepare(
    config: RunConfig, data: Path, run: Path, ranks: Ranks
) -> tuple[Callable[[], tuple[Generator, Figures]], str]:
    """What trains, and the amount of its data in words."""
    if isinstance(config, GuidedConfig):
        return Stages(config, data, run, ranks).run, ""
    torch.manual_seed(config.seed)
    generator = build_generator(config.generator)
    method = METHODS[config.method](config, data, generator)
    return lambda: Trainer(config, generator, method, ranks, run).run(), method.trained_on


def _card_maker(config: RunConfig, data: Path, trained_on: str) -> Callable[[Generator, Figures], Card]:
    """Its cards name the data, and the parent model with the data that that learned from."""
    name, parent = data.resolve().name, config.generator.parent()
    origin = f"from the model {parent.card.name} ({parent.digest[:12]})" if parent else "from scratch"
    description = f"{config.description} Trained {origin}, on {trained_on or 'the frames'} in the folder {name}."
    credits = config.training_data or [Credit(name, makers="not given", licence="not given")]
    credits = list(dict.fromkeys(credits + (parent.card.training_data if parent else [])))
    return replace(config, description=description.strip(), training_data=credits).card


def _conclude(
    config: RunConfig, data: Path, run: Path, best: Generator, card: Card, scores: Figures, evaluation: Options | None
) -> Path:
    measured, model = History.read(run), run / "model"
    verdict = summary.verdict(scores, measured)
    if config.must_improve and unbeaten(scores, measured.baselines):
        summary.write_page(run, card, scores, False, "They were not evaluated, since there is no model.")
        logger.info("no model was exported")
        raise TrainingError(
            f"training did not help. {verdict} See {run / summary.PAGE}. Give it more time or more frames; "
            "to have the model anyway, run this again with --set must_improve=false"
        )
    export_model(best, card, model)
    if verdict:
        logger.info("%s", verdict)
    report: dict[str, Any] | str = "None were evaluated. Run weather-i2i evaluate on a new recording."
    summary.write_page(run, card, scores, True, report)
    if evaluation and config.method == "capit":
        report = summary.evaluate_test_split(model, data, evaluation)
        summary.write_page(run, card, scores, True, report)
    if isinstance(report, dict):
        logger.info("on the test pairs: %s", report["advice"]["headline"])
    return model


def _claim(run: Path, config: RunConfig) -> None:
    """Save the resolved config, unless the folder belongs to something else."""
    path = run / "config.yaml"
    if path.exists():
        earlier = asdict(load_config(str(path)))
        changed = {key for key, value in asdict(config).items() if earlier.get(key) != value} - MAY_CHANGE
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

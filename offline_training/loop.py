"""The training loop."""

import copy
import logging
import math
import time
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path

import torch
import yaml
from torch import nn
from tqdm import tqdm

from offline_training import checkpoint
from offline_training.config import Config, load_config
from offline_training.export import export_model
from offline_training.networks.field_generator import FieldGenerator
from offline_training.simulated import SimulatedWeather
from weather_i2i_ros.atomic import staged
from weather_i2i_ros.errors import TrainingError

logger = logging.getLogger(__name__)

WARM_UP_STEPS = 100


def train(config: Config, data: Path, run: Path) -> Path:
    """Train, or carry on with the run in `run`, and return the folder of the exported model."""
    method = SimulatedWeather(config, data)
    _claim(run, config)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    mixed = config.mixed_precision and _has_bfloat16(device)
    torch.manual_seed(config.seed)
    generator = FieldGenerator().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    averaged, best = copy.deepcopy(generator), copy.deepcopy(generator)
    networks = nn.ModuleDict({"generator": generator, "averaged": averaged, "best": best})
    optimiser = torch.optim.AdamW(generator.parameters(), betas=(0.9, 0.99), fused=True)
    saved = run / "checkpoint.safetensors"
    progress = checkpoint.restore(saved, networks, optimiser) if saved.exists() else checkpoint.Progress()

    def spent() -> float:
        return progress.seconds / 60 / config.minutes if config.minutes else progress.step / config.steps

    started = time.monotonic() - progress.seconds
    layout = "{l_bar}{bar}| {elapsed}<{remaining}{postfix}"
    with tqdm(total=1.0, initial=min(spent(), 1), desc="training", bar_format=layout, disable=None) as bar:
        while spent() < 1:
            schedule = min(1, (progress.step + 1) / WARM_UP_STEPS) * min(1, 1.5 * (1 - spent()))
            optimiser.param_groups[0]["lr"] = config.learning_rate * schedule
            batch = [tensor.to(device) for tensor in method.batch(progress.step)]
            with torch.autocast(device.type, torch.bfloat16, enabled=mixed):
                loss = torch.stack(list(method.losses(generator, batch).values())).sum()
            optimiser.zero_grad()
            loss.backward()
            if not math.isfinite(nn.utils.clip_grad_norm_(generator.parameters(), 0.5)):
                raise TrainingError(
                    f"the loss became NaN or infinite at step {progress.step}; any checkpoint in "
                    f"{run} is from before that. Try a lower learning_rate in a new folder"
                )
            optimiser.step()
            progress.step += 1
            progress.seconds = time.monotonic() - started
            _follow(averaged, generator, min(config.average_decay, progress.step / (progress.step + 9)))

            if progress.step % config.validate_every == 0 or spent() >= 1:
                scores = _validate(method, averaged, config, device)
                logger.info("step %d: %s", progress.step, {k: round(v, 4) for k, v in scores.items()})
                if not progress.best or sum(scores.values()) < sum(progress.best.values()):
                    progress.best = scores
                    best.load_state_dict(averaged.state_dict())
                checkpoint.save(saved, networks, optimiser, progress)
            bar.set_postfix(step=progress.step, loss=f"{loss.item():.4f}", refresh=False)
            bar.update(min(spent(), 1) - bar.n)

    scores = {f"validation_{name}": round(value, 5) for name, value in progress.best.items()}
    export_model(best, config, scores, run / "model")
    return run / "model"


def _claim(run: Path, config: Config) -> None:
    """Save the resolved config, unless the folder belongs to something else."""
    path = run / "config.yaml"
    if path.exists():
        earlier = asdict(load_config(str(path)))
        changed = {key for key, value in asdict(config).items() if earlier[key] != value}
        if changed := changed - {"steps", "minutes"}:
            raise TrainingError(f"{run} holds a run with another {', '.join(sorted(changed))}")
    elif run.exists() and any(run.iterdir()):
        raise TrainingError(f"{run} is not empty and holds no run to resume")
    with staged(path) as draft:
        draft.write_text(yaml.safe_dump(asdict(config), sort_keys=False))


def _has_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is slower than FP32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported())


@torch.no_grad()
def _follow(averaged: nn.Module, generator: nn.Module, decay: float) -> None:
    for slow, fast in zip(averaged.parameters(), generator.parameters(), strict=True):
        slow.lerp_(fast, 1 - decay)


@torch.no_grad()
def _validate(
    method: SimulatedWeather, generator: FieldGenerator, config: Config, device: torch.device
) -> dict[str, float]:
    batches = math.ceil(config.validation_size / config.batch_size)
    scores: dict[str, float] = defaultdict(float)
    for index in range(batches):
        batch = [tensor.to(device) for tensor in method.batch(index, validation=True)]
        for name, value in method.losses(generator, batch).items():
            scores[name] += value.item() / batches
    return dict(scores)

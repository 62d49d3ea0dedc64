"""The one training loop."""

import copy
import logging
import math
import statistics
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any, Generic

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from offline_training.engine import checkpoint, history
from offline_training.engine.config import LoopConfig
from offline_training.engine.method import STARTING_MODEL, Method, Network, as_rgb, on_device
from offline_training.engine.prefetch import prefetched
from offline_training.engine.ranks import Ranks
from offline_training.engine.tensorboard_log import TensorBoardLog
from weather_i2i_ros.atomic import staged
from weather_i2i_ros.errors import TrainingError
from weather_i2i_ros.images.compressed import encode_image
from weather_i2i_ros.images.frame import Frame

logger = logging.getLogger(__name__)

WARM_UP_STEPS = 100
SAVE_EVERY_S = 120
WORKERS = {"cuda": 4}  # Threads that make batches. On a CPU there is one.


class Trainer(Generic[Network]):
    """Trains `generator` by `method`, or carries on from the checkpoint in `run`."""

    def __init__(
        self, config: LoopConfig, generator: Network, method: Method[Network], ranks: Ranks, run: Path
    ) -> None:
        self._config, self._generator, self._method, self._ranks, self._run = config, generator, method, ranks, run
        self._averaged, self._best = copy.deepcopy(generator), copy.deepcopy(generator)
        parts = {"generator": generator, "averaged": self._averaged, "best": self._best}
        # Checkpoints name tensors by these keys, and the optimiser's state by the order of the parameters.
        self._networks = nn.ModuleDict(parts | {"helpers": method.auxiliary, "critic": method.discriminator})
        self._networks.to(ranks.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._generator_parameters = [*generator.parameters(), *method.auxiliary.parameters()]
        self._discriminator_parameters = [*method.discriminator.parameters()]
        groups = [{"params": self._generator_parameters}, {"params": self._discriminator_parameters}]
        self._optimiser = torch.optim.AdamW(groups, betas=method.betas, fused=True)
        self._checkpoint = run / checkpoint.FILE
        resumed = self._checkpoint.exists()
        self._history = history.History.read(run)
        compared = ranks.leads and self._score_baselines()
        self._progress = (
            checkpoint.restore(self._checkpoint, self._networks, self._optimiser) if resumed else checkpoint.Progress()
        )
        if ranks.broadcast(self._progress.step) != self._progress.step:
            raise TrainingError(f"to resume, every host needs the same {self._checkpoint}")
        rows = self._history.validations
        rows[:] = [row for row in rows if row.step <= self._progress.step]
        if compared and self._progress.best:  # The frames, or the measure, may have changed since it was stored.
            with torch.no_grad():
                self._progress.best = method.validate(self._best)

    @torch.no_grad()
    def _score_baselines(self) -> bool:
        """While the generator still has its first weights. Returns whether there are any."""
        if baselines := self._method.baselines():
            self._history.baselines = baselines | {STARTING_MODEL: self._method.validate(self._generator)}
            self._history.rivals = self._method.rivals()
            for name, figures in (self._history.baselines | self._history.rivals).items():
                logger.info("%s: %s", name, history.in_words(figures))
            self._history.write(self._run)
        return bool(baselines)

    def _budget_used(self) -> float:
        progress, config = self._progress, self._config
        return progress.seconds / 60 / config.minutes if config.minutes else progress.step / config.steps

    def run(self) -> tuple[Network, dict[str, float]]:
        """The best weights, and their validation figures."""
        progress, leads = self._progress, self._ranks.leads
        started, last_save = time.monotonic() - progress.seconds, progress.seconds
        layout = "{l_bar}{bar}| {elapsed}<{remaining}{postfix}"
        bar = tqdm(
            total=1.0,
            initial=min(self._budget_used(), 1),
            desc=self._method.title,
            bar_format=layout,
            disable=None if leads else True,
        )
        batches = prefetched(self._draw, progress.step, WORKERS.get(self._ranks.device.type, 1))
        losses: dict[str, list[float]] = defaultdict(list)
        with bar, closing(batches), TensorBoardLog(self._run, progress.step, leads) as log:
            while self._budget_used() < 1:
                figures = self._step(*next(batches))
                progress.step += 1
                progress.seconds = self._ranks.broadcast(time.monotonic() - started)
                log.figures("train", figures, progress.step)
                for name, value in figures.items() if leads else ():
                    losses[name].append(value)
                due = progress.step % self._config.validate_every == 0 or self._budget_used() >= 1
                if leads and due:
                    self._validate(log, {name: statistics.fmean(values) for name, values in losses.items()})
                    losses.clear()
                if leads and (due or progress.seconds > last_save + SAVE_EVERY_S):
                    checkpoint.save(self._checkpoint, self._networks, self._optimiser, progress)
                    last_save = progress.seconds
                    if not due:
                        logger.info("step %d: %.0f%% of the budget", progress.step, 100 * self._budget_used())
                bar.set_postfix(step=progress.step, loss=f"{sum(figures.values()):.4f}", refresh=False)
                bar.update(min(self._budget_used(), 1) - bar.n)
        return self._result() if leads else (self._best, progress.best)

    @torch.no_grad()
    def _result(self) -> tuple[Network, dict[str, float]]:
        """The checkpoint keeps the whole network either way, so that the run can go on."""
        best, figures = self._best, self._progress.best
        if plain := self._method.colour_map_alone(best):
            plain_figures = self._method.validate(plain)
            logger.info("its colour map alone: %s", history.in_words(plain_figures))
            if plain_figures["score"] < figures["score"]:
                self._history.rivals[history.WHOLE_NETWORK] = figures
                self._history.write(self._run)
                self._keep_pictures(self._method.pictures(plain))
                return plain, plain_figures
        return best, figures

    def _draw(self, step: int) -> tuple[Any, int]:
        """A step's batch, and its seed for PyTorch. A resumed run sees what an unbroken one would."""
        rng = np.random.default_rng([self._config.seed, self._ranks.rank, step])
        return self._method.batch(rng), int(rng.integers(1 << 62))

    def _step(self, batch: Any, seed: int) -> dict[str, float]:
        config, step, device = self._config, self._progress.step, self._ranks.device
        schedule = min(1, (step + 1) / WARM_UP_STEPS) * min(1, 1.5 * (1 - self._budget_used()))
        for group, rate in zip(self._optimiser.param_groups, (1, self._method.discriminator_rate), strict=True):
            group["lr"] = config.learning_rate * schedule * rate
        batch = on_device(batch, self._generator)
        torch.manual_seed(seed)
        precision = torch.autocast(
            device.type, torch.bfloat16, enabled=config.mixed_precision and _has_bfloat16(device)
        )

        with precision:
            terms, discriminator_loss = self._method.losses(self._generator, batch)
        self._optimise(torch.stack(list(terms.values())).sum(), self._generator_parameters)
        if discriminator_loss:
            with precision:
                terms["critic"] = discriminator_loss()
            self._optimise(terms["critic"], self._discriminator_parameters)
        with torch.no_grad():
            decay = min(config.average_decay, (step + 1) / (step + 10))
            for averaged, current in zip(self._averaged.parameters(), self._generator.parameters(), strict=True):
                averaged.lerp_(current, 1 - decay)
            for copied, statistic in zip(self._averaged.buffers(), self._generator.buffers(), strict=True):
                copied.copy_(statistic)
        return {name: value.item() for name, value in terms.items()}

    def _optimise(self, loss: Tensor, parameters: list[nn.Parameter]) -> None:
        self._optimiser.zero_grad()
        loss.backward(inputs=parameters)
        self._ranks.average_gradients(parameters)
        if not math.isfinite(nn.utils.clip_grad_norm_(parameters, self._config.max_gradient)):
            raise TrainingError(
                f"the loss became NaN or infinite at step {self._progress.step}; any checkpoint in {self._run} "
                "is from before that. Try a lower learning_rate in a new folder"
            )
        self._optimiser.step()

    @torch.no_grad()
    def _validate(self, log: TensorBoardLog, losses: dict[str, float]) -> None:
        progress, scores = self._progress, self._method.validate(self._averaged)
        logger.info("step %d: %s", progress.step, history.in_words(scores) or "done")
        log.figures("validation", scores, progress.step)
        log.pictures(pictures := list(self._method.pictures(self._averaged)), progress.step)
        self._history.validations.append(history.Validation(progress.step, losses, scores))
        self._history.write(self._run)
        if scores.get("score", -math.inf) < progress.best.get("score", math.inf):
            progress.best = scores
            self._best.load_state_dict(self._averaged.state_dict())
            self._keep_pictures(pictures)

    def _keep_pictures(self, pictures: Iterable[Tensor]) -> None:
        for number, picture in enumerate(pictures):
            with staged(self._run / history.PICTURES / f"{number}.jpg") as draft:
                draft.write_bytes(encode_image(Frame(as_rgb(picture), bgr=False), ".jpg"))


def _has_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is slower than FP32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported())

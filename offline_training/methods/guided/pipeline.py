"""The stages of figure 5. Each leaves its result in the run's folder, and is not done again once it has."""

import dataclasses
import logging
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from offline_training.engine import checkpoint
from offline_training.engine.export import export_model
from offline_training.engine.frames import Frames
from offline_training.engine.loop import Trainer
from offline_training.engine.ranks import Ranks
from offline_training.estimation import adversarial, regression
from offline_training.estimation.fit import Fit, Search, read_frames, write_fit
from offline_training.methods.guided import distance, domains
from offline_training.methods.guided.config import GuidedConfig
from offline_training.methods.guided.guidance import guidance_map, where_allowed
from offline_training.methods.guided.method import Guide, GuidedMethod, target_discriminator
from offline_training.methods.guided.soiling import Soiling, SoilingMethod
from offline_training.networks.build import build_generator
from offline_training.networks.discriminator import Discriminator
from offline_training.networks.styled import Styled
from weather_i2i_ros.atomic import staged
from weather_i2i_ros.occlusions import DEFAULT_SEVERITY
from weather_i2i_ros.occlusions.occlusion import Occlusion
from weather_i2i_ros.occlusions.parameters import read_values
from weather_i2i_ros.recordings.recording import evenly
from weather_i2i_ros.settings import require

logger = logging.getLogger(__name__)

ENTANGLED, PARAMETERS, GUIDANCE, SOILING = "entangled", "parameters.yaml", "guidance.png", "soiling"
SHARES = {
    "model": {"entangled": 0.4, "estimation": 0.2, "final": 0.4},
    "gan": {"soiling": 0.3, "final": 0.7},
    "none": {"final": 1.0},
}
"""Each stage's share of a time budget, by guide."""
SOILING_STEPS, SOILING_RATE = 0.5, 1.5e-3  # The steps are a share of the config's.
MAX_GUIDANCE_FRAMES = 2000


def train_styled(
    config: GuidedConfig, data: domains.Domains, guide: Guide | None, ranks: Ranks, folder: Path
) -> tuple[Styled, dict[str, float]]:
    """From scratch, and from the same first weights whatever the guide."""
    torch.manual_seed(config.seed)
    generator = build_generator(config.generator, styled=True)
    assert isinstance(generator, Styled)
    return Trainer(config, generator, GuidedMethod(config, data, generator, guide), ranks, folder).run()


def frozen_discriminator(config: GuidedConfig, folder: Path, device: torch.device) -> Discriminator:
    discriminator = target_discriminator(config)
    checkpoint.load_part(folder / checkpoint.FILE, "critic.target", discriminator)
    return discriminator.to(device).requires_grad_(False)


class Stages:
    def __init__(self, config: GuidedConfig, data: Path, run: Path, ranks: Ranks) -> None:
        self._config, self._settings, self._data, self._run, self._ranks = config, config.guided, data, run, ranks
        self._search = Search(config.guided.kind, config.guided.parameters)
        if reuse := config.guided.reuse:
            first = SOILING if config.guided.guide == "gan" else ENTANGLED
            require((Path(reuse) / first).is_dir(), f"guided.reuse: {reuse} has no folder {first}")
        self._domains = domains.Domains.under(data, config)
        distance.backbone()  # If it cannot be downloaded, that is said before any training.
        self._soiled = (
            Frames(data / domains.TARGET, config.width, config.height, masks=data / domains.MASKS)
            if config.guided.guide == "gan"
            else None
        )

    def run(self) -> tuple[Styled, dict[str, float]]:
        self._ranks.on_leader(self._reuse)
        guide = self._gan_guide() if self._soiled else self._model_guide() if self._settings.guide == "model" else None
        return train_styled(self._budget("final"), self._domains, guide, self._ranks, self._run)

    def _budget(self, stage: str) -> GuidedConfig:
        minutes, share = self._config.minutes, SHARES[self._settings.guide][stage]
        return dataclasses.replace(self._config, minutes=minutes and minutes * share)

    def _reuse(self) -> None:
        for name in (ENTANGLED, PARAMETERS, SOILING) if self._settings.reuse else ():
            if (earlier := Path(self._settings.reuse) / name).exists() and not (self._run / name).exists():
                with staged(self._run / name) as draft:
                    (shutil.copytree if earlier.is_dir() else shutil.copyfile)(earlier, draft)

    def _gan_guide(self) -> Guide:
        assert self._soiled
        folder, config = self._run / SOILING, self._budget("soiling")
        config = dataclasses.replace(
            config, steps=max(1, int(config.steps * SOILING_STEPS)), learning_rate=SOILING_RATE
        )
        torch.manual_seed(config.seed)
        soiling = Soiling()
        # Once the last stage has begun, its guide must not change under it.
        if not self._ranks.on_leader((self._run / checkpoint.FILE).exists):
            Trainer(config, soiling, SoilingMethod(config, self._soiled), self._ranks, folder).run()

        def weights() -> dict[str, Tensor]:
            checkpoint.load_part(folder / checkpoint.FILE, "best", soiling)
            return soiling.cpu().state_dict()

        soiling.load_state_dict(self._ranks.on_leader(weights))
        soiling.to(self._ranks.device).requires_grad_(False)
        shape = self._domains.source.rgb[0].shape[:2]
        return lambda images, _depth: soiling(images, shape)

    def _model_guide(self) -> Guide:
        ranks, folder = self._ranks, self._run / ENTANGLED
        if not ranks.on_leader((folder / "model").exists):
            config = dataclasses.replace(self._budget("entangled"), name=f"{self._config.name}-entangled")
            baseline, scores = train_styled(config, self._domains, None, ranks, folder)
            ranks.on_leader(lambda: export_model(baseline, config.card(baseline, scores), folder / "model"))
        occlusion = Occlusion.from_values(self._settings.kind, DEFAULT_SEVERITY, 0, ranks.on_leader(self._parameters))

        def guide(images: Tensor, depth: Tensor) -> Tensor:
            return occlusion.differentiable(images, int(torch.randint(1 << 62, ())), depth if len(depth) else None)[0]

        return where_allowed(guide, ranks.on_leader(self._guidance), self._settings.gamma)

    def _discriminator(self) -> Discriminator:
        return frozen_discriminator(self._config, self._run / ENTANGLED, self._ranks.device)

    def _parameters(self) -> dict[str, Any]:
        path, settings = self._run / PARAMETERS, self._settings
        if not path.exists():
            minutes = self._budget("estimation").minutes or settings.estimate_minutes
            depth = domains.depth_under(self._data, self._config)
            clear, occluded = read_frames(self._data / domains.SOURCE, self._data / domains.TARGET, depth)
            if settings.estimator == "none" or not self._search.unknowns(paper=False):
                fit = Fit({})
            elif settings.estimator == "adversarial":
                fit = adversarial.estimate(self._search, clear, occluded, minutes, self._ranks.device)
            else:
                fit = regression.estimate(self._search, clear, occluded, minutes, self._ranks.device)
            write_fit(path, self._search, fit, clear, occluded)
        return read_values(settings.kind, [path], [])

    def _guidance(self) -> Tensor:
        path = self._run / GUIDANCE
        if not path.exists():
            rng, size = np.random.default_rng(self._config.seed), self._config.batch_size
            batches = evenly(range(0, len(self._domains.source.train), size), MAX_GUIDANCE_FRAMES // size + 1)
            sources = (self._domains.batch(size, rng).source.to(self._ranks.device) for _ in batches)
            with staged(path) as draft:
                Image.fromarray((255 * guidance_map(self._discriminator(), sources)).round().byte().numpy()).save(draft)
        guidance = torch.tensor(np.asarray(Image.open(path).convert("L"))) / 255
        logger.info(
            "the guidance map runs from %.2f to %.2f, and is below gamma on %.0f%% of the frame",
            guidance.min(),
            guidance.max(),
            100 * (guidance < self._settings.gamma).float().mean(),
        )
        return guidance

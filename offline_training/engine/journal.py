"""A run's curves and pictures, for TensorBoard."""

from pathlib import Path
from typing import Any

import torch
from torch.utils.tensorboard import SummaryWriter

from offline_training.config import Config
from offline_training.engine.method import Method


class Journal:
    FOLDER = "tensorboard"

    def __init__(self, run: Path, step: int, writes: bool) -> None:
        self._writer = SummaryWriter(str(run / self.FOLDER), purge_step=step + 1) if writes else None

    def __enter__(self) -> "Journal":
        return self

    def __exit__(self, *_: object) -> None:
        if self._writer:
            self._writer.close()

    def figures(self, group: str, figures: dict[str, float], step: int) -> None:
        if self._writer is None:
            return
        for name, value in figures.items():
            self._writer.add_scalar(f"{group}/{name}", value, step)

    def pictures(self, method: Method[Any], generator: Any, config: Config, step: int) -> None:
        """Input, result and target at full size: what trains well on crops may not hold on whole frames."""
        if self._writer is None:
            return
        for index, frames in enumerate(method.pictures()):
            image, target = (
                torch.tensor(rgb).to(next(generator.parameters()).device).permute(2, 0, 1) / 255 for rgb in frames
            )
            result = generator.translate(image[None], config.shape, config.reach)[0][0]
            self._writer.add_image(f"validation/{index}", torch.cat([image, result, target], 2), step)

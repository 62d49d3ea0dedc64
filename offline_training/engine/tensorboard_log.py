"""A run's curves and pictures, for TensorBoard."""

from collections.abc import Iterable
from pathlib import Path

from torch import Tensor
from torch.utils.tensorboard import SummaryWriter


class TensorBoardLog:
    FOLDER = "tensorboard"

    def __init__(self, run: Path, step: int, writes: bool) -> None:
        self._writer = SummaryWriter(str(run / self.FOLDER), purge_step=step + 1) if writes else None

    def __enter__(self) -> "TensorBoardLog":
        return self

    def __exit__(self, *_: object) -> None:
        if self._writer:
            self._writer.close()

    def figures(self, group: str, figures: dict[str, float], step: int) -> None:
        if self._writer is None:
            return
        for name, value in figures.items():
            self._writer.add_scalar(f"{group}/{name}", value, step)

    def pictures(self, pictures: Iterable[Tensor], step: int) -> None:
        if self._writer is None:
            return
        for index, picture in enumerate(pictures):
            self._writer.add_image(f"validation/{index}", picture, step)

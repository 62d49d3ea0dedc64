"""Several processes under `torchrun`, or one alone."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed, nn

T = TypeVar("T")

PATIENCE = timedelta(hours=6)  # The others wait while the leader estimates parameters.


@dataclass(frozen=True)
class Ranks:
    rank: int
    count: int
    device: torch.device

    @property
    def leads(self) -> bool:
        """The leader alone validates and writes."""
        return self.rank == 0

    def average_gradients(self, parameters: list[nn.Parameter]) -> None:
        """By hand, because DistributedDataParallel expects one forward call a step and CAPIT makes several."""
        gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
        if self.count > 1 and gradients:
            distributed.all_reduce(flat := torch.cat([gradient.ravel() for gradient in gradients]))
            for gradient, part in zip(gradients, flat.split([g.numel() for g in gradients]), strict=True):
                gradient.copy_(part.view_as(gradient) / self.count)

    def broadcast(self, value: float) -> float:
        """The leader's value, so that all agree on when to stop."""
        if self.count == 1:
            return value
        distributed.broadcast(shared := torch.tensor(value, dtype=torch.float64, device=self.device), 0)
        return shared.item()

    def on_leader(self, work: Callable[[], T]) -> T:
        """The leader alone does `work`, and all get its result."""
        shared: list[Any] = [work() if self.leads else None]
        if self.count > 1:
            distributed.broadcast_object_list(shared, 0)
        result: T = shared[0]
        return result


@contextmanager
def joined() -> Iterator[Ranks]:
    gpu = torch.cuda.is_available()
    device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0))) if gpu else torch.device("cpu")
    if gpu:
        torch.cuda.set_device(device)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Ranks(0, 1, device)
        return
    distributed.init_process_group("nccl" if gpu else "gloo", timeout=PATIENCE)
    try:
        yield Ranks(distributed.get_rank(), distributed.get_world_size(), device)
    finally:
        distributed.destroy_process_group()

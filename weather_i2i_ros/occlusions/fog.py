"""Fog by Koschmieder's law: `t·scene + (1 − t)·airlight`, with `t = exp(−beta·depth)`."""

import torch
from torch import Tensor

FAR_M = 1000.0


def flat_road_depth(rows: int, horizon: float, focal: float, camera_height_m: float) -> Tensor:
    """Metres to a flat road for each image row, shape (rows, 1). The sky is at `FAR_M`.

    `horizon` (from the top) and `focal` are in frame heights.
    """
    below = (torch.arange(rows) + 0.5) / rows - horizon
    return (focal * camera_height_m / below.clamp(min=1e-6)).clamp(max=FAR_M)[:, None]


def transmission(depth: Tensor, beta: Tensor | float) -> Tensor:
    """The share of the scene's light that arrives from `depth` metres; `beta` is per metre."""
    return torch.exp(-beta * depth)

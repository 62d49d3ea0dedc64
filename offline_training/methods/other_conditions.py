"""Keeps a generator that learns one weather from changing what it does in any other."""

import copy

import torch
from torch import Tensor
from torch.nn import functional

from offline_training.methods.config import RunConfig
from offline_training.networks.gated_unet import SURE
from offline_training.networks.generator import Generator
from weather_i2i_ros.inference.fields_torch import reduce
from weather_i2i_ros.occlusions.fog import flat_road_depth, transmission

GATE_WEIGHT = 0.3
OTHER_GATE_SHARE = 0.5  # So small that the gate still opens fully where the user's weather is one of the others.
FRAMES = 2  # Of each sort, in a step.


class OtherConditions:
    """Sunny frames are to pass unchanged. In simulated fog, overcast and darkness, a generator is to do as its
    parent does, and to shut its gate if it has none.
    """

    def __init__(self, config: RunConfig, generator: Generator, retention_weight: float) -> None:
        self._shape, self._reach, self._retention_weight = config.shape, config.reach, retention_weight
        self._parent = copy.deepcopy(generator).requires_grad_(False) if config.generator.start_from else None

    def losses(self, generator: Generator, adverse_logits: Tensor | None, sunny: Tensor) -> dict[str, Tensor]:
        if adverse_logits is None:
            return {}
        sunny = reduce(sunny[:FRAMES], self._shape)
        others = torch.stack([_OTHERS[torch.randint(len(_OTHERS), ())](frame) for frame in sunny])
        logits = generator.gate_logits(torch.cat([sunny, others]))
        assert logits is not None
        sunny_logits, other_logits = logits.float().chunk(2)
        gate = functional.softplus(SURE - adverse_logits).mean() + functional.softplus(sunny_logits).mean()
        if self._parent is None:
            return {"gate": GATE_WEIGHT * (gate + OTHER_GATE_SHARE * functional.softplus(other_logits).mean())}
        wanted, wanted_logits = self._parent.to(others.device).translate(others, self._shape, self._reach)
        assert wanted_logits is not None
        opened = wanted_logits.float().sigmoid()
        gate = gate + functional.binary_cross_entropy_with_logits(other_logits, opened)
        errors = (generator.translate(others, self._shape, self._reach)[0] - wanted).abs().mean((1, 2, 3))
        return {"gate": GATE_WEIGHT * gate, "retention": self._retention_weight * (opened.ravel() * errors).mean()}


def _between(low: float, high: float) -> float:
    return low + (high - low) * torch.rand(()).item()


def _fog(frame: Tensor) -> Tensor:
    depth = flat_road_depth(frame.shape[1], _between(0.3, 0.6), 1.4, 2.0).clamp(max=_between(20, 100)).to(frame.device)
    through = transmission(depth, _between(0.005, 0.05)) * _between(0.4, 1)
    return torch.lerp(_between(0.5, 0.9) * _cast(frame, 0.03), _overcast(frame), through).clamp(0, 1)


def _overcast(frame: Tensor) -> Tensor:
    """Down to a snowy day, which is bright and has hardly any colour."""
    return torch.lerp(frame.mean(0, keepdim=True), frame, _between(0.2, 1) ** 2) ** _between(0.4, 1)


def _darkness(frame: Tensor) -> Tensor:
    """From dusk to a night in which only the brightest things are left, as lamps."""
    dark = frame ** _between(1, 2) * _between(0.1, 0.55) * _cast(frame, 0.1)
    return (dark + _between(0, 1) * frame**20).clamp(0, 1)


def _cast(frame: Tensor, deviation: float) -> Tensor:
    return (deviation * torch.rand(()) * torch.randn(3, 1, 1)).exp().to(frame.device)


_OTHERS = _fog, _overcast, _darkness

"""What the training loop asks of a way of training."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from numpy.random import Generator as Rng
from torch import Tensor, nn

from offline_training.networks.generator import Generator
from weather_i2i_ros.images.frame import Array


class Losses(NamedTuple):
    terms: dict[str, Tensor]
    """The generator's, already weighted."""
    critic: Callable[[], Tensor] | None = None
    """The discriminator's, worked out after the generator's step."""


class Method:
    helpers: nn.Module = nn.Identity()
    """Trained with the generator, and never served."""
    critic: nn.Module = nn.Identity()
    betas: tuple[float, float] = 0.9, 0.99

    def batch(self, rng: Rng) -> Any:
        """A named tuple of tensors, decided by `rng` alone."""
        raise NotImplementedError

    def losses(self, generator: Generator, batch: Any) -> Losses:
        raise NotImplementedError

    def validate(self, generator: Generator) -> dict[str, float]:
        """Figures on held-out frames. `score` picks the checkpoint to export; lower is better."""
        raise NotImplementedError

    def pictures(self) -> Iterator[tuple[Array, Array]]:
        """A few held-out RGB frames at their full size, each with its target."""
        raise NotImplementedError


def on_device(batch: Any, network: nn.Module) -> Any:
    return batch._make(tensor.to(next(network.parameters()).device) for tensor in batch)


def as_rgb(image: Tensor) -> Array:
    """(3, H, W) from 0 to 1 as H×W×3 uint8."""
    return (255 * image + 0.5).clamp(0, 255).byte().permute(1, 2, 0).contiguous().cpu().numpy()

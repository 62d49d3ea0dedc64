"""What the training loop asks of a way of training."""

from collections.abc import Callable, Iterator
from typing import Any, Generic, NamedTuple, TypeVar

from numpy.random import Generator as Rng
from torch import Tensor, nn

from weather_i2i_ros.images.frame import Array

Network = TypeVar("Network", bound=nn.Module)


UNTRANSLATED, STARTING_MODEL = "untranslated", "starting model"


class Losses(NamedTuple):
    terms: dict[str, Tensor]
    """The generator's, already weighted."""
    discriminator: Callable[[], Tensor] | None = None
    """The discriminator's, worked out after the generator's step."""


class Method(Generic[Network]):
    title = "training"
    trained_on = ""
    """How much data it has, in words, for the model's card."""
    auxiliary: nn.Module = nn.Identity()
    """Trained with the generator, and never served."""
    discriminator: nn.Module = nn.Identity()
    betas: tuple[float, float] = 0.9, 0.99
    discriminator_rate = 1.0
    """The discriminator's learning rate, as a multiple of the generator's."""

    def batch(self, rng: Rng) -> Any:
        """A named tuple of tensors, of more such tuples or of None, decided by `rng` alone.

        Batches are made ahead, in other threads.
        """
        raise NotImplementedError

    def losses(self, generator: Network, batch: Any) -> Losses:
        raise NotImplementedError

    def validate(self, generator: Network) -> dict[str, float]:
        """Figures on held-out frames. `score` picks the checkpoint to export; lower is better.

        Without one, the latest is taken.
        """
        raise NotImplementedError

    def baselines(self) -> dict[str, dict[str, float]]:
        """Figures like `validate`'s, by name, that the result must beat. With any, it must also beat its start."""
        return {}

    def rivals(self) -> dict[str, dict[str, float]]:
        """More of them, which are only shown beside the result."""
        return {}

    def colour_map_alone(self, generator: Network) -> Network | None:
        """A copy without what it has learned to paint. It is the run's result if it scores better."""
        return None

    def pictures(self, generator: Network) -> Iterator[Tensor]:
        """(3, H, W) pictures from 0 to 1, for TensorBoard."""
        return iter(())


def on_device(batch: Any, network: nn.Module) -> Any:
    if isinstance(batch, Tensor):
        return batch.to(next(network.parameters()).device)
    return batch and batch._make(on_device(part, network) for part in batch)


def as_rgb(image: Tensor) -> Array:
    """(3, H, W) from 0 to 1 as H×W×3 uint8."""
    return (255 * image + 0.5).clamp(0, 255).byte().permute(1, 2, 0).contiguous().cpu().numpy()

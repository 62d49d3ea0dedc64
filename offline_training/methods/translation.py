"""The base of the methods that train a generator to be served."""

from collections.abc import Iterator
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor

from offline_training.engine.frames import stacked
from offline_training.engine.method import Method
from offline_training.methods.config import RunConfig
from offline_training.networks.generator import Generator
from weather_i2i_ros.images.frame import Array

Config = TypeVar("Config", bound=RunConfig)
Trained = TypeVar("Trained", bound=Generator)


class TranslationMethod(Method[Trained], Generic[Config, Trained]):
    def __init__(self, config: Config) -> None:
        self._config = config

    def translate(self, generator: Trained, frames: Tensor, crop: Any = ...) -> tuple[Tensor, Tensor | None]:
        """`Generator.translate` at the config's working size and reach."""
        return generator.translate(frames, self._config.shape, self._config.reach, crop)

    def examples(self) -> Iterator[tuple[Array, Array]]:
        """A few held-out RGB frames at their full size, each with its target."""
        raise NotImplementedError

    def pictures(self, generator: Trained) -> Iterator[Tensor]:
        """Input, result and target at full size: what trains well on crops may not hold on whole frames."""
        for example in self.examples():
            image, target = stacked(example).to(next(generator.parameters()).device)
            yield torch.cat([image, self.translate(generator, image[None])[0][0], target], 2)

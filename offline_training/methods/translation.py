"""The base of the methods that train a generator to be served."""

from collections.abc import Iterator
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor

from offline_training.engine.frames import stacked
from offline_training.engine.method import Method
from offline_training.methods.config import RunConfig
from offline_training.networks.generator import Generator
from weather_i2i_ros.images.frame import Array, Frame
from weather_i2i_ros.inference.backend import frame_path_inputs
from weather_i2i_ros.inference.frame_path import FramePath

Config = TypeVar("Config", bound=RunConfig)
Trained = TypeVar("Trained", bound=Generator)


class TranslationMethod(Method[Trained], Generic[Config, Trained]):
    def __init__(self, config: Config) -> None:
        self._config = config

    def translate(self, generator: Trained, frames: Tensor, crop: Any = ...) -> tuple[Tensor, Tensor | None]:
        """`Generator.translate` at the config's working size and reach."""
        return generator.translate(frames, self._config.shape, self._config.reach, crop)

    def served(self, generator: Trained, rgb: Array) -> Array:
        """What the exported model makes of a still frame, gate and all."""
        card, device = self._config.card(generator, {}), next(generator.parameters()).device
        inputs = frame_path_inputs(Frame(rgb, bgr=False), np.zeros((1, card.state_size), np.float32), 0.0, 1.0)
        result = FramePath(generator, card)(*(torch.tensor(part, device=device) for part in inputs))[0]
        return np.asarray(result[0].cpu().contiguous())

    def examples(self) -> Iterator[tuple[Array, Array]]:
        """A few held-out RGB frames at their full size, each with its target."""
        raise NotImplementedError

    def pictures(self, generator: Trained) -> Iterator[Tensor]:
        """Input, result and target at full size: what trains well on crops may not hold on whole frames."""
        for image, target in self.examples():
            yield stacked([np.hstack([image, self.served(generator, image), target])])[0]

"""The generator that a config asks for."""

from dataclasses import dataclass
from pathlib import Path

import onnx
import torch
from onnx import numpy_helper

from offline_training.networks.curve_generator import CurveGenerator
from offline_training.networks.field_generator import FieldGenerator
from offline_training.networks.generator import Generator
from offline_training.networks.munit import Munit
from offline_training.networks.pix2pixhd import Pix2PixHD
from offline_training.networks.residual import ResidualGenerator
from offline_training.networks.styled import StyledFields
from weather_i2i_ros.errors import TrainingError
from weather_i2i_ros.inference.model import Model, load_model
from weather_i2i_ros.settings import require, require_one_of, require_within

FIELDS_MODEL = Path(__file__).with_name("fields_model")
"""What `start_from: default` is to a `fields` generator, which cannot take the packaged model's weights."""


@dataclass(frozen=True)
class GeneratorSettings:
    kind: str = ""
    """Left out, it is `curves` or `residual` when it starts from such a model, and otherwise `fields`."""
    start_from: str = ""
    """`default`, or a model folder of the same generator."""
    local_colour: bool = False
    """For fields: colour may vary across the frame. It can then colour grey frames, and tint a lamp."""
    channels: int = 32
    """For pix2pixhd and munit, as are the next two."""
    downsamplings: int = 4
    blocks: int = 9
    skip_connection: bool = False
    """For munit: it paints over its input, where the published one redraws the whole picture."""

    def __post_init__(self) -> None:
        if not self.kind:
            object.__setattr__(self, "kind", self._start_kind() if self.start_from else "fields")
        require(self.kind != "curves" or not self.local_colour, "generator.local_colour needs generator.kind=fields")
        require_one_of("generator.kind", self.kind, ("curves", "fields", "residual", "pix2pixhd", "munit"))
        require_within(self, channels=(1, 128), downsamplings=(2, 4), blocks=(0, 32))

    def _start(self) -> Model:
        if self.start_from != "default":
            return load_model(self.start_from)
        return load_model(FIELDS_MODEL if self.kind == "fields" else None)

    def _start_kind(self) -> str:
        if self._start().card.kind == "curves" and not self.local_colour:
            return "curves"
        return "residual" if "colour_map.rises" in self.start_weights() else "fields"

    def parent(self) -> Model | None:
        return self._start() if self.start_from else None

    def start_weights(self) -> dict[str, torch.Tensor]:
        graph = onnx.load_model_from_string(self._start().network).graph
        return {tensor.name: torch.tensor(numpy_helper.to_array(tensor)) for tensor in graph.initializer}


def build_generator(settings: GeneratorSettings, styled: bool = False) -> Generator:
    """`styled` gives the real-time generator a style code, which MUNIT always has."""
    generator: Generator
    if settings.kind == "curves":
        generator = CurveGenerator()
    elif settings.kind == "residual":
        generator = ResidualGenerator()
    elif settings.kind == "pix2pixhd":
        generator = Pix2PixHD(settings.channels, settings.downsamplings, settings.blocks)
    elif settings.kind == "munit":
        generator = Munit(settings.channels, settings.downsamplings, settings.blocks, settings.skip_connection)
    else:
        generator = (StyledFields if styled else FieldGenerator)(settings.local_colour)
    if settings.start_from:
        stored = settings.start_weights()
        for name, value in generator.state_dict().items():
            if name in stored and stored[name].shape == value.shape:
                value.copy_(stored[name])
            elif not name.startswith("paint."):  # Local colour may be new, and starts at none.
                raise TrainingError(
                    f"start_from: {settings.start_from} is another generator than {settings.kind}: it has no {name} of "
                    "that shape. Set generator.kind as its card and its run's config.yaml have it"
                )
    return generator

"""The generator that a config asks for."""

from dataclasses import dataclass

import onnx
import torch
from onnx import numpy_helper

from offline_training.networks.field_generator import FieldGenerator
from offline_training.networks.generator import Generator
from offline_training.networks.munit import Munit
from offline_training.networks.pix2pixhd import Pix2PixHD
from offline_training.networks.styled import StyledFields
from weather_i2i_ros.errors import TrainingError
from weather_i2i_ros.inference.model import load_model
from weather_i2i_ros.settings import require_one_of, require_within


@dataclass(frozen=True)
class GeneratorSettings:
    kind: str = "fields"
    start_from: str = ""
    """`default`, or a model folder of the same generator."""
    local_colour: bool = False
    """For fields: colour may vary across the frame. It can then colour grey frames, and tint a lamp."""
    channels: int = 32
    """For pix2pixhd and munit, as are the next two."""
    downsamplings: int = 4
    blocks: int = 9

    def __post_init__(self) -> None:
        require_one_of("generator.kind", self.kind, ("fields", "pix2pixhd", "munit"))
        require_within(self, channels=(1, 128), downsamplings=(2, 4), blocks=(0, 32))


def build_generator(settings: GeneratorSettings, styled: bool = False) -> Generator:
    """`styled` gives the real-time generator a style code, which MUNIT always has."""
    generator: Generator
    if settings.kind == "pix2pixhd":
        generator = Pix2PixHD(settings.channels, settings.downsamplings, settings.blocks)
    elif settings.kind == "munit":
        generator = Munit(settings.channels, settings.downsamplings, settings.blocks)
    else:
        generator = (StyledFields if styled else FieldGenerator)(settings.local_colour)
    if settings.start_from:
        graph = onnx.load_model_from_string(
            load_model("" if settings.start_from == "default" else settings.start_from).network
        ).graph
        stored = {tensor.name: torch.tensor(numpy_helper.to_array(tensor)) for tensor in graph.initializer}
        for name, value in generator.state_dict().items():
            if name in stored and stored[name].shape == value.shape:
                value.copy_(stored[name])
            elif not name.startswith("paint."):  # Local colour may be new, and starts at none.
                raise TrainingError(
                    f"start_from: {settings.start_from} is another generator; it has no {name} of that shape"
                )
    return generator

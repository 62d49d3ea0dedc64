"""The generator that a config asks for."""

import onnx
import torch
from onnx import numpy_helper

from offline_training.config import Config
from offline_training.networks.field_generator import FieldGenerator
from offline_training.networks.generator import Generator
from offline_training.networks.munit import Munit
from offline_training.networks.pix2pixhd import Pix2PixHD
from offline_training.networks.styled import StyledFields
from weather_i2i_ros.errors import TrainingError
from weather_i2i_ros.inference.model import load_model


def build_generator(config: Config) -> Generator:
    wanted = config.generator
    generator: Generator
    if wanted.kind == "pix2pixhd":
        generator = Pix2PixHD(wanted.channels, wanted.downsamplings, wanted.blocks)
    elif wanted.kind == "munit":
        generator = Munit(wanted.channels, wanted.downsamplings, wanted.blocks)
    else:
        generator = (StyledFields if config.method == "guided" else FieldGenerator)(wanted.local_colour)
    if wanted.start_from:
        graph = onnx.load_model_from_string(
            load_model("" if wanted.start_from == "default" else wanted.start_from).network
        ).graph
        stored = {tensor.name: torch.tensor(numpy_helper.to_array(tensor)) for tensor in graph.initializer}
        for name, value in generator.state_dict().items():
            if name in stored and stored[name].shape == value.shape:
                value.copy_(stored[name])
            elif not name.startswith("paint."):  # Local colour may be new, and starts at none.
                raise TrainingError(
                    f"start_from: {wanted.start_from} is another generator; it has no {name} of that shape"
                )
    return generator

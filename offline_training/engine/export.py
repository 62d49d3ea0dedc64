"""A trained generator into a model folder, checked against PyTorch before it appears."""

import copy
import logging
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
import yaml
from torch import Tensor, nn

from offline_training.networks.generator import Generator
from weather_i2i_ros.atomic import staged
from weather_i2i_ros.demo.drive import Drive
from weather_i2i_ros.errors import BackendError
from weather_i2i_ros.images.compressed import encode_image
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.inference import backend, model, probe
from weather_i2i_ros.inference.frame_path import FramePath
from weather_i2i_ros.inference.onnx_cpu import NETWORK_INPUTS, NETWORK_OUTPUTS, onnx_cpu
from weather_i2i_ros.inference.tensorrt_graph import cast_before_shape
from weather_i2i_ros.inference.torch_cuda import TorchCuda

logger = logging.getLogger(__name__)

OPSET = 18  # From 20, TensorRT reads bilinear GridSample as nearest.
PROBE_SHAPE = 187, 331  # Odd on purpose.


def export_model(generator: Generator, card: model.Card, folder: Path) -> None:
    generator = copy.deepcopy(generator).cpu().eval().requires_grad_(False)
    for parameter in generator.parameters():
        parameter.data = parameter.data.contiguous()
    # A rendered frame, so that a model folder gives away none of its training pictures.
    # It is of the sort that the model is meant for: instance norm would magnify the rounding of a faint one.
    given = Drive(PROBE_SHAPE).frame(0, fog=0.0 if card.styled else 1.0)
    state = np.zeros((1, card.state_size), np.float32)
    inputs = tuple(map(torch.from_numpy, backend.frame_path_inputs(given, state, 0.0, 1.0)))
    expected = Frame(FramePath(generator, card)(*inputs)[0][0].numpy(), given.bgr)
    sides = dict.fromkeys((1, 2), torch.export.Dim.DYNAMIC)

    with staged(folder) as draft:
        draft.mkdir()
        image = torch.zeros(1, 3, *card.shape)
        names = {"input_names": NETWORK_INPUTS, "output_names": NETWORK_OUTPUTS[card.kind]}
        save_onnx(generator, (image, inputs[1], torch.zeros(1)), draft / model.NETWORK, **names)
        save_onnx(
            FramePath(generator.half(), card).eval(), inputs, draft / model.FRAME_PATH,
            input_names=backend.FRAME_PATH_INPUTS, output_names=backend.FRAME_PATH_OUTPUTS,
            dynamic_shapes=(sides, None, None),
        )  # fmt: skip
        (draft / model.CARD).write_text(yaml.safe_dump(asdict(card), sort_keys=False))
        (draft / model.PROBE).write_bytes(encode_image(given, ".png"))
        (draft / model.EXPECTED).write_bytes(encode_image(expected, ".png"))
        exported = model.load_model(draft)
        expected = Frame(expected.to_bgr(), bgr=True)
        probe.check(onnx_cpu(exported), exported, exported.probe, expected)
        try:
            probe.check(TorchCuda(exported, PROBE_SHAPE, device="cpu"), exported, exported.probe, expected)
        except BackendError as error:  # The model is sound, and each back end is checked again before it serves.
            logger.warning("the torch back end will not serve this model: %s", error)


def save_onnx(module: nn.Module, inputs: tuple[Tensor, ...], path: Path, **options: Any) -> None:
    for library in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(library).setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(module, inputs, opset_version=OPSET, dynamo=True, verbose=False, **options)
    assert program is not None
    proto = program.model_proto
    # The exporter records stack traces, with the paths of the machine that trained the model.
    graph = proto.graph
    parts: tuple[Any, ...] = (
        proto,
        graph,
        *graph.node,
        *graph.input,
        *graph.output,
        *graph.value_info,
        *graph.initializer,
    )
    for part in parts:
        part.ClearField("metadata_props")
    proto.ir_version = 8  # What opset 18 needs; older runtimes refuse newer numbers.
    path.write_bytes(cast_before_shape(proto.SerializeToString()))
    onnx.checker.check_model(path, full_check=True)

"""A model of format 1 is served as it was. This one is what release 0.2.0 packaged, byte for byte."""

import numpy as np
import pytest

from offline_training.networks.build import FIELDS_MODEL
from weather_i2i_ros import Translator
from weather_i2i_ros.inference import probe
from weather_i2i_ros.inference.model import load_model
from weather_i2i_ros.inference.torch_cuda import TorchCuda

from support.pictures import difference
from support.rtx import build_with_rtx

MODEL = load_model(FIELDS_MODEL)


def test_it_is_the_released_model():
    assert (MODEL.card.format_version, MODEL.card.kind, MODEL.digest[:16]) == (1, "fields", "1cc74d965a58a438")


def test_it_gives_the_picture_that_its_release_recorded():
    assert (
        difference(Translator(FIELDS_MODEL, backend="cpu")(MODEL.probe.to_rgb()), MODEL.expected.to_rgb()).mean() < 0.5
    )
    result = probe.run_still(TorchCuda(MODEL, MODEL.probe.shape, device="cpu"), MODEL, MODEL.probe)
    assert difference(result.frame.pixels, MODEL.expected.pixels).max() <= 1


def test_its_stream_fades_in(drive):
    stream = Translator(FIELDS_MODEL, backend="cpu").stream()
    frames = [drive.frame(1), *[drive.frame(1, dusk=1)] * 45]
    amounts = [stream.process(frame, number / 30).amount for number, frame in enumerate(frames)]
    assert (amounts[0], amounts[-1]) == (0, 1)
    assert np.diff(amounts).max() == pytest.approx(0.043, abs=0.002)


def test_tensorrt_builds_it():
    assert len(build_with_rtx(MODEL.frame_path, (1, 720, 1280, 3))) > 100_000

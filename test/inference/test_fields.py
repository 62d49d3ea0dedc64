import cv2
import numpy as np
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from weather_i2i_ros.inference import fields, fields_torch

from support.pictures import difference

sides = st.integers(1, 200)


def planes(array):
    return torch.from_numpy(array).double().permute(2, 0, 1)[None]


@given(sides, sides, st.integers(1, 40), st.integers(1, 40), st.sampled_from([0.8, 1.0]), st.integers(0, 99))
@example(1080, 1920, 40, 64, 0.8, 0)
def test_the_two_field_passes_agree(height, width, tall, wide, reach, seed):
    rng = np.random.default_rng(seed)
    pixels = rng.integers(256, size=(height, width, 3), dtype=np.uint8)
    gain, bias = rng.uniform(0, 4, (3, tall, wide)), rng.uniform(-2, 1, (3, tall, wide))
    in_torch = fields_torch.apply_fields(planes(pixels) / 255, *torch.tensor(np.stack([gain, bias]))[:, None], reach)
    ours = fields.apply_fields(pixels, gain, bias, reach)
    assert np.abs(ours - 255 * in_torch[0].permute(1, 2, 0).numpy()).max() <= 0.6


def uniform(pixels, gain, pivot):
    one = np.ones((3, 1, 1))
    return fields.apply_fields(np.array([pixels], np.uint8), gain * one, (1 - gain) * pivot * one, 0.8)


@given(st.floats(1, 8), st.floats(0, 0.9), st.integers(70, 255))
def test_lamps_keep_their_hue_and_colour_under_any_gain(gain, pivot, level):
    lamps = np.array([[1, 0.15, 0.1], [1, 0.35, 0.2], [1, 0.65, 0.1], [0.1, 1, 0.6]]) * level
    before, after = (cv2.cvtColor(uniform(lamps, g, pivot), cv2.COLOR_RGB2HSV)[0].astype(int) for g in (1, gain))
    assert np.abs(after[:, 0] - before[:, 0]).max() <= 2
    assert (after[:, 1] >= before[:, 1] - 3).all()


@given(st.floats(0.5, 16), st.floats(-1, 2))
def test_no_grey_edge_is_painted_out(gain, pivot):
    ramp = uniform(np.arange(256).repeat(3).reshape(-1, 3), gain, pivot)[0, :, 0].astype(int)
    assert (ramp[20:] - ramp[:-20]).min() >= 3


@given(sides, sides, st.integers(0, 99))
def test_the_two_reductions_agree(height, width, seed):
    pixels = np.random.default_rng(seed).integers(256, size=(height, width, 3), dtype=np.uint8)
    in_torch = fields_torch.reduce(planes(pixels), (16, 24))[0].permute(1, 2, 0).numpy()
    assert np.abs(fields.reduce(pixels, (16, 24)) - in_torch).max() <= 1.3


def test_identity_fields_change_nothing(fog):
    one = np.ones((3, 5, 7))
    assert difference(fields.apply_fields(fog, one, 0 * one, 0.8), fog).max() == 0

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from weather_i2i_ros.inference import fields, fields_torch

from support.pictures import difference

sides = st.integers(1, 200)


def planes(array):
    return torch.from_numpy(array).float().permute(2, 0, 1)[None]


@given(sides, sides, st.integers(1, 12), st.integers(1, 12), st.integers(0, 99))
def test_the_two_field_passes_agree(height, width, tall, wide, seed):
    rng = np.random.default_rng(seed)
    pixels = rng.integers(256, size=(height, width, 3), dtype=np.uint8)
    gain, bias = rng.uniform(0, 8, (tall, wide, 3)), rng.uniform(-4, 1, (tall, wide, 3))
    twin = fields_torch.apply_fields(planes(pixels), planes(gain), 255 * planes(bias)).clamp(0, 255)
    assert np.abs(fields.FieldPass()(pixels, gain, bias) - twin[0].permute(1, 2, 0).numpy()).max() <= 1.7


@given(sides, sides, st.integers(0, 99))
def test_the_two_reductions_agree(height, width, seed):
    pixels = np.random.default_rng(seed).integers(256, size=(height, width, 3), dtype=np.uint8)
    twin = fields_torch.reduce(planes(pixels), (16, 24))[0].permute(1, 2, 0).numpy()
    assert np.abs(fields.reduce(pixels, (16, 24)) - twin).max() <= 1.3


def test_identity_fields_change_nothing_and_results_are_not_reused(fog, day):
    apply, one = fields.FieldPass(), np.ones((5, 7, 3))
    first = apply(fog, one, 0 * one)
    apply(day, one, 0 * one)
    assert difference(first, fog).max() == 0

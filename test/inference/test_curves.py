"""The frame pass of tone curves: its two copies agree, and its limits hold whatever the network asks for."""

import numpy as np
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from weather_i2i_ros.inference import curves_torch
from weather_i2i_ros.inference.curves import LUMA, apply_curves

sides, seeds = st.integers(1, 200), st.integers(0, 99)
# Pivot, lift, slope, contrast, fall-off, saturation and sky, beyond what a generator can give.
LOWEST, HIGHEST = np.array([[-0.2, -1, -0.5, 0, 5, -0.5, 0], [1.2, 1, 3, 8, 3000, 3, 1]])[..., None, None]


def drawn(seed, height=40, width=60, tall=3, wide=4):
    rng = np.random.default_rng(seed)
    return rng.integers(256, size=(height, width, 3), dtype=np.uint8), rng.uniform(LOWEST, HIGHEST, (7, tall, wide))


def constant(lift=0.0, contrast=0.0, pivot=0.5, sky=0.0):
    return np.array([pivot, lift, 0, contrast, 100, 0, sky])[:, None, None]


def greys(*levels):
    return np.array([levels], np.uint8)[..., None].repeat(3, 2)


@given(sides, sides, st.integers(1, 40), st.integers(1, 40), st.sampled_from([0.8, 1.0]), seeds)
@example(1080, 1920, 32, 48, 0.8, 0)
def test_the_two_passes_agree(height, width, tall, wide, reach, seed):
    pixels, curves = drawn(seed, height, width, tall, wide)
    images = torch.from_numpy(pixels).double().permute(2, 0, 1)[None] / 255
    expected = curves_torch.apply_curves(images, torch.from_numpy(curves)[None], reach)[0].permute(1, 2, 0).numpy()
    assert np.abs(apply_curves(pixels, False, curves, reach) - 255 * expected).max() <= 0.6


@given(seeds)
def test_channel_order_does_not_matter(seed):
    pixels, curves = drawn(seed)
    as_bgr = apply_curves(pixels[..., ::-1], True, curves, 0.8)[..., ::-1]
    assert np.abs(as_bgr.astype(int) - apply_curves(pixels, False, curves, 0.8)).max() <= 1


@given(seeds)
def test_no_pixel_changes_its_hue_and_grey_stays_grey(seed):
    pixels, curves = drawn(seed)
    pixels[0] = pixels[0, :, :1]
    result = apply_curves(pixels, False, curves, 0.8)
    before, after = (image - (image @ np.array(LUMA))[..., None] for image in (pixels, result))
    scale = (before * after).sum(2, keepdims=True) / (before * before + 1e-9).sum(2, keepdims=True)
    assert np.abs(after - scale * before).max() < 1.1  # Rounding.
    assert np.ptp(result[0], axis=1).max() == 0


@given(seeds)
def test_nothing_is_painted_out(seed):
    pixels, curves = drawn(seed)
    result, pixels = apply_curves(pixels, False, curves, 0.8).astype(int), pixels.astype(int)
    assert (result.min(2) >= 0.2 * pixels.min(2) - 1).all()
    assert (255 - result.max(2) >= 0.2 * (255 - pixels.max(2)) - 1).all()


def test_under_any_lift_black_stays_black_and_a_lit_sign_keeps_60_per_cent_of_its_contrast():
    black, letters, face = apply_curves(greys(0, 150, 240), False, constant(lift=5), 0.8)[0, :, 0].astype(int)
    assert black == 0
    assert face - letters >= 0.6 * (240 - 150)


def test_the_sky_alone_may_go_as_far_up_as_down():
    lifted = [apply_curves(greys(105), False, constant(lift=5, sky=sky), 0.8)[0, 0, 0] for sky in (0, 1)]
    assert lifted == [105 + 0.36 * 150, 105 + 0.8 * 150]


def test_faint_differences_gain_most():
    result = apply_curves(greys(126, 130, 190, 194), False, constant(contrast=3), 1.0)[0, :, 0].astype(int)
    faint, _, far = np.diff(result)
    assert faint >= 15
    assert far <= 5


def test_strength_scales_the_move():
    pixels, curves = drawn(0)
    whole, half = (apply_curves(pixels, False, curves, 0.8, strength).astype(int) - pixels for strength in (1, 0.5))
    assert np.abs(half - whole / 2).max() <= 1

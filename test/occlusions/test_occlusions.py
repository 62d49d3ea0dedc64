import dataclasses
import pickle

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import gaussian_filter

from weather_i2i_ros import Occlusion, WeatherError
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.occlusions import KINDS
from weather_i2i_ros.occlusions.blur import blurred, defocus
from weather_i2i_ros.occlusions.cover import View
from weather_i2i_ros.occlusions.dirt import Dirt

from support.pictures import difference, lamp_at_night

every_kind = pytest.mark.parametrize("kind", KINDS)
NOW = 1_700_000_000.0


@every_kind
def test_severity_runs_from_the_identity_upwards(kind, day):
    results = [Occlusion(kind, severity).with_mask(day, NOW) for severity in range(6)]
    assert np.array_equal(results[0][0], day)
    assert not np.shares_memory(results[0][0], day)
    assert (np.diff([mask.mean() for _, mask in results]) > 0).all()
    assert results[5][1].max() == 255


@every_kind
@given(st.integers(1, 300), st.integers(1, 900), st.floats(0, 5), st.floats(-1e3, 2e9))
def test_any_size_keeps_the_input_and_all_that_is_outside_the_mask(kind, drive, height, width, severity, stamp):
    rgb = cv2.resize(drive.frame(1).pixels, (width, height))
    rgb.flags.writeable = False
    result, mask = Occlusion(kind, severity).with_mask(rgb, stamp)
    assert (result.shape, mask.shape) == (rgb.shape, rgb.shape[:2])
    assert np.array_equal(result[mask == 0], rgb[mask == 0])
    if kind in ("dirt", "composite"):
        assert (difference(result, rgb).max(axis=2) <= np.where(mask == 255, 255, mask // 2 + 1)).all()


@every_kind
def test_a_frame_depends_only_on_image_seed_camera_and_stamp(kind, day, fog):
    busy = Occlusion(kind)
    for number in range(10):
        busy(fog[: 100 + number], NOW + number, camera="a")
    expected = Occlusion(kind)(day, NOW + 3, camera="a")
    assert np.array_equal(pickle.loads(pickle.dumps(busy))(day, NOW + 3, camera="a"), expected)
    assert np.array_equal(busy.process(Frame(day[..., ::-1].copy(), True), NOW + 3, "a").frame.to_rgb(), expected)
    for other in (busy(day, NOW + 3, camera="b"), Occlusion(kind, seed=1)(day, NOW + 3, camera="a")):
        assert np.array_equal(other, expected) == (kind == "fog")


@every_kind
def test_parameters_carry_between_resolutions(kind, day):
    small, large = (Occlusion(kind).with_mask(cv2.resize(day, size), NOW)[1] for size in ((1024, 576), (1920, 1080)))
    assert np.mean(large) == pytest.approx(np.mean(small), rel=0.1)


@every_kind
@pytest.mark.parametrize("at_night", [False, True])
def test_the_8_bit_and_differentiable_paths_agree(kind, day, at_night):
    rgb = lamp_at_night(day) if at_night else day
    images = torch.from_numpy(rgb).permute(2, 0, 1)[None] / 255
    differentiable = Occlusion(kind).differentiable(images, draw=7)[0][0].permute(1, 2, 0).numpy()
    assert np.abs(255 * differentiable - Occlusion(kind)(rgb, camera="7/0")).max() < 2.5


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("raindrops", {"sigma": 9.0, "alpha": 0.7}),
        ("raindrops", {"sigma": 1.9}),
        ("dirt", {"sigma": 9.0, "alpha": 0.7}),
        ("fog", {"beta": 0.02}),
        ("composite", {"alpha": 0.5}),
        ("snow", {"beta": 0.02}),
    ],
)
def test_gradients(kind, values):
    images = torch.rand(1, 3, 27, 48, dtype=torch.float64, generator=torch.Generator().manual_seed(0)) * 0.4
    images[..., 12:14, 20:22] += 0.55  # A lamp.

    def render(exposure, *tensors):
        return Occlusion(kind).differentiable(images * exposure, **dict(zip(values, tensors, strict=True)))[0][
            ..., ::3, ::4
        ]

    inputs = [torch.tensor(value, dtype=torch.float64, requires_grad=True) for value in (1.0, *values.values())]
    assert torch.autograd.gradcheck(render, inputs, fast_mode=True)
    assert all(gradient != 0 for gradient in torch.autograd.grad(render(*inputs).sum(), inputs))


def test_defocus_is_a_true_gaussian_with_and_without_gradients():
    planes = torch.rand(2, 90, 256, generator=torch.Generator().manual_seed(0))
    ours = defocus(planes, torch.tensor(6.0))
    assert np.abs(ours[0].numpy() - gaussian_filter(planes[0], 3.0, truncate=7))[25:-25, 25:-25].max() < 1e-3
    assert torch.allclose(defocus(planes, 6.0), ours, atol=1e-4)
    assert torch.allclose(blurred(planes, ((6.0, 2.0), (20.0, 1.0))), 2 * ours + defocus(planes, 20.0), atol=3e-3)


def test_drops_behave_like_video(day):
    rain = Occlusion("raindrops")
    masks = np.array([rain.with_mask(day, number / 30)[1] for number in range(450)], float)
    coverage, steps = masks.mean((1, 2)), np.abs(np.diff(masks, axis=0))
    assert 0.7 < coverage.min() / coverage.mean() < coverage.max() / coverage.mean() < 1.3  # Steady from the start.
    assert steps.max() < 128
    assert steps.mean() < 0.03 * coverage.mean()
    assert np.corrcoef(masks[0].ravel(), masks[15].ravel())[0, 1] > 0.7
    assert np.corrcoef(masks[0].ravel(), masks[-1].ravel())[0, 1] < 0.2


def test_large_drops_slide_down():
    rain = Occlusion("raindrops", frequencies=[0, 0, 0, 20]).occluder
    before, after = (rain._drops(View((180, 320), 5, seconds))[0] for seconds in (3.0, 3.01))
    assert (after.y >= before.y).all()
    assert 0 < (after.y > before.y).mean() < 0.8


@pytest.mark.parametrize(("variant", "refracts"), [("full", True), ("refract", True), ("gaussian", False)])
def test_drops_show_the_scene_upside_down(variant, refracts):
    rgb = np.zeros((288, 512, 3), np.uint8)
    rgb[:144, :, 2] = rgb[144:, :, 0] = 200  # Blue above red.
    rain = Occlusion("raindrops", frequencies=[0, 0, 0, 20], sigma=0, variant=variant)
    result, mask = rain.with_mask(rgb, 0)
    lower = result[170:][mask[170:] > 200].astype(int)
    assert ((lower[:, 2] > lower[:, 0] + 50).mean() > 0.1) == refracts


def test_dirt_stays_is_brighter_at_its_rim_and_has_alpha_as_peak_opacity(day):
    dirt = Occlusion("dirt", alpha=1)
    assert np.array_equal(dirt(day, 0), dirt(day, 500))
    grey = torch.full((1, 3, 180, 320), 0.5)
    result, opacity = dirt.differentiable(grey, alpha=0.8)
    layer = ((result - (1 - opacity) * grey) / opacity).mean(1, keepdim=True)
    assert opacity.max() == pytest.approx(0.8, abs=1e-3)
    assert layer[(opacity > 0.1) & (opacity < 0.4)].mean() > 1.2 * layer[opacity > 0.78].mean()


@pytest.mark.parametrize("millimetres", [False, True])
def test_fog_follows_koschmieder_and_fills_invalid_depth(day, millimetres):
    metres = np.random.default_rng(0).uniform(1, 60, day.shape[:2]).astype(np.float32)
    through = np.exp(-0.03 * metres)[..., None]
    expected = np.sqrt(through * day.astype(float) ** 2 + (1 - through) * (0.8 * 255) ** 2)
    depth = np.rint(1000 * metres).astype(np.uint16) if millimetres else metres
    depth[:20] = 0 if millimetres else np.nan
    fog = Occlusion("fog", beta=0.03, airlight=0.8)
    result = fog(day, 0, depth=depth)
    assert np.abs(result - expected)[20:].max() < 1.2
    assert difference(result, fog(day, 0))[:20].max() <= 1
    assert difference(fog(day, 0, depth=np.full((2, 2), np.inf)), np.full_like(day, 204)).max() == 0


def test_the_flat_road_follows_the_calibration(day):
    fog = Occlusion("fog", visibility=100, roadside=1000, backdrop=1000)
    opacity = fog.process(Frame(day, False), 0, "", lens=(0.25, 2.0)).opacity
    metres = 2.0 * 1.5 / (134.5 / 180 - 0.25)
    assert opacity[134, 160] / 255 == pytest.approx(1 - 0.05 ** (metres / 100), abs=0.005)


def test_a_watermark_and_a_picture(day, tmp_path):
    assert 0.02 < (Occlusion("composite", text="TEST 7").with_mask(day)[1] > 127).mean() < 0.4
    rgba = np.zeros((20, 40, 4), np.uint8)
    rgba[:, :20] = 255, 0, 0, 255
    Image.fromarray(rgba).save(tmp_path / "logo.png")
    result, mask = Occlusion("composite", picture=tmp_path / "logo.png", scale=0.125, alpha=1).with_mask(day)
    assert (mask == 255).sum() == 400
    assert np.abs(result[mask == 255] - np.array([255, 0, 0])).max() <= 1


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("hail", {}, "unknown kind 'hail'"),
        ("dirt", {"severity": 6}, "severity must be"),
        ("dirt", {"sigm": 2}, "did you mean 'sigma'"),
        ("dirt", {"alpha": 1.5}, "alpha must be from 0 to 1"),
        ("dirt", {"seed": 0.5}, "whole number"),
        ("raindrops", {"sizes": [1, 2]}, "4 values"),
        ("raindrops", {"sizes": [40] * 4, "frequencies": [900] * 4}, "many times over"),
        ("fog", {"beta": 0.1, "visibility": 30}, "not both"),
        ("rain", {"rate": -1}, "rate must be from 0 to 500"),
        ("snow", {"wind": 99}, "wind must be"),
        ("snow", {"beta": -1}, "beta must be"),
        ("glare", {"source": "moon"}, "unknown source"),
        ("glare", {"position": [0.5]}, "two values"),
        ("composite", {"picture": "/nowhere.png"}, "cannot read the picture"),
        ("composite", {"text": "über"}, "set font"),
    ],
)
def test_bad_parameters(kind, options, cause):
    with pytest.raises(WeatherError, match=cause):
        Occlusion(kind, **options)


@every_kind
def test_every_parameter_is_in_the_manual(kind, request):
    manual = (request.config.rootpath / "docs/occlusions.md").read_text()
    assert all(f"`{field.name}`" in manual for field in dataclasses.fields(Occlusion(kind).occluder))


def test_a_frame_is_rendered_on_one_pytorch_thread_and_leaves_the_callers_count(day):
    counts = []

    class Counting(Dirt):
        def lit(self, cover, scene, view):
            counts.append(torch.get_num_threads())
            return cover

    occlusion, before = Occlusion("dirt"), torch.get_num_threads()
    occlusion.occluder = Counting()
    torch.set_num_threads(2)
    try:
        occlusion(day)
        assert (counts, torch.get_num_threads()) == ([1], 2)
    finally:
        torch.set_num_threads(before)

"""Groups of cameras, masks, and settings for each camera."""

import random

import cv2
import numpy as np
import pytest

from weather_i2i_ros import Group, Translator, WeatherError
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.inference.frame_path import FramePath
from weather_i2i_ros.inference.host_pass import HostPass
from weather_i2i_ros.inference.probe import initial_state

from support.pictures import difference, save

DISPARITY = 24


def stereo(pixels):
    return Frame(pixels[:, :-DISPARITY].copy(), False), Frame(pixels[:, DISPARITY:].copy(), False)


def test_a_pair_agrees_at_every_stamp_in_any_order_where_lone_cameras_do_not(translator, drive):
    group, order, lone_gaps = Group(), random.Random(0), []
    streams = [translator.stream(group) for _ in range(2)]
    for number, level in enumerate([*np.linspace(0, 1, 30), *[1] * 10, *[0] * 20] * 2):  # A bag, played twice.
        frames = stereo(drive.frame(1, fog=level).pixels)
        results = {n: streams[n].process(frames[n], number % 60 / 10 + n / 1000) for n in order.sample([0, 1], 2)}
        assert results[0].amount == pytest.approx(results[1].amount, abs=1e-5)
        assert difference(results[0].frame.pixels[:, DISPARITY:], results[1].frame.pixels[:, :-DISPARITY]).mean() < 4
        assert results[0].amount == {0: 0, 39: 1, 59: 0}.get(number % 60, results[0].amount)
        lone_gaps.append(abs(translator.run(frames[0]).amount - translator.run(frames[1]).amount))
    assert max(lone_gaps) > 0


def test_the_leader_is_translated_as_if_alone_and_a_lagging_camera_gets_its_own_stamps_decision(translator, drive):
    frames = [drive.frame(n / 10, fog=float(n > 2)) for n in range(12)]
    group, alone = Group(), translator.stream()
    left, right = translator.stream(group), translator.stream(group)
    led = [left.process(frame, n / 10) for n, frame in enumerate(frames)]
    for n, (frame, result) in enumerate(zip(frames, led, strict=True)):
        assert np.array_equal(result.frame.pixels, alone.process(frame, n / 10).frame.pixels)
        assert right.process(frame, n / 10).amount == pytest.approx(result.amount, abs=1e-5)
    assert 0 < led[5].amount < 1


@pytest.mark.parametrize("fault", ["stops", "is covered", "has another clock"])
def test_the_other_camera_takes_over_when_the_leader(translator, drive, fault):
    group, day, fog = Group(), drive.frame(1), drive.frame(1, fog=1)
    left, right = translator.stream(group), translator.stream(group)
    amounts = []
    for number in range(35):
        if number < 3 or fault != "stops":
            covered = fault == "is covered" and number >= 3
            offset = 100 * (fault == "has another clock")
            left.process(Frame(np.zeros_like(day.pixels), False) if covered else day, number / 10 + offset)
        amounts.append(right.process(day if number < 3 else fog, number / 10).amount)
    assert (amounts[0], amounts[-1]) == (0, 1)
    assert 0 <= np.diff(amounts).min() <= np.diff(amounts).max() < 0.3


def test_each_camera_has_its_own_strength_on_one_loaded_model(translator, fog):
    half = translator.for_camera(strength=0.5)
    assert (half.selection, translator.strength) == (translator.selection, 1)
    assert np.array_equal(half(fog), Translator(strength=0.5)(fog))


@pytest.mark.parametrize("shape", ["bonnet", "circle"])
def test_what_a_mask_hides_decides_nothing_and_is_left_as_it_is(translator, fog, day, shape):
    scene = np.zeros(fog.shape[:2], np.uint8)
    cv2.circle(scene, (160, 90), 120, 1, -1) if shape == "circle" else scene[:130].fill(1)
    scene, masked = scene > 0, translator.for_camera(mask=scene)
    noise = np.random.default_rng(0).integers(0, 256, fog.shape, np.uint8)
    noisy, dark = (np.where(scene[..., None], fog, other) for other in (noise, noise * 0))
    assert np.array_equal(masked(noisy)[scene], masked(dark)[scene])
    assert np.array_equal(masked(noisy)[~scene], noise[~scene])
    assert difference(masked(noisy), fog)[scene].mean() > 0.6 * difference(translator(fog), fog)[scene].mean()
    assert np.array_equal(masked(clear := np.where(scene[..., None], day, fog)), clear)


@pytest.mark.parametrize(("name", "white", "scale"), [("a.png", 1, 1), ("a.jpg", 255, 1), ("a.png", 255, 2)])
def test_a_mask_as_tools_save_it(translator, fog, tmp_path, name, white, scale):
    scene = np.zeros((180 * scale, 320 * scale, 3), np.uint8)
    scene[: 130 * scale] = white
    expected = translator.for_camera(mask=scene[::scale, ::scale, 0] > 0)(fog)
    assert np.array_equal(translator.for_camera(mask=save(tmp_path / name, scene))(fog), expected)


def test_bad_masks(translator, fog, day, tmp_path):
    for mask, cause in [
        (tmp_path / "none.png", "none.png: cannot read"),
        (np.zeros((9, 16)), "all black"),
        (save(tmp_path / "photograph.png", day), "grey"),
        (np.ones((9, 16, 3)), "H×W"),
        (np.ones((12, 16)), "16×12, and does not fit a 320×180 frame"),
    ]:
        with pytest.raises(WeatherError, match=cause):
            translator.for_camera(mask=mask)(fog)


@pytest.mark.parametrize("amount", [-0.5, 0.5, 1.5, 3.0])
def test_any_amount_gives_the_same_picture_on_the_cpu_as_in_the_frame_path(translator, fog, amount):
    torch = pytest.importorskip("torch")
    model, outputs = translator.model, []
    packaged = translator.selection.prepare(fog.shape[:2]).backend._network

    def network(inputs):
        maps, _, state = packaged(inputs)
        outputs[:] = maps, np.full((1, 1), amount, np.float32), state
        return outputs

    ours = HostPass(model.card, network)(Frame(fog, False), initial_state(model), 0.0, 1.0).frame.pixels
    path = FramePath(lambda *_: map(torch.from_numpy, outputs), model.card)
    theirs = path(torch.from_numpy(fog[None]), torch.zeros(1), torch.tensor([1.0, 0, 0]))[0][0].numpy()
    assert difference(ours, theirs).max() <= 2


@pytest.mark.parametrize("model", ["clahe", "gamma", None])
def test_a_mask_restores_a_frame_with_padded_rows_under_any_model(drive, model):
    frame, scene = Frame(drive.frame(1, dusk=1).pixels[:, :240], True), np.indices((180, 240))[0] < 130
    result = Translator(model, mask=scene, backend="cpu").run(frame).frame.pixels
    assert np.array_equal(result[130:], frame.pixels[130:])
    assert difference(result, frame.pixels)[:130].mean() > 3

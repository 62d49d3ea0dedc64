from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from weather_i2i_ros import Translator, WeatherError
from weather_i2i_ros.images.frame import Frame

from support.pictures import contrast, difference, load


def test_fog_is_thinned_dusk_is_lifted_and_daylight_is_untouched(translator, drive, fog, day):
    dusk = drive.frame(1, dusk=1).pixels
    assert contrast(translator(fog)) > 1.4 * contrast(fog)
    assert difference(translator(dusk), day).mean() < 0.5 * difference(dusk, day).mean()
    assert np.array_equal(translator(day), day)
    assert not np.shares_memory(translator(day), day)


def test_real_fog_comes_out_clearer(translator, data):
    frames = [load(path) for path in sorted((data / "dawn/fog").glob("*.jpg"))[:73:3]]
    assert np.median([contrast(translator(frame)) / contrast(frame) for frame in frames]) > 1.3


def test_real_daylight_is_left_alone(translator, data):
    frames = [load(path) for path in sorted((data / "bdd/day_train").glob("*.jpg"))[::4]]
    assert np.mean([np.array_equal(translator(frame), frame) for frame in frames]) > 0.9


def test_real_night_is_lifted_with_its_blacks_kept(translator, data):
    pairs = [(raw := load(path), translator(raw)) for path in sorted((data / "bdd/night_train").glob("*.jpg"))[::12]]
    assert 1.15 < np.median([lifted.mean() / raw.mean() for raw, lifted in pairs]) < 1.6
    rises = [np.percentile(lifted, [1, 5]) - np.percentile(raw, [1, 5]) for raw, lifted in pairs]
    blacks, shadows = np.median(rises, axis=0)
    assert blacks <= 2
    assert shadows <= 5


@given(st.integers(1, 400), st.integers(1, 1300))
def test_any_size_comes_back_the_same_size_with_the_input_intact(translator, drive, height, width):
    frame = cv2.resize(drive.frame(1, fog=1).pixels, (width, height))
    frame.flags.writeable = False
    result = translator(frame)
    assert (result.shape, result.dtype) == (frame.shape, np.uint8)


def test_views_and_channel_order_do_not_matter(translator, fog):
    bgr = np.ascontiguousarray(fog[..., ::-1])
    assert np.array_equal(translator(bgr[..., ::-1]), translator(fog))
    assert np.array_equal(translator.stream().process(Frame(bgr, bgr=True), None).frame.to_rgb(), translator(fog))


def test_black_white_and_headlight_frames_stay_what_they_are(translator):
    black = np.zeros((90, 160, 3), np.uint8)
    headlight = cv2.circle(black.copy(), (80, 50), 9, (255, 255, 255), -1)
    assert translator(black).max() == 0
    assert translator(black + 255).min() == 255
    assert translator(headlight)[50, 80].min() > 230


def test_strength_blends(fog, translator):
    assert np.array_equal(Translator(strength=0)(fog), fog)
    assert difference(Translator(strength=0.5)(fog), translator(fog) // 2 + fog // 2).mean() < 1


@pytest.mark.parametrize("strength", [-0.1, 1.1, float("nan"), "1", None, True])
def test_bad_strength(strength):
    with pytest.raises(WeatherError, match="strength must be a number from 0 to 1"):
        Translator(strength=strength)


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (np.zeros((4, 4, 3)), "float64"),
        (np.zeros((4, 4), np.uint8), r"\(4, 4\)"),
        (np.zeros((0, 4, 3), np.uint8), "empty"),
        (None, "NoneType"),
    ],
)
def test_bad_frames(translator, frame, cause):
    with pytest.raises(ValueError, match=cause):
        translator(frame)


def test_calls_share_no_state_even_across_threads(translator, drive):
    frames = [drive.frame(n / 10, fog=n % 2, dusk=1 - n % 2).pixels for n in range(12)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(translator, frames))
    assert all(np.array_equal(a, translator(b)) for a, b in zip(together, frames, strict=True))


@pytest.mark.parametrize(("stamp", "smoothed"), [(10.03, True), (10.0, False), (2.0, False), (12.0, False)])
def test_a_stream_smooths_until_time_jumps(translator, drive, stamp, smoothed):
    stream, second = translator.stream(), drive.frame(1.1, fog=0.9).pixels
    stream(drive.frame(1, fog=1).pixels, 10.0)
    assert np.array_equal(stream(second, stamp), translator(second)) != smoothed


def amounts(translator, frames):
    stream = translator.stream()
    return np.array([stream.process(frame, number / 30).amount for number, frame in enumerate(frames)])


def test_a_tunnel_fades_in_and_out_and_a_bridge_hardly_shows(translator, drive):
    day, dark = drive.frame(1), drive.frame(1, dusk=1)
    tunnel = amounts(translator, [day] * 5 + [dark] * 45 + [day] * 45)
    assert (tunnel[4], tunnel[49], tunnel[-1]) == (0, 1, 0)
    assert np.abs(np.diff(tunnel)).max() < 0.05
    assert amounts(translator, [day] * 5 + [dark] * 2 + [day] * 10).max() < 0.1


def test_the_gate_has_hysteresis(translator, drive):
    frames = [drive.frame(1, fog=level) for level in np.linspace(0, 1, 200)]
    alone = [translator.stream().process(frame, None).amount for frame in frames]
    doubtful = frames[np.abs(np.array(alone) - 0.5).argmin()]
    assert amounts(translator, [frames[0]] + [doubtful] * 90)[-1] == 0
    assert amounts(translator, [frames[-1]] + [doubtful] * 90)[-1] == 1

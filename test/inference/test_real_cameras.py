"""The packaged model behind borders, dashboards and wipers, and in failing light."""

import cv2
import numpy as np
import pytest

from weather_i2i_ros.images.frame import Frame

from support.pictures import difference, load


def bordered(rgb):
    return np.pad(rgb[8:-8, 8:-8], ((8, 8), (8, 8), (0, 0))), np.s_[8:-8, 8:-8], np.s_[8:-8, 8:-8]


def letterboxed(rgb):
    bar = len(rgb) // 6
    return np.pad(rgb, ((bar, bar), (0, 0), (0, 0))), np.s_[bar:-bar], np.s_[:]


def over_a_dashboard(rgb):
    edge = int(0.92 * len(rgb))
    return np.vstack([rgb[:edge], np.full_like(rgb[edge:], 20)]), np.s_[:edge], np.s_[:edge]


@pytest.fixture(scope="module")
def real_fog(data):
    return [load(path) for path in sorted((data / "dawn/fog").glob("*.jpg"))[:73:4]]


def correction_kept(translator, frames, obstruct):
    kept = whole = 0
    for rgb in frames:
        obstructed, scene, same_scene = obstruct(rgb)
        kept += difference(translator(obstructed), obstructed)[scene].mean()
        whole += difference(translator(rgb), rgb)[same_scene].mean()
    return kept / whole


@pytest.mark.parametrize("obstruct", [bordered, letterboxed, over_a_dashboard])
def test_what_is_not_the_scene_does_not_decide(translator, drive, obstruct):
    frames = [drive.frame(1, fog=1).pixels, drive.frame(1, dusk=1).pixels]
    assert 0.8 < correction_kept(translator, frames, obstruct) < 1.25


@pytest.mark.parametrize("obstruct", [bordered, letterboxed, over_a_dashboard])
def test_nor_does_it_in_real_fog(translator, real_fog, obstruct):
    assert 0.8 < correction_kept(translator, real_fog, obstruct) < 1.25


def test_a_black_border_stays_black(translator, drive):
    assert translator(bordered(drive.frame(1, dusk=1).pixels)[0])[:8].max() == 0


@pytest.mark.parametrize("top", [100, 10], ids=["in the street", "against the sky"])
@pytest.mark.parametrize(("face", "letters"), [(235, 150), (130, 245)])
def test_a_lit_sign_at_dusk_keeps_its_contrast(translator, drive, top, face, letters):
    rgb = drive.frame(1, dusk=1).pixels.copy()
    rgb[top : top + 30, 40:110] = face
    rgb[top + 10 : top + 20, 50:100:4] = letters
    result = translator(rgb).astype(int)
    assert result.mean() > 1.3 * rgb.mean()
    line = result[top + 10 : top + 20]
    assert (line[:, 51:100:4].mean() - line[:, 50:100:4].mean()) / (face - letters) >= 0.6


def test_a_dim_sky_is_lifted_further_than_a_sign_may_be(translator, data):
    rgb = load(sorted((data / "camvid/dusk_test").iterdir())[10])
    before, after = (image[10:60, 180:260].mean() for image in (rgb, translator(rgb)))
    assert after - before > 0.45 * (255 - before)


@pytest.mark.parametrize("tint", [(0.8, 1, 0.92), (0.95, 0.85, 1)], ids=["teal", "purple"])
def test_a_colour_cast_in_fog_does_not_deepen_into_halos(translator, drive, tint):
    rgb = (drive.frame(1, fog=1).pixels * np.array(tint)).astype(np.uint8)
    before, after = (cv2.blur(np.ptp(image, axis=2), (25, 25)).astype(int) for image in (rgb, translator(rgb)))
    assert (after - before).max() <= 12


@pytest.mark.parametrize("seconds", [4, 40])
def test_the_picture_does_not_brighten_while_the_light_fails(translator, day, seconds):
    stream, stamps = translator.stream(), np.arange(0, seconds, 0.1)
    levels = [stream(cv2.convertScaleAbs(day, alpha=1 - 0.9 * stamp / seconds), stamp).mean() for stamp in stamps]
    assert (levels - np.minimum.accumulate(levels)).max() <= 5


@pytest.mark.parametrize("weather", ["fog", "dusk"])
def test_a_wiper_leaves_the_rest_of_the_frame_steady(translator, drive, weather):
    rgb, stream = drive.frame(1, **{weather: 1}).pixels, translator.stream()
    before = stream(rgb, 0.0)
    for number, end in enumerate(range(-100, 440, 60), 1):
        blade = cv2.line(np.zeros(rgb.shape[:2], np.uint8), (160, 200), (end, -20), 1, 30) > 0
        result = stream(np.where(blade[..., None], np.uint8(12), rgb), number / 30)
        assert difference(result, before)[~blade].mean() <= 4


def test_the_amount_is_the_share_of_the_correction_that_was_applied(translator, drive):
    stream, dusk = translator.stream(), drive.frame(1, dusk=1)
    stream.process(drive.frame(1), 0.0)
    results = [stream.process(dusk, number / 30) for number in range(1, 40)]
    whole = difference(results[-1].frame.pixels, dusk.pixels).mean()
    assert results[-1].amount == 1
    for result in results[3::5]:
        assert difference(result.frame.pixels, dusk.pixels).mean() / whole == pytest.approx(result.amount, abs=0.1)


@pytest.mark.parametrize("level", [120, 160, 200])
def test_a_plain_wall_in_daylight_keeps_its_level(translator, level):
    grain = np.random.default_rng(level).normal(0, 3, (180, 320, 1)) + np.linspace(-6, 6, 180)[:, None, None]
    wall = Frame((level * np.array([1.04, 1, 0.93]) + grain).astype(np.uint8), bgr=False)
    assert abs(translator(wall.pixels).mean() - wall.pixels.mean()) <= 4

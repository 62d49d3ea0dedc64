import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from weather_i2i_ros import Monitor, Occlusion, Translator, WeatherError
from weather_i2i_ros.cli.main import main
from weather_i2i_ros.conditions.unsharpen import unsharpen
from weather_i2i_ros.evaluation.options import Options
from weather_i2i_ros.evaluation.run import evaluate
from weather_i2i_ros.images import messages
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.processing.pipeline import Pipeline
from weather_i2i_ros.processing.setup import Setup
from weather_i2i_ros.recordings.paths import open_recording
from weather_i2i_ros.recordings.topics import SUNNY_IMAGE, SUNNY_STATUS, CameraTopics

from support.pictures import difference, load, save


@pytest.fixture
def wet(fog):
    return Occlusion("raindrops", 4, scale=2, density=0.7)(fog)


def detail(rgb):
    grey = rgb.mean(2).astype(np.float32)
    return np.abs(cv2.GaussianBlur(grey, (0, 0), 1) - cv2.GaussianBlur(grey, (0, 0), 6)).mean()


def served(rgb, translator, **options):
    watch = Monitor(**options).stream()
    watch(rgb)
    return watch.unsharpened(rgb, translator(rgb))


@given(st.integers(1, 90), st.integers(1, 200), st.booleans(), st.integers(0, 99))
def test_no_share_changes_nothing_and_a_whole_one_keeps_hue_and_black(height, width, bgr, seed):
    raw, sharp = np.random.default_rng(seed).integers(256, size=(2, height, width, 3), dtype=np.uint8)
    raw[0, 0], result = 0, Frame(sharp.copy(), bgr)
    unsharpen(Frame(raw, bgr), result, np.zeros((3, 4)))
    assert np.array_equal(result.pixels, sharp)
    unsharpen(Frame(raw, bgr), result, np.ones((3, 4)))
    assert np.ptp(result.pixels.astype(int) - raw, axis=2).max() <= 1
    assert not result.pixels[0, 0].any()


def test_real_water_keeps_most_of_its_own_contrast_and_the_frame_its_new_level(translator, data):
    rgb = load(sorted((data / "radiate").glob("*.jpg"))[10])
    sharp, spared = translator(rgb), served(rgb, translator)
    assert detail(spared) - detail(rgb) < 0.4 * (detail(sharp) - detail(rgb))
    assert spared.mean() == pytest.approx(sharp.mean(), abs=2)


def test_a_clean_lens_and_what_a_mask_hides_are_left_alone(translator, fog, wet):
    assert np.array_equal(served(fog, translator), translator(fog))
    mask = np.repeat(np.arange(180)[:, None] < 140, 320, 1)
    masked = translator.for_camera(mask=mask)
    result = served(wet, masked, mask=mask)
    assert np.array_equal(result[~mask], wet[~mask])
    assert detail(result) < detail(masked(wet))


def test_it_fades_in_when_drops_land_and_out_when_they_go(translator, fog, wet):
    watch, sharp, taken_back = Monitor().stream(), translator(wet), []
    for number in range(200):
        watch(np.roll(wet if 5 <= number < 70 else fog, 9 * number, axis=1), number / 10)
        taken_back.append(difference(watch.unsharpened(wet, sharp), sharp).mean())
    assert taken_back[0] == taken_back[-1] == 0
    assert 0 < np.abs(np.diff(taken_back)).max() < 0.35 * max(taken_back)


def test_a_translation_of_another_size_is_refused(fog):
    with pytest.raises(WeatherError, match="its translation"):
        Monitor().stream().unsharpened(fog, fog[1:])


@pytest.mark.parametrize("wanted", [{SUNNY_IMAGE}, {SUNNY_IMAGE, SUNNY_STATUS}])
def test_the_nodes_picture_is_spared_whoever_listens_but_not_a_baselines(translator, wet, wanted):
    def published(setup):
        sent, message = {}, messages.image(messages.header(1), Frame(wet, False))
        Pipeline(CameraTopics("/cam/image_raw")).process(message, setup, wanted, sent.__setitem__)
        return sent[SUNNY_IMAGE].data.reshape(wet.shape)

    assert np.array_equal(published(Setup(translator)), served(wet, translator))
    assert np.array_equal(published(Setup(translator, monitor=None)), translator(wet))
    assert np.array_equal(published(Setup(Translator("clahe"))), Translator("clahe")(wet))


def test_translate_writes_and_evaluate_judges_that_same_picture(tmp_path, translator, wet):
    save(tmp_path / "in/wet.png", wet)
    expected, seen = served(wet, translator), []
    assert detail(expected) < 0.9 * detail(translator(wet))
    assert main(["translate", str(tmp_path / "in"), str(tmp_path / "out")]) == 0
    assert np.array_equal(load(tmp_path / "out/wet.png"), expected)

    def detector(rgb):
        seen.append(np.array_equal(rgb, expected))
        return np.zeros((0, 4)), [], []

    evaluate(open_recording(tmp_path / "in"), translator, Options(detector=detector))
    assert any(seen)

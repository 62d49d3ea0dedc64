import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from weather_i2i_ros import Monitor, Occlusion, WeatherError
from weather_i2i_ros.conditions import CONDITIONS, LENS_STATES
from weather_i2i_ros.conditions.soiling import Soiling
from weather_i2i_ros.images.frame import Frame

from support.pictures import lamp_at_night, load, noisy


@pytest.fixture(scope="module")
def monitor():
    return Monitor()


@pytest.fixture(scope="module")
def moving(drive):
    return [drive.frame(number / 10).pixels for number in range(12)]


def watch(monitor, frames, rate=10, **options):
    stream = monitor.stream(**options)
    return [stream(rgb, number / rate) for number, rgb in enumerate(frames)]


def test_a_still_is_named_in_either_channel_order(monitor, drive, day, fog):
    stills = {"clear": day, "fog": fog, "night": lamp_at_night(day // 2)}
    for name, rgb in stills.items():
        assert monitor(rgb)[:3] == (name, "clean", False)
        assert monitor.stream().process(Frame(rgb[..., ::-1].copy(), bgr=True), None) == monitor(rgb)


@pytest.mark.parametrize("kind", ["raindrops", "dirt"])
def test_soiling_is_found_and_hides_more_as_it_grows(monitor, day, kind):
    light, heavy = (monitor(Occlusion(kind, severity)(day)) for severity in (3, 5))
    assert (light.lens, heavy.lens) == ("soiled", "soiled")
    assert light.hidden < heavy.hidden
    assert Monitor(soiled_share=0.99)(Occlusion(kind, 3)(day)).lens == "clean"


@pytest.mark.parametrize(
    ("level", "noise", "why"), [(0, 0, "black"), (12, 5, "black"), (255, 0, "burnt out"), (90, 3, "covered")]
)
def test_a_picture_of_nothing_is_blocked_at_once_and_keeps_its_weather(monitor, fog, level, noise, why):
    shading = np.linspace(1, 0.6 if why == "covered" else 1, 320)[:, None]
    blank = [noisy((np.full_like(fog, level) * shading).astype(np.uint8), noise, seed) for seed in range(10)]
    readings = watch(monitor, [fog, *blank, fog])
    assert set(readings[1:-1]) == {("fog", "blocked", False, 1.0, why)}
    assert readings[-1].lens == "clean"


@pytest.mark.parametrize("scale", [2, 2.5, 3])
def test_a_lens_that_is_covered_in_mud_is_blocked(monitor, day, scale):
    readings = [monitor(Occlusion("dirt", 5, seed, density=10, scale=scale)(day)) for seed in range(3)]
    assert {reading.lens for reading in readings} == {"blocked"}, readings


def test_a_border_a_bonnet_the_sky_and_a_dark_night_raise_no_alarm(monitor, day):
    bonnet = cv2.ellipse(day.copy(), (160, 190), (220, 45), 0, 0, 360, (40, 40, 45), -1)
    sky = np.linspace([90, 150, 230], [170, 200, 240], 180)[:, None].repeat(320, 1).astype(np.uint8)
    dark = cv2.circle(np.full_like(day, 2), (150, 80), 2, (255, 220, 160), -1)
    for rgb in (np.pad(day, ((30, 30), (10, 10), (0, 0))), bonnet, sky, dark):
        assert monitor(noisy(rgb, 1)).lens == "clean"


def test_what_the_mask_hides_is_ignored(monitor, day):
    mask = np.ones(day.shape[:2], np.uint8)
    mask[:, 200:] = 0
    muddy = np.where(mask[..., None], day, Occlusion("dirt", 5)(day))
    assert (monitor(muddy).lens, Monitor(mask=mask)(muddy).lens) == ("soiled", "clean")
    assert Monitor(mask=mask)(day * (1 - mask[..., None])).blank == "black"
    with_clock = [np.where(mask[..., None], day, noisy(day, 9, seed)) for seed in range(8)]
    assert watch(Monitor(mask=mask), with_clock)[-1].frozen


@pytest.mark.parametrize("buffers", [1, 3])
def test_a_stuck_driver_is_frozen_after_half_a_second_until_it_runs_again(monitor, moving, buffers):
    live = [noisy(rgb, 2, seed) for seed, rgb in enumerate(moving)]
    frames = live + (live[-buffers:] * 9)[:9] + live[:1]
    assert [reading.frozen for reading in watch(monitor, frames)] == [False] * 16 + [True] * 5 + [False]
    assert not any(reading.frozen for reading in watch(Monitor(frozen_after=0), frames))


def test_a_frozen_camera_may_repeat_its_stamp_or_be_slow(monitor, day):
    stream = monitor.stream()
    assert [stream(day, 7.0).frozen for _ in range(20)][-1]
    assert watch(monitor, [day] * 3, rate=0.5)[-1].frozen


def test_a_red_light_and_doubled_frames_are_not_frozen(monitor, moving):
    standing = moving + [noisy(moving[-1], 1, seed) for seed in range(30)]
    doubled = [rgb for rgb in standing for _ in range(2)]
    for frames in (standing, doubled):
        assert {reading[:3] for reading in watch(monitor, frames)} == {("clear", "clean", False)}


@pytest.mark.parametrize("video", [True, False])
def test_a_still_scene_that_repeats_between_key_frames_is_frozen_only_if_they_stop(monitor, day, video):
    key_frames = [noisy(day, 2, seed) for seed in range(4)]
    readings = watch(monitor, [rgb for rgb in key_frames for _ in range(10)] + key_frames[-1:] * 60, 2, video=video)
    first = 0 if video else 10  # Nothing tells a decoder's first repeats from a stuck driver's, unless it is known.
    assert [reading.frozen for reading in readings[first:]] == [False] * (90 - first) + [True] * 10


def test_soiling_must_stay_put_while_the_scene_moves():
    rng, views = np.random.default_rng(0), 0.5 * np.eye(10)

    def hidden_after(maps, moves):
        soiling, picture = Soiling(), rng.integers(256, size=100, dtype=np.uint8)
        for cells in maps:
            soiling.update(cells, rng.permutation(picture) if moves else picture, soiled_share=0.02)
        return soiling.hidden

    clean = [np.zeros(10)] * 3
    assert hidden_after(views, moves=True) == 0
    assert hidden_after(clean + [views[0]] * 2, moves=True) == 0.05
    assert hidden_after(clean + [views[0]] * 9, moves=False) == 0, "a soft patch of a scene that stands"
    assert hidden_after(clean + [np.full(10, 0.25)] * 2, moves=False) == 0.25, "a splash"
    assert hidden_after([views[0]] * 3 + clean, moves=False) == 0, "a wipe"


def test_drops_that_land_during_a_drive_are_found_within_the_time_between_looks(monitor, moving):
    drops = Occlusion("raindrops", 3)
    wet = [drops(rgb, 0.0) for rgb in moving]
    states = [reading.lens for reading in watch(monitor, moving * 3 + wet * 3)]
    assert set(states[:36]) == {"clean"} and set(states[36 + 34 :]) == {"soiled"}


@pytest.mark.parametrize(("rate", "looks"), [(2, 50), (10, 4), (30, 4)])
def test_no_flicker_raises_the_number_of_looks(day, fog, rate, looks):
    monitor, seen = Monitor(), []
    network = monitor.network
    monitor.network = lambda planes: seen.append(0) or network(planes)
    monitor.network.shape = network.shape
    watch(monitor, [day, fog // 3] * 25, rate)
    assert len(seen) == looks


@given(st.integers(1, 40), st.integers(1, 40), st.lists(st.floats(-5, 5) | st.none(), min_size=1, max_size=2))
def test_any_size_and_any_stamps_get_an_answer(monitor, height, width, stamps):
    rng, stream = np.random.default_rng(height), monitor.stream()
    for stamp in stamps:
        reading = stream.process(Frame(rng.integers(256, size=(height, width, 3), dtype=np.uint8), False), stamp)
        assert reading.condition in CONDITIONS and reading.lens in LENS_STATES and 0 <= reading.hidden <= 1


def test_bad_input_is_named(monitor, tmp_path, day):
    with pytest.raises(WeatherError, match="soiled_share must be a number from 0 to 1"):
        Monitor(soiled_share=5)
    with pytest.raises(WeatherError, match=r"has no conditions\.onnx"):
        Monitor(tmp_path)
    (tmp_path / "conditions.onnx").write_text("no")
    with pytest.raises(WeatherError, match="cannot load"):
        Monitor(tmp_path)
    with pytest.raises(WeatherError, match="uint8"):
        monitor(day / 255)


@pytest.mark.parametrize(
    ("folder", "condition", "soiled"),
    [
        ("camvid/day_train", "clear", False),
        ("dawn/fog", "fog", False),
        ("camvid/dusk_test", "dusk", False),
        ("bdd/night_train", "night", False),
        ("pairs/raindrops/drops", "clear", True),
    ],
)
def test_real_frames(monitor, data, folder, condition, soiled):
    readings = [monitor(load(file)) for file in sorted((data / folder).glob("*.jpg"))[:20]]
    assert sum(reading.condition == condition for reading in readings) >= (14 if soiled else 17)
    flagged = sum(reading.lens != "clean" for reading in readings)
    assert flagged >= 16 if soiled else flagged <= 1

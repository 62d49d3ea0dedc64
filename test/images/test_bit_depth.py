import numpy as np
import pytest

from weather_i2i_ros.images.bit_depth import BitDepth


def scene(level, spot=np.s_[:0], value=65535):
    samples = np.full((240, 320), level, np.uint16)
    samples[spot] = value
    return samples


def levels(*frames):
    depth = BitDepth()
    return [int(depth.to_8_bit(frame)[200, 300]) for frame in frames]


NOISE = np.random.default_rng(0).integers(65536, size=(240, 320), dtype=np.uint16)
GREY, LAMP = scene(2048), np.s_[50:56, 50:56]


@pytest.mark.parametrize("spot", [np.s_[9, 9], np.s_[:3, :3], np.s_[::17, ::13], np.s_[:2], np.s_[:, 7]])
def test_hot_pixels_and_lines_of_metadata_change_nothing(spot):
    assert levels(*[scene(2048, spot)] * 5) == [128] * 5


@pytest.mark.parametrize("corrupt", [NOISE, scene(65535), np.vstack([GREY[:234], NOISE[:6]]), scene(2048, np.s_[:99])])
@pytest.mark.parametrize("before", [0, 4])
def test_a_corrupt_frame_is_forgotten_even_if_it_comes_first(corrupt, before):
    assert levels(*[GREY] * before, corrupt, GREY, GREY)[-2:] == [128, 128]


def test_corrupt_frames_do_not_add_up():
    assert levels(GREY, *[NOISE] * 5, *[scene(65535), *[GREY] * 20] * 4)[-1] == 128


def test_real_highlights_raise_the_depth_within_three_frames_and_once():
    dark, lit = scene(800), scene(800, LAMP)
    assert levels(dark, *[lit, dark] * 4) == [199] * 5 + [3] * 4
    assert levels(lit, dark) == [3, 3]


def test_a_bright_scene_is_never_clipped_and_the_dark_after_it_does_not_flash():
    assert levels(scene(200), *[scene(8192)] * 3, *[scene(200)] * 40) == [50] + [128] * 3 + [3] * 40
    assert levels(*[scene(32768, np.s_[:99])] * 3, scene(200)) == [128] * 3 + [1]

"""How light, lamps and falling weather look."""

import cv2
import numpy as np
import pytest
import torch

from weather_i2i_ros import Occlusion
from weather_i2i_ros.occlusions import KINDS
from weather_i2i_ros.occlusions.cover import View
from weather_i2i_ros.occlusions.fog import Fog
from weather_i2i_ros.occlusions.light import Lamps
from weather_i2i_ros.occlusions.rendering import render

from support.pictures import difference, lamp_at_night

NOW = 1_700_000_000.0
GREY = np.full((360, 640, 3), 120, np.uint8)
NIGHT, LAMP = lamp_at_night(GREY), (144, 320)


def test_fog_keeps_a_lamp_lit_in_a_halo_of_its_colour_until_it_is_far_out_of_sight():
    foggy = Occlusion("fog")(NIGHT).astype(int)
    near, far = foggy[144, 345], foggy[144, 600]
    assert foggy[LAMP].min() >= 250
    assert near[0] > 2.5 * far[0]
    assert near[0] > 1.3 * near[2]
    assert Occlusion("fog", visibility=5)(NIGHT)[LAMP].max() < 60


def test_a_burnt_out_sky_is_no_lamp():
    street = GREY // 4
    street[:100] = 255
    result = Occlusion("fog", airlight=0.5)(street, depth=np.full((2, 2), 30.0))
    assert len(np.unique(result[100:])) == 1
    assert result[:100].max() < 230


def test_drops_flare_only_where_there_are_lamps():
    drops = Occlusion("raindrops")
    (lit, mask), unlit = drops.with_mask(NIGHT, NOW), drops(GREY // 8, NOW)
    covered = (mask == 255) & (NIGHT.max(axis=2) < 20)
    assert lit[covered].mean() > 1.5 * unlit[covered].mean()
    assert np.percentile(lit[covered], 99) > 60 > 2 * unlit.max()


def test_drops_in_focus_have_hard_edges_and_dark_rims():
    def look(sigma):
        result, mask = Occlusion("raindrops", sigma=sigma).with_mask(cv2.resize(GREY, (960, 540)), NOW)
        return np.abs(np.diff(mask.astype(int))).max(), result.min()

    (sharp, rim), (soft, no_rim) = look(0), look(3.4)
    assert sharp == 255 > 6 * soft
    assert rim < 80 < 110 < no_rim


@pytest.mark.parametrize("kind", KINDS)
def test_faint_weather_changes_a_night_faintly(kind):
    assert np.array_equal(Occlusion(kind, 0)(NIGHT, NOW), NIGHT)
    assert difference(Occlusion(kind, 0.01)(NIGHT, NOW), NIGHT).mean() < 1


def test_a_small_lamp_that_moves_keeps_a_steady_halo():
    fog, halos = Occlusion("fog"), []
    for column in range(600, 612):
        night = cv2.circle(np.full((720, 1280, 3), 15, np.uint8), (column, 300), 5, (255, 255, 255), -1)
        halos.append(fog(night, 0)[330, column, 0])
    assert min(halos) > 25
    assert max(halos) - min(halos) <= 4


def particles(kind, seconds, **values):
    occluder, scene = Occlusion(kind, **values).occluder, torch.full((3, 72, 128), 0.5)
    view = View((360, 640), 1, NOW + seconds)
    return occluder.lit(occluder.cover(scene, view), scene, view).particles.numpy().astype(np.float32)


@pytest.mark.parametrize(("kind", "step"), [("rain", 0.002), ("snow", 0.01)])
@pytest.mark.parametrize("wind", [-2, 2])
def test_particles_fall_with_the_wind(kind, step, wind):
    before, after, later = (particles(kind, seconds, wind=wind, speed=0) for seconds in (0, step, 1))
    moves = [(right, down) for right in range(-6, 7) for down in range(-6, 7)]
    right, down = max(moves, key=lambda move: (np.roll(before, move, (1, 0)) * after).sum())
    assert down > 0
    assert right * wind > 0
    assert np.corrcoef(before.ravel(), later.ravel())[0, 1] < 0.1


@pytest.mark.parametrize("kind", ["rain", "snow"])
def test_a_shower_is_steady_and_more_of_it_keeps_what_was_there(kind):
    amounts = [particles(kind, number / 30).mean() for number in range(20)]
    assert max(amounts) < 1.6 * min(amounts)
    assert (particles(kind, 0, severity=4) >= particles(kind, 0, severity=3)).all()


def test_glare_follows_the_inverse_square_law():
    black = np.zeros((360, 640, 3), np.uint8)
    light = (Occlusion("glare", veil=0.1, source="sun", position=[0.25, 0.5], rays=0)(black)[180, :, 0] / 255) ** 2
    assert light[160] == 1
    assert light[160 + 98] == pytest.approx(0.1, rel=0.1)
    assert light[160 + 196] == pytest.approx(0.025, rel=0.1)


@pytest.mark.parametrize(("rgb", "source"), [(GREY, "sun"), (GREY // 8, "headlights")], ids=["day", "night"])
def test_glare_suits_the_hour_and_moves_without_jumps(rgb, source):
    glare, small = Occlusion("glare"), rgb[:90, :160]
    assert np.array_equal(glare(small, NOW), Occlusion("glare", source=source)(small, NOW))
    masks = np.array([glare.with_mask(small, NOW + number / 15)[1] for number in range(100)], float)
    assert np.abs(np.diff(masks, axis=0)).mean((1, 2)).max() < 0.2 * masks.mean()
    assert np.abs(masks[0] - masks[-1]).mean() > 0.05 * masks.mean()


def test_training_can_bring_its_own_depth_and_lamps():
    image, light = torch.full((3, 90, 160), 0.1), torch.zeros(3, 45, 80)
    light[0, 20, 20] = 50
    view = View((90, 160), 0, depth=torch.full((90, 160), 20.0), lamps=Lamps(light, torch.tensor(0.0)))
    result, opacity = render(image, Fog(beta=0.05), view)
    assert torch.allclose(opacity, 1 - torch.tensor(-1.0).exp())
    assert result[0, 41, 45] > 2 * result[1, 41, 45]

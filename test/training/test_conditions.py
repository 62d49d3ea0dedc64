import json

import numpy as np
import pytest
import yaml

from offline_training.config import load_config
from offline_training.methods.conditions.examples import LOOKS, draw_pair
from offline_training.methods.simulation.labels import NO_LABELS
from offline_training.methods.simulation.photographs import prepared
from offline_training.methods.simulation.scenes import Scenes
from offline_training.run import train
from weather_i2i_ros import Monitor, WeatherError
from weather_i2i_ros.conditions.network import PACKAGED

from support.pictures import save


@pytest.mark.parametrize("look", LOOKS)
def test_a_pair_is_one_view_clean_and_soiled_and_repeats(day, look):
    scenes = Scenes([prepared(day, NO_LABELS)])
    (clean, soiled), again = (draw_pair(scenes, {look: 1}, (96, 160), np.random.default_rng(len(look))) for _ in "ab")
    assert clean.condition == soiled.condition == LOOKS[look][1]
    assert not clean.soiled.any() and soiled.soiled.any() and (soiled.visible <= soiled.soiled).all()
    assert np.array_equal(soiled.rgb, again[1].rgb)


def test_a_tiny_run_learns_and_its_model_is_served(tmp_path, drive, day):
    for number in range(3):
        save(tmp_path / "data" / f"{number}.png", drive.frame(number).pixels)
    tiny = "steps=80", "width=96", "height=64", "validate_every=10", "validation_size=32", "conditions.pairs=40"
    own = 'conditions.photographs=["*.png"]', 'conditions.labeller=""', "conditions.looks={day: 1, night: 1}"
    model = train(load_config("conditions", [*tiny, *own]), tmp_path / "data", tmp_path / "run")
    first, *_, last = (row["figures"] for row in json.loads((tmp_path / "run/history.json").read_text())["validations"])
    assert last["score"] < first["score"] and last["named_right"] > 0.8
    assert [Monitor(model)(rgb).condition for rgb in (day, day // 8)] == ["clear", "night"]


def test_the_packaged_card_credits_the_presets_data_and_a_generator_is_refused():
    card = yaml.safe_load((PACKAGED / "card.yaml").read_text())
    assert card["training_data"] == [vars(credit) for credit in load_config("conditions").training_data]
    with pytest.raises(WeatherError, match="trains no generator"):
        load_config("conditions", ["generator.kind=residual"])

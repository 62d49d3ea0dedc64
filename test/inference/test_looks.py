"""Gamma and CLAHE are served as `evaluate` judges them."""

import numpy as np
import pytest

from weather_i2i_ros import Translator
from weather_i2i_ros.cli.main import main
from weather_i2i_ros.evaluation.baselines import BASELINES
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.inference.model import load_model

from support import bags
from support.pictures import difference


@pytest.mark.parametrize("look", BASELINES)
def test_a_look_is_the_baseline_in_either_channel_order(look, fog):
    expected = BASELINES[look](fog)
    assert np.array_equal(Translator(look)(fog), expected)
    served = Translator(look.upper(), backend="tensorrt").run(Frame(fog[..., ::-1].copy(), bgr=True)).frame
    assert served.bgr
    assert np.array_equal(served.to_rgb(), expected)
    assert difference(Translator(look, strength=0.5)(fog), np.uint8(expected / 2 + fog / 2)).max() <= 1
    assert np.array_equal(Translator(look, strength=0)(fog), fog)


def test_a_bag_is_translated_with_a_look(tmp_path, fog):
    source = bags.write_ros2(tmp_path / "in", [bags.frame_entry(0, fog)])
    assert main(["translate", str(source), str(tmp_path / "out"), "--model", "clahe"]) == 0
    (image,) = bags.on(tmp_path / "out", "/cam/sunny/image")
    assert bytes(image.data) == BASELINES["clahe"](fog).tobytes()


def test_a_model_folder_of_that_name_wins(model_copy, monkeypatch):
    monkeypatch.chdir(model_copy.parent)
    model_copy.rename("clahe")
    assert load_model("clahe").digest == load_model().digest != load_model("gamma").digest

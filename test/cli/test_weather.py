"""Guided generators through `occlude` and `evaluate`."""

import json

import numpy as np
import pytest

from weather_i2i_ros import Occlusion, Translator
from weather_i2i_ros.cli.main import main
from weather_i2i_ros.evaluation import diversity
from weather_i2i_ros.images import messages
from weather_i2i_ros.images.raw import BitDepth

from support import bags
from support.pictures import load, save


def run(*words):
    return main(list(map(str, words)))


def test_drops_are_rendered_on_the_weather_in_files_and_bags(guided_run, tmp_path, day):
    options = "--kind", "raindrops", "--model", guided_run / "model", "--style", 2
    scene = Translator(guided_run / "model", style=2)(day)
    assert run("occlude", save(tmp_path / "a.png", day), tmp_path / "b.png", *options) == 0
    assert np.array_equal(load(tmp_path / "b.png"), Occlusion("raindrops")(scene, camera="a.png"))
    assert run("occlude", bags.write_ros2(tmp_path / "in", [bags.frame_entry(0, day)]), tmp_path / "out", *options) == 0
    written = messages.decode(bags.on(tmp_path / "out", "/cam/raindrops/image")[0], BitDepth()).to_rgb()
    assert np.array_equal(written, Occlusion("raindrops")(scene, bags.at(0) / 1e9, camera="/cam"))
    assert run("occlude", tmp_path / "a.png", tmp_path / "c.png", "--kind", "fog", "--style", 2) == 1


def test_inception_scores_tell_variety_across_frames_from_variety_within_them():
    sure = np.eye(2)
    assert diversity.inception_scores(sure[[[0, 0], [0, 0]]]) == pytest.approx((1, 1))
    assert diversity.inception_scores(sure[[[0, 0], [1, 1]]]) == pytest.approx((2, 1))
    assert diversity.inception_scores(sure[[[0, 1], [0, 1]]]) == pytest.approx((2, 2))


def test_diversity_has_the_baseline_beside_ours(guided_run, tmp_path, monkeypatch):
    monkeypatch.setattr(diversity, "STEPS", 8)
    data = guided_run.parent / "data"
    words = "--model", guided_run / "model", "--baseline", guided_run / "entangled/model", "--diversity", 2
    more = "--params", guided_run / "parameters.yaml", "--detector", "none", "--max-frames", 5, "--out", tmp_path
    assert run("evaluate", data / "source", "--reference", data / "target", *words, *more) == 0
    found = json.loads((tmp_path / "report.json").read_text())["diversity"]
    assert (list(found["methods"]), found["classifier_accuracy"]) == (["model", "model with dirt", "baseline"], 1)
    assert found["methods"]["model with dirt"]["lpips"] > found["methods"]["model"]["lpips"] > 0
    assert 'id="diversity"' in (tmp_path / "report.html").read_text()

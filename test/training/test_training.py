import dataclasses

import numpy as np
import pytest

from offline_training.config import load_config
from offline_training.methods.simulation.method import SimulatedWeather
from offline_training.run import train
from weather_i2i_ros import Translator
from weather_i2i_ros.cli.main import main
from weather_i2i_ros.errors import SettingError, TrainingError

from support.pictures import save
from support.rtx import build_with_rtx

TINY = "name: tiny\nwidth: 64\nheight: 64\nbatch_size: 4\nvalidation_size: 16\nvalidate_every: 3\nsteps: 6\n"


@pytest.fixture
def photographs(tmp_path, drive):
    for number in range(12):
        save(tmp_path / f"clear/{number}.png", drive.frame(number).pixels)
    return tmp_path / "clear"


@pytest.fixture
def config(tmp_path):
    (tmp_path / "tiny.yaml").write_text(TINY)
    return load_config(str(tmp_path / "tiny.yaml"))


@pytest.fixture
def no_export(monkeypatch):
    monkeypatch.setattr("offline_training.run.export_model", lambda *_: None)


def test_train_learns_and_leaves_a_model_that_every_runtime_takes(tmp_path, photographs, config, fog):
    words = ["train", tmp_path / "tiny.yaml", "--data", photographs, "--out", tmp_path / "run"]
    assert main([*map(str, words), "--set", "steps=600", "--set", "validate_every=300"]) == 0
    translator = Translator(tmp_path / "run/model")
    method = SimulatedWeather(config, photographs)
    batches = [method.batch(np.random.default_rng(index), validation=True) for index in range(4)]
    untouched = np.mean([(images - targets).abs().mean() for images, targets, _ in batches])
    assert translator.model.card.scores["validation_pixels"] < 0.9 * untouched
    assert translator(fog).shape == fog.shape
    assert build_with_rtx(translator.model.frame_path, (1, 720, 1280, 3))


def test_a_folder_with_other_contents_is_not_taken(tmp_path, photographs, config, no_export):
    train(config, photographs, tmp_path / "run")
    with pytest.raises(TrainingError, match="another seed"):
        train(dataclasses.replace(config, seed=1), photographs, tmp_path / "run")
    with pytest.raises(TrainingError, match="not empty"):
        train(config, photographs, photographs)


def test_nan_stops_the_run(tmp_path, photographs, config):
    with pytest.raises(TrainingError, match="NaN"):
        train(dataclasses.replace(config, learning_rate=1e30), photographs, tmp_path / "run")


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [
        ("lerning_rate=1", "did you mean 'learning_rate'"),
        ("simulation.conditions={fgo: 1}", "did you mean 'fog'"),
        ("simulation.conditions={gentle_night: 1}", "was removed; use lit_night"),
        ("steps=many", "whole number"),
        ("width=100", "multiple of 32"),
        ("learning_rate=0,001", "must be a number"),
        ("capit.gan=unpiared", "did you mean 'unpaired'"),
        ("steps", "KEY=VALUE"),
    ],
)
def test_config_mistakes_are_named(assignment, cause):
    with pytest.raises(SettingError, match=cause):
        load_config("default", [assignment])


def test_a_config_builds_on_a_preset():
    first, second = load_config("default"), load_config("default-finish")
    assert second.simulation.photographs == first.simulation.photographs
    assert ("unchanged_night" in second.simulation.conditions, "night" in second.simulation.conditions) == (True, False)


def test_scientific_notation_is_a_number():
    assert load_config("default", ["learning_rate=1e-4"]).learning_rate == 0.0001


def test_the_default_preset_reads_only_frames_that_shipped_weights_may_learn_from(data):
    paths = [path for pattern in load_config("default").simulation.photographs for path in data.glob(pattern)]
    assert len(paths) > 500
    for path in paths:
        if path.parent.parent.name == "gardens_point":
            assert int(path.stem.removeprefix("Image")) < 120
        else:
            assert path.parent.name in ("udacity_drive", "udacity_highway", "driveai")

import dataclasses

import numpy as np
import pytest
import torch

from offline_training.config import load_config
from offline_training.methods.simulation import optics
from offline_training.methods.simulation.batches import draw_frames
from offline_training.methods.simulation.method import SimulatedWeather
from offline_training.methods.simulation.photographs import prepared
from offline_training.methods.simulation.scenes import Scenes
from offline_training.methods.simulation.weather import CONDITIONS
from offline_training.networks.build import build_generator
from offline_training.run import train
from weather_i2i_ros import Translator
from weather_i2i_ros.cli.main import main
from weather_i2i_ros.errors import SettingError, TrainingError
from weather_i2i_ros.evaluation.sweep import PACKAGED_WEATHER
from weather_i2i_ros.occlusions.parameters import OCCLUDERS
from weather_i2i_ros.occlusions.rendering import render

from support.pictures import save
from support.rtx import build_with_rtx

TINY = "name: tiny\nwidth: 64\nheight: 64\nbatch_size: 4\nvalidation_size: 16\nvalidate_every: 3\nsteps: 6\n"
TINY += "must_improve: false\n"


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
    words += ["--set", "must_improve=true"]
    assert main([*map(str, words), "--set", "steps=600", "--set", "validate_every=300"]) == 0
    translator = Translator(tmp_path / "run/model")
    method = SimulatedWeather(config, photographs)
    batches = [method.batch(np.random.default_rng(index), validation=True).frames for index in range(4)]
    untouched = np.mean([(each.fidelity * (each.images - each.targets)).abs().mean() for each in batches])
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


@pytest.mark.parametrize("bfloat16", [False, True])
def test_teachers_reach_the_curve_generator(tmp_path, photographs, config, monkeypatch, bfloat16):
    def detector(images, classes):
        """One box on the whole crop, which is as sure as the crop is bright."""
        height, width = images.shape[2:]
        return images.new_tensor([[0, 0, width, height]]), images.mean().expand(1, len(classes))

    def labeller(_name):
        return lambda _rgb: np.array([[0.4, 0.5, 0.6, 0.7, 0.99, 0]], np.float32)

    monkeypatch.setattr("offline_training.methods.simulation.method.load_differentiable", lambda _: detector)
    monkeypatch.setattr("offline_training.methods.simulation.method.Labeller", labeller)
    words = "generator.kind=curves simulation.teacher=a simulation.fast_teacher=b simulation.steady_weight=1"
    words += " simulation.dense_teacher=resnet18.a1_in1k"
    config = load_config(str(tmp_path / "tiny.yaml"), [*words.split(), "simulation.conditions={dusk: 1}"])
    method, generator = SimulatedWeather(config, photographs), build_generator(config.generator)
    with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
        terms = method.losses(generator, method.batch(np.random.default_rng(0))).terms
    of_frames = {"scene", "sky", "condition", "pixels", "edges", "steady", "gate"}
    assert terms.keys() == of_frames | {"large", "detection", "dense"}
    for name, term in terms.items():
        gradients = torch.autograd.grad(term, [*generator.parameters()], retain_graph=True, materialize_grads=True)
        assert 0 < sum(gradient.abs().sum() for gradient in gradients) < np.inf, name


@pytest.mark.parametrize("seed", range(4))
def test_every_simulated_condition_gives_frames_in_range_with_labels_inside(drive, seed):
    rng, labels = np.random.default_rng(seed), np.array([[0.3, 0.4, 0.5, 0.7, 0.99, seed % 2]], np.float32)
    scenes = Scenes([prepared(drive.frame(seed).pixels, labels)])
    for condition in CONDITIONS.values():
        scene = scenes.draw((64, 96), rng)
        image, target, *_ = condition(scene, rng)
        assert image.shape == target.shape == (3, 64, 96)
        assert 0 <= min(image.min(), target.min()) < max(image.max(), target.max()) <= 1
        assert ((scene.labels[:, :4] >= 0) & (scene.labels[:, :4] <= np.tile([96, 64], 2) + 1e-3)).all()


def test_the_sweep_names_the_renderers_that_the_default_preset_uses(drive, monkeypatch):
    used = set()
    monkeypatch.setattr(optics, "render", lambda *given: used.add(type(given[1])) or render(*given))
    scenes = Scenes([prepared(drive.frame(0).pixels, np.empty((0, 6), np.float32))])
    draw_frames(scenes, load_config("default", []).simulation.conditions, 120, (32, 48), np.random.default_rng(0))
    assert used == {OCCLUDERS[kind] for kind in PACKAGED_WEATHER}

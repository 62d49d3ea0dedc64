from types import SimpleNamespace

import numpy as np
import pytest
import torch
import yaml
from hypothesis import given
from hypothesis import strategies as st

from offline_training.engine.frames import Frames, stacked
from offline_training.estimation import adversarial, regression
from offline_training.estimation.fit import Search
from offline_training.estimation.regressor import ParameterRegressor
from offline_training.estimation.scenes import Scenes
from weather_i2i_ros import Occlusion
from weather_i2i_ros.cli.main import main
from weather_i2i_ros.demo.drive import Drive
from weather_i2i_ros.inference.curves import LUMA

from support.pictures import load, save


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    folder, drive = tmp_path_factory.mktemp("frames"), Drive((72, 128))
    for number in range(12):
        save(folder / f"clear/{number}.png", drive.frame(number).pixels)
        save(folder / f"fog/{number}.png", Occlusion("fog", beta=0.03)(drive.frame(number + 0.5).pixels))
    return folder


@pytest.fixture(scope="module")
def clear(frames):
    return Frames(frames / "clear", 128)


@pytest.fixture(scope="module")
def elsewhere():
    """Scenes that are not among the clear frames."""
    drive = Drive((72, 128))
    return [drive.frame(20.5 + number).pixels for number in range(12)]


@pytest.fixture(autouse=True)
def brief_validation(monkeypatch):
    monkeypatch.setattr(regression, "CHECKED_BATCHES", 2)


def estimate(frames, out, *words):
    return main(["estimate", str(frames / "clear"), str(frames / "fog"), "--out", str(out), *words])


def test_planted_fog_is_found_from_afar_and_occlude_takes_the_file(frames, tmp_path):
    assert estimate(frames, tmp_path / "fog.yaml", "--kind", "fog", "--set", "beta=0.002", "--minutes", "0.15") == 0
    assert yaml.safe_load((tmp_path / "fog.yaml").read_text())["beta"] == pytest.approx(0.03, rel=0.23)
    page = (tmp_path / "fog_fit.html").read_text()
    assert (page.count("<polyline"), page.count("<img")) == (2, 8)
    words = [frames / "clear/0.png", tmp_path / "again.png", "--kind", "fog", "--params", tmp_path / "fog.yaml"]
    assert main(["occlude", *map(str, words), "--severity", "1"]) == 0
    wanted = Occlusion("fog", beta=0.03)(load(frames / "clear/0.png"))
    assert np.abs(load(tmp_path / "again.png").mean() - wanted.mean()) < 8


def test_the_papers_estimator_runs_from_the_command_line(frames, tmp_path):
    words = "--kind", "dirt", "--method", "adversarial", "--minutes", "0.01", "--only", "alpha", "--set", "sigma=5"
    assert estimate(frames, tmp_path / "dirt.yaml", *words) == 0
    found = yaml.safe_load((tmp_path / "dirt.yaml").read_text())
    assert (found["sigma"], found["alpha"] != Occlusion("dirt").occluder.alpha) == (5, True)


def test_the_papers_estimator_finds_planted_fog_on_either_side_of_its_start(clear, elsewhere):
    search = Search("fog", {"beta": 0.02})
    features = regression.Regression(search, Scenes(clear, elsewhere), paper=True).train(None, torch.device("cpu"), 40)
    for beta in (0.006, 0.06):
        foggy = [*map(Occlusion("fog", beta=beta), elsewhere)]
        fit = adversarial.fit(search, features, Scenes(clear, foggy), foggy, np.linspace(0, 1, 30))
        assert fit.values(search)["beta"] == pytest.approx(beta, rel=0.25)


def test_cma_finds_what_has_no_gradient(tmp_path, monkeypatch):
    """Pale drops on black, with brightness as the only feature."""

    def brightness(images):
        return SimpleNamespace(features=images.mean((1, 2, 3))[:, None])

    def planted(frequencies):
        drops = Occlusion("raindrops", variant="gaussian", frequencies=frequencies)
        return [drops(black.rgb[0], seed=seed) for seed in range(16)]

    for number in range(10):
        save(tmp_path / f"{number}.png", np.zeros((36, 64, 3), np.uint8))
    monkeypatch.setattr(adversarial, "SAMPLES", 1)
    monkeypatch.setattr(adversarial, "TURN", 2)
    black = Frames(tmp_path, 64)
    wet = planted([44, 30, 13, 3.5])
    search = Search("raindrops", {"variant": "gaussian", "frequencies": [8, 5, 2, 0.5]}, only=["frequencies"])
    features = SimpleNamespace(
        regressor=brightness, read=lambda frames: brightness(stacked(frames)), device="cpu", seed=0, size=(64, 36)
    )
    fit = adversarial.fit(search, features, Scenes(black, wet), wet, np.linspace(0, 1, 40))
    assert np.mean(planted(fit.values(search)["frequencies"])) == pytest.approx(np.mean(wet), rel=0.2)


@pytest.mark.parametrize("kind", ["raindrops", "dirt", "fog"])
def test_scenes_take_a_darker_domains_light_but_never_the_occlusions(clear, elsewhere, kind):
    rng = np.random.default_rng(0)
    by_day = Scenes(clear, [*map(Occlusion(kind, severity=4), elsewhere)])
    assert np.array_equal(by_day.whole(0, rng)[0], clear.rgb[0])
    dark = [Occlusion(kind)(rgb // 4) for rgb in elsewhere]
    by_night = Scenes(clear, dark)
    for scene, _ in (by_night.whole(0, rng), by_night.varied(rng, (64, 40))):
        assert scene.mean() == pytest.approx(np.mean(dark), rel=0.35)


def test_colour_is_ignored_if_one_side_has_none(clear, elsewhere):
    grey = [(rgb @ LUMA).round().astype(np.uint8)[..., None].repeat(3, 2) for rgb in elsewhere]
    assert (Scenes(clear, elsewhere).grey, Scenes(clear, grey).grey) == (False, True)
    colour = stacked(elsewhere)
    luma = torch.einsum("nchw,c->nhw", colour, torch.tensor(LUMA))[:, None].expand_as(colour)
    for blind in (False, True):
        regressor = ParameterRegressor(1, blind)
        assert torch.allclose(regressor(colour).opacity, regressor(luma).opacity, atol=1e-2) == blind


@given(st.sampled_from(["raindrops", "dirt", "fog"]), st.booleans(), st.data())
def test_every_point_of_a_search_is_a_valid_occlusion(kind, paper, data):
    search = Search(kind, {})
    unknowns = search.unknowns(paper)
    normalised = [data.draw(st.floats(0, 1)) for _ in unknowns]
    assert Search(kind, search.values(unknowns, normalised)).normalised_start(unknowns) == pytest.approx(
        normalised, abs=1e-9
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--kind", "fog", "--only", "sigma"], "expected one of beta"),
        (["--kind", "dirt", "--depth", "d"], "for --kind"),
    ],
)
def test_mistakes_are_named(frames, tmp_path, capsys, words, cause):
    assert estimate(frames, tmp_path / "out.yaml", *words) == 1
    assert cause in capsys.readouterr().err


def test_a_picture_is_found_from_wherever_the_parameters_are_saved(frames, monkeypatch):
    monkeypatch.chdir(frames)
    assert Search("composite", {"picture": "fog/0.png"}).start["picture"] == str(frames.resolve() / "fog/0.png")


def test_a_file_is_not_replaced_and_few_frames_are_refused(frames, tmp_path, capsys):
    (tmp_path / "mine.yaml").write_text("mine")
    assert estimate(frames, tmp_path / "mine.yaml", "--kind", "fog") == 1
    one = str(frames / "fog/0.png")
    assert main(["estimate", str(frames / "clear"), one, "--kind", "fog", "--out", str(tmp_path / "o.yaml")]) == 1
    assert "at least 10" in capsys.readouterr().err
    assert (tmp_path / "mine.yaml").read_text() == "mine"

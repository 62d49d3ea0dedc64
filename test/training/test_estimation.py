import numpy as np
import pytest
import torch
import yaml
from hypothesis import given
from hypothesis import strategies as st

from offline_training.engine.frames import Frames
from offline_training.estimation import adversarial
from offline_training.estimation.fit import Search
from weather_i2i_ros import Occlusion
from weather_i2i_ros.cli.main import main
from weather_i2i_ros.demo.drive import Drive

from support.pictures import load, save


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    folder, drive = tmp_path_factory.mktemp("frames"), Drive((72, 128))
    for number in range(12):
        save(folder / f"clear/{number}.png", drive.frame(number).pixels)
        save(folder / f"fog/{number}.png", Occlusion("fog", beta=0.03)(drive.frame(number + 0.5).pixels))
    return folder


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


class WantsChange(torch.nn.Module):
    """A discriminator with a known optimum: it calls black frames real once they are this bright."""

    def __init__(self, level):
        super().__init__()
        self.level = torch.nn.Parameter(torch.tensor(level), requires_grad=False)

    def scale_inputs(self, images):
        return images

    def forward(self, images):
        return [images.mean() / self.level]


@pytest.mark.parametrize(
    ("kind", "fixed", "truth", "start"),
    [
        ("fog", {"airlight": 0.8}, {"beta": 0.03}, {"beta": 0.003}),
        ("raindrops", {"variant": "gaussian"}, {"frequencies": [88, 60, 26, 7]}, {"frequencies": [8, 5, 2, 0.5]}),
    ],
    ids=["gradients", "cma"],
)
def test_both_searches_find_the_discriminators_optimum(tmp_path, monkeypatch, kind, fixed, truth, start):
    def level(values):
        return Occlusion(kind, **fixed | values).differentiable(torch.zeros(32, 3, 36, 64))[0].mean().item()

    for number in range(10):
        save(tmp_path / f"{number}.png", np.zeros((36, 64, 3), np.uint8))
    monkeypatch.setattr(adversarial, "SAMPLES", 2)
    monkeypatch.setattr(adversarial, "SETTLED", 0.05)
    search = Search(kind, fixed | start, only=list(truth))
    fit = adversarial.estimate(search, WantsChange(level(truth)), Frames(tmp_path, 64, 36), minutes=0.3)
    assert level(fit.values(search)) == pytest.approx(level(truth), rel=0.2)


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

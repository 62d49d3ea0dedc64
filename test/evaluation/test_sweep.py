import json

import numpy as np
import pytest

from weather_i2i_ros import Translator
from weather_i2i_ros.cli.main import main
from weather_i2i_ros.evaluation.breaking_point import breaking_point, in_words, shares_kept

from support.evaluations import TOY_DETECTOR, run
from support.toy_models import labelled_blocks


def test_the_breaking_point_lies_between_severities_and_its_interval_covers_the_resamples():
    slopes = np.r_[0.08, np.linspace(0.05, 0.2, 200)]
    scores, clean = 50 * (1 - np.arange(6)[:, None] * slopes), np.full((1, 201), 50.0)
    curve = shares_kept(scores, clean, 100) | breaking_point(scores, clean, 100, "{:.1f} units".format)
    assert (curve["breaks_at"], curve["breaking_point"]["severity"]) == (3, pytest.approx(2.5))
    assert curve["intervals"][1] == pytest.approx([0.803, 0.947], abs=0.002)
    assert in_words(curve, "") == "breaks at 2.5 units (severity 2.5; 95% interval 1.0 units to 3.7 units)"


@pytest.mark.parametrize(
    ("scores", "words"),
    [
        ([9] * 6, "holds to the most"),
        ([0] * 6, "has no clean score to lose"),
        ([7] * 6, "keeps under 80% even on clean frames"),
        ([10, 9, 7, 9, 9, 9], "breaks at 1.5 (severity 1.5)"),
    ],
)
def test_without_resamples_there_is_no_interval(scores, words):
    column, clean = np.array(scores, float)[:, None], np.full((1, 1), 10.0 * any(scores))
    curve = shares_kept(column, clean, 1) | breaking_point(column, clean, 1, "{:g}".format)
    assert (in_words(curve, "the most"), curve["intervals"]) == (words, [None] * 6)


def test_units_intervals_clahe_and_what_the_model_was_trained_on(tmp_path, translator):
    frames, labels = labelled_blocks(tmp_path, 6)
    sweep = run(frames, translator, labels=labels, sweep=["fog", "dirt", "rain+glare"])["sweep"]
    assert sweep["trained_on"] == ["fog", "rain", "glare"]
    assert (sweep["amounts"]["fog"][4], sweep["amounts"]["rain+glare"][3]) == (
        "70 m visibility",
        "40 mm/h, 22% veil at 10°",
    )
    assert sweep["amounts"]["dirt"][5].endswith("% hidden")
    fog = sweep["tasks"]["detection"]["kinds"]["fog"]
    assert fog["clahe"]["scores"] != fog["raw"]["scores"]
    for kept, (low, high) in zip(fog["raw"]["kept"], fog["raw"]["intervals"], strict=True):
        assert low - 1e-9 <= kept <= high + 1e-9
    assert fog["raw"]["breaks_at"] - 1 <= fog["raw"]["breaking_point"]["severity"] <= fog["raw"]["breaks_at"]
    assert "m visibility" in fog["raw"]["summary"]
    assert run(frames, Translator("clahe"), labels=labels, sweep=["fog"], sweep_frames=1)["sweep"]["trained_on"] == []


def test_a_ramp_over_a_drive(tmp_path, capsys):
    frames, labels = labelled_blocks(tmp_path, 6)
    words = [frames, "--labels", labels, "--detector", TOY_DETECTOR, "--out", tmp_path / "out"]
    words = ["evaluate", *map(str, words), "--ramp", "0.2=0,0.3=5"]
    for more, cause in (([], "--ramp needs --sweep"), (["--sweep", "fog"], "--sequence")):
        assert main([*words, *more]) == 1
        assert cause in capsys.readouterr().err
    assert main([*words, "--sweep", "fog", "--sequence"]) == 0
    assert "under fog: breaks at" in capsys.readouterr().out
    sweep = json.loads((tmp_path / "out/report.json").read_text())["sweep"]
    assert sweep["ramp"]["severities"] == pytest.approx([0, 0, 0, 5, 5, 5])
    raw = sweep["tasks"]["detection"]["kinds"]["fog"]["raw"]
    assert raw["kept"][5] < raw["ramp"]["kept"] < 1
    assert "--ramp 0.2=0,0.3=5 --ramp-start" in (tmp_path / "out/report.html").read_text()

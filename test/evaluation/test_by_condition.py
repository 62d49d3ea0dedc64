import json

import pytest

from weather_i2i_ros.evaluation.results import by_condition, hurt_conditions, judge_all
from weather_i2i_ros.evaluation.task import Ratio
from weather_i2i_ros.reporting.page import write_report

from support.evaluations import planted, run
from support.pictures import lamp_at_night, noisy, save


def test_figures_are_given_for_each_condition(tmp_path, day, fog):
    for number, rgb in enumerate([day] * 3 + [fog] * 2 + [lamp_at_night(day // 2)]):
        save(tmp_path / "in" / f"{number}.png", noisy(rgb, 1, number))
    darkens_fog = planted(lambda rgb: rgb // 2 if abs(rgb.mean() - fog.mean()) < 1 else rgb)
    write_report(run(tmp_path / "in", darkens_fog, detector=None), tmp_path / "out")
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert report["frames"]["conditions"] == ["clear"] * 3 + ["fog"] * 2 + ["night"]
    changed = report["tasks"]["changed"]
    found = {name: (own["frames"], own["methods"]["model"]["score"]) for name, own in changed["conditions"].items()}
    assert found == {"clear": (3, 0), "fog": (2, 100), "night": (1, 0)}
    assert changed["methods"]["model"]["score"] == pytest.approx(100 / 3)
    assert "<th>fog<small>2 frames</small></th>" in (tmp_path / "out/report.html").read_text()


def test_a_harm_that_only_one_condition_shows_is_warned_of():
    wrong, names = Ratio(100), ["clear"] * 95 + ["night"] * 5
    for number, name in enumerate(names):
        wrong.add("raw", number, 0)
        wrong.add("model", number, name == "night")
    task = wrong.task("lamps", "Lamps", "%", "", higher_is_better=False, kind="harm", tolerance=20)
    nothing = [None] * 100
    judged = judge_all([task], ["raw", "model"], nothing, nothing, {}, by_condition(names, ["clean"] * 100))
    assert judged["lamps"]["methods"]["model"]["verdict"] == "within tolerance"
    assert list(hurt_conditions(judged)) == ["Lamps: the model hurts on the night frames, though not on the whole."]

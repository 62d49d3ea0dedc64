import json

import pytest

from weather_i2i_ros.fleet.merge import merge
from weather_i2i_ros.reporting.page import render


def task(title, score, unit="%"):
    methods = {method: {"score": score} for method in ("raw", "gamma", "clahe", "model")}
    described = {"title": title, "unit": unit, "kind": "benefit", "higher_is_better": True, "tolerance": 0}
    return described | {"frames": 9, "methods": methods}


def merged(folder, *reports):
    for number, report in enumerate(reports):
        (folder / str(number)).write_text(json.dumps(report))
    report = merge({str(number): folder / str(number) for number in range(len(reports))})
    page = render("fleet.html", recordings={}, **report).decode()
    assert all(f'id="{key}"' in page for key in report["tasks"])
    return {key: (entry["title"], entry["methods"]["raw"]["score"]) for key, entry in report["tasks"].items()}


def test_each_class_is_averaged_with_itself(tmp_path):
    people = {"detection": task("Detection: person AP", 10)}
    both = {"detection": task("Detection: vehicle AP", 80), "detection_person": task("Detection: person AP", 30)}
    assert merged(tmp_path, {"tasks": people}, {"tasks": both}) == {
        "detection": ("Detection: vehicle AP", 80),
        "detection_person": ("Detection: person AP", 20),
    }
    assert merged(tmp_path, {"tasks": people}) == {"detection": ("Detection: person AP", 10)}


def test_metres_are_not_averaged_with_frames(tmp_path):
    reports = ({"tasks": {"t": task("Error", *figure)}} for figure in ((50, "frames"), (2, "m"), (4, "m")))
    assert merged(tmp_path, *reports) == {"t": ("Error, unit m", 3), "t_2": ("Error, unit frames", 50)}


@pytest.mark.parametrize(
    ("part", "name", "values"),
    [
        ("inputs", "detector", ("a.onnx", "b.onnx")),
        ("inputs", "model", ("one (12ab)", "two (34cd)")),
        ("inputs", "strength", (1.0, 0.5)),
        ("settings", "reach", (0.8, 0.4)),
        ("settings", "style", (0, 3)),
    ],
)
def test_other_settings_have_a_row_of_their_own(tmp_path, part, name, values):
    reports = ({part: {name: value}, "tasks": {"t": task("T", n)}} for n, value in enumerate(values))
    assert merged(tmp_path, *reports) == {"t": (f"T, {name} {values[0]}", 0), "t_2": (f"T, {name} {values[1]}", 1)}


def test_given_labels_are_not_averaged_with_a_models_but_each_recording_has_its_own(tmp_path):
    inputs = {"labels": "a.json"}, {"labels": "b.json"}, {}
    reports = ({"inputs": own, "tasks": {"t": task("T", n)}} for n, own in enumerate(inputs))
    assert merged(tmp_path, *reports) == {"t": ("T, labels given", 0.5), "t_2": ("T, labels none", 2)}


def test_a_report_of_0_2_0_has_no_settings_and_still_merges(tmp_path):
    old, new = {"tasks": {"t": task("T", 1)}}, {"tasks": {"t": task("T", 3)}, "settings": {"reach": 0.8}}
    assert merged(tmp_path, old, new) == {"t": ("T", 2)}


@pytest.mark.parametrize(
    ("gains", "own", "expected"),
    [
        ([2, 3], ["helps", "helps"], "helps"),
        ([2, 3], ["helps", "inconclusive"], "inconclusive"),
        ([9, -1], ["helps", "hurts"], "hurts"),
        ([2, 3, 1, 2, 2, 3], ["inconclusive"] * 6, "helps"),
        ([2, -3, 1, -2, 2, 0], ["helps", "hurts"] * 3, "inconclusive"),
    ],
)
def test_the_merged_verdict(tmp_path, gains, own, expected):
    for number, (gain, verdict) in enumerate(zip(gains, own, strict=True)):
        methods = {m: {"score": 50} for m in ("raw", "gamma", "clahe")} | {
            "model": {"score": 50 + gain, "verdict": verdict}
        }
        task = {"title": "", "unit": "", "kind": "benefit", "higher_is_better": True, "tolerance": 0, "frames": 9}
        (tmp_path / str(number)).write_text(json.dumps({"tasks": {"t": task | {"methods": methods}}}))
    assert merge({path.name: path for path in tmp_path.iterdir()})["verdicts"]["t"]["model"] == expected


@pytest.mark.parametrize(
    ("own", "objects", "expected"),
    [
        (["within tolerance"] * 2, 400, "within tolerance"),
        (["within tolerance", "not ruled out"], 400, "not ruled out"),
        (["not ruled out"] * 6, 100, "within tolerance"),
        (["not ruled out"] * 6, 10, "not ruled out"),
        (["within tolerance"] * 5 + ["hurts"], 400, "not ruled out"),
    ],
)
def test_the_merged_state_of_a_harm(tmp_path, own, objects, expected):
    for number, verdict in enumerate(own):
        harm = task("Lost", 0) | {"kind": "harm", "higher_is_better": False, "tolerance": 1}
        harm["methods"]["model"] |= {"verdict": verdict, "tally": [0, objects], "difference": 0}
        report = {"format_version": 2, "tasks": {"t": harm}, "cannot_judge": [], "warnings": []}
        (tmp_path / str(number)).write_text(json.dumps(report))
    assert merge({path.name: path for path in tmp_path.iterdir()})["verdicts"]["t"]["model"] == expected


def test_a_harm_at_night_that_no_single_recording_shows_is_found_across_the_fleet(tmp_path):
    def results(frames, gain):
        methods = {method: {"score": 50} for method in ("raw", "gamma", "clahe")}
        return {"frames": frames, "methods": methods | {"model": {"score": 50 + gain, "verdict": "inconclusive"}}}

    for number in range(6):
        conditions = {"fog": results(6, 9 + number), "night": results(3, -3 - number)}
        own = task("AP", 0) | results(9, 5 + number / 3) | {"conditions": conditions}
        (tmp_path / str(number)).write_text(json.dumps({"tasks": {"t": own, "changed": own | {"kind": "figure"}}}))
    report = merge({path.name: path for path in tmp_path.iterdir()})
    night = report["tasks"]["t"]["conditions"]["night"]
    assert (night["frames"], night["methods"]["model"]["difference"]) == (18, pytest.approx(-5.5))
    assert report["verdicts"]["t"]["model"] == "helps"
    assert "AP: the model hurts on the night frames, though not on the whole." in report["warnings"]
    assert "night<small>18 frames" in render("fleet.html", recordings={}, **report).decode()

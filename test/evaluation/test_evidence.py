"""No evidence is not safety: the three states of a harm, the gates and the advice."""

import json

import numpy as np
import pytest

from weather_i2i_ros.cli.main import main
from weather_i2i_ros.errors import SettingError
from weather_i2i_ros.evaluation import verdicts
from weather_i2i_ros.evaluation.advice import advise, gate_failures
from weather_i2i_ros.evaluation.options import Options
from weather_i2i_ros.evaluation.results import judge_all
from weather_i2i_ros.evaluation.task import Ratio

from support.evaluations import TOY_DETECTOR, hurt, planted, run, scores
from support.pictures import save
from support.toy_models import find_blocks, labelled_blocks


def harm(wrong, objects, stamps=None):
    ratio = Ratio(100)
    for number, count in enumerate(wrong):
        ratio.add("raw", number, 0, objects)
        ratio.add("model", number, count, objects)
    task = ratio.task("key", "", "%", "", counted=True, higher_is_better=False, kind="harm", tolerance=1)
    evidence = verdicts.Evidence.of(stamps or [None] * len(wrong))
    return verdicts.judge(task, ["raw", "model"], evidence)["methods"]["model"]


def test_a_harm_has_three_states():
    assert harm([0] * 100, 5)["verdict"] == "within tolerance"
    assert harm([0] * 18 + [5, 5], 5)["verdict"] == "not ruled out"
    assert harm([1] * 20, 5)["verdict"] == "hurts"


def test_no_loss_among_few_objects_rules_nothing_out_and_says_how_many_would():
    few = harm([0] * 10, 5)
    assert (few["verdict"], few["interval"][1]) == ("not ruled out", pytest.approx(369 / 50, abs=0.01))
    frames = int(np.ceil(10 * few["needs_times"]))
    assert (harm([0] * frames, 5)["verdict"], harm([0] * (frames - 10), 5)["verdict"]) == (
        "within tolerance",
        "not ruled out",
    )


def test_an_object_counts_once_a_second():
    assert harm([0] * 300, 5, list(np.arange(300) / 30))["verdict"] == "not ruled out"
    assert harm([0] * 300, 5, list(np.arange(300) / 3))["verdict"] == "within tolerance"


def test_a_harm_at_its_tolerance_is_seldom_called_within_it():
    drives = np.random.default_rng(0).binomial(10, 0.0101, (200, 50))
    assert np.mean([harm(drive, 10)["verdict"] == "within tolerance" for drive in drives]) <= 0.04


def two_classes(rgb):
    """The large block is a person."""
    found = find_blocks(rgb)
    return found | {"labels": ["person" if box[2] - box[0] > 30 else "car" for box in found["boxes"]]}


def test_a_new_car_does_not_make_up_for_a_lost_person(tmp_path):
    def swap(rgb):
        rgb = rgb.copy()
        rgb[40:, 140:], rgb[5:11, 90:96] = 130, 10
        return rgb

    report = run(labelled_blocks(tmp_path)[0], planted(swap), detector=two_classes)
    assert hurt(report) == {"objects_lost", "objects_lost_person"}
    assert (scores(report, "objects_lost_person")["model"], scores(report, "objects_lost")["model"]) == (100, 25)
    assert report["verdicts"]["objects_invented"]["model"] == "not ruled out"  # Without labels, it may be real.
    assert report["advice"]["headline"] == "Do not serve the model. Keep the raw frames."
    assert "Only 12 people" in report["warnings"][0]
    assert [box["class"] for box in report["examples"]["lost"][0]["boxes"]["lost"]] == ["person"]


@pytest.mark.parametrize(("wavering", "lost"), [(1, 0), (20, 90)])
def test_what_noise_loses_is_taken_off_as_far_as_noise_is_harmless(tmp_path, wavering, lost):
    def nervous(rgb):
        """Of twenty objects, some waver at any change at all."""
        gone = wavering * bool(np.ptp(rgb))
        return [[5 * n, 0, 5 * n + 4, 4] for n in range(20)], [0.69] * gone + [0.71] * (20 - gone), ["car"] * 20

    for number in range(6):
        save(tmp_path / f"{number}.png", np.full((40, 100, 3), 107, np.uint8))
    report = run(tmp_path, planted(lambda rgb: rgb + np.uint8([0, 0, 1])), detector=nervous)
    task = report["tasks"]["objects_lost"]
    assert task["counts"]["model"] == task["counts"]["noise"] == 6 * wavering
    assert task["methods"]["model"]["score"] == pytest.approx(lost)
    assert task["methods"]["gamma"]["score"] == 0  # It changed nothing, so noise is no credit to it.


def test_a_detector_that_never_reaches_the_threshold_is_no_pass(tmp_path):
    def shy(rgb):
        return (found := find_blocks(rgb)) | {"scores": [0.6 * score for score in found["scores"]]}

    frames, labels = labelled_blocks(tmp_path, 6)
    report = run(frames, planted(np.copy), detector=shy, labels=labels)
    assert "0.60; pass the --threshold" in report["left_out"]["objects_lost"]
    assert "--threshold" in next(gate_failures(report, ["hurts"]))
    report = run(frames, planted(np.copy), detector=shy, labels=labels, threshold=0.5)
    assert not list(gate_failures(report, ["hurts", "not-ruled-out"]))


def test_figures_at_the_threshold(tmp_path):
    def spoil(rgb):
        rgb = rgb.copy()
        rgb[40:, :50], rgb[5:11, 90:96], rgb[5:11, 110:116] = 130, 10, 10
        return rgb

    frames, labels = labelled_blocks(tmp_path)
    report = run(frames, planted(spoil), labels=labels)
    keys = "recall_vehicle", "precision_vehicle", "false_positives_vehicle", "objects_invented", "changed"
    assert [scores(report, key)["model"] for key in keys] == pytest.approx([75, 60, 2, 50, 100])
    against = report["tasks"]["detection"]["methods"]["model"]["against"]["clahe"]
    assert (against["verdict"], against["interval"][1] < 0) == ("worse", True)
    assert report["tasks"]["objects_lost"]["over_time"]["methods"]["model"] == [25] * 3
    tolerant = run(frames, planted(spoil), labels=labels, tolerance=["objects_lost=70%", "objects_lost_vehicle=30"])
    states = [
        tolerant["verdicts"][key]["model"] for key in ("objects_lost", "objects_lost_vehicle", "objects_invented")
    ]
    assert states == ["within tolerance", "not ruled out", "hurts"]


@pytest.mark.parametrize("given", [{"threshold": 25}, {"tolerance": ["lost=1"]}, {"tolerance": ["lamps=1,5"]}])
def test_bad_options(given):
    with pytest.raises(SettingError):
        Options(**given)


def test_the_gates_and_the_same_words_in_terminal_json_and_page(tmp_path, capsys):
    frames, labels = labelled_blocks(tmp_path, 6)

    def gate(*more):
        words = ["evaluate", frames, "--labels", labels, "--detector", TOY_DETECTOR, "--model", "gamma", "--overwrite"]
        return main([*map(str, words), "--out", str(tmp_path / "out"), "--fail-if", *more]), capsys.readouterr()

    status, printed = gate("hurts", "--max-frames", "3")
    assert (status, "add at least 2 more frames" in printed.err) == (3, True)
    assert gate("hurts")[0] == 0
    status, printed = gate("not-ruled-out")
    assert (status, "more frames may settle it" in printed.err) == (3, True)
    report, page = json.loads((tmp_path / "out/report.json").read_text()), (tmp_path / "out/report.html").read_text()
    row = next(line for line in printed.out.splitlines() if line.startswith("Objects lost: all"))
    cells = page.partition('id="objects_lost"')[2].partition("</tr>")[0]
    assert report["verdicts"]["objects_lost"]["model"] == "not ruled out"
    assert (row.split("(%)")[1].split()[0], "not ruled out" in row) == ("1", True)
    assert ('<td class="number">1</td>' in cells, "not ruled out" in cells) == (True, True)
    assert gate("not-ruled-out", "--tolerance", "objects_lost=20,objects_invented=20", "--tolerance=lamps=40")[0] == 0


def advice(gains, harms=(), against="inconclusive"):
    """`gains` and `harms` have the verdicts of the model, CLAHE and gamma."""

    def task(kind, states):
        results = zip(("model", "clahe", "gamma"), states, (5, 8, 2), strict=True)
        methods = {m: {"verdict": state, "score": n, "difference": n, "needs_times": 2} for m, state, n in results}
        methods["model"]["against"] = {"clahe": {"verdict": against, "difference": -3}}
        return {"title": kind, "kind": kind, "unit": "%", "higher_is_better": True, "tolerance": 1, "methods": methods}

    tasks = {"detection": task("benefit", gains), "lamps": task("harm", harms or ["within tolerance"] * 3)}
    found = advise({"tasks": tasks, "cannot_judge": [], "inputs": {"frames judged": 9}, "frames": {"seconds": None}})
    return found["action"], found["method"]


def test_the_advice():
    helps, unsure, within, unsettled = "helps", "inconclusive", "within tolerance", "not ruled out"
    assert advice([helps] * 3) == ("serve", "model")
    assert advice([helps] * 3, against="worse") == ("serve", "clahe")
    assert advice([helps] * 3, [within, "hurts", within], against="worse") == ("serve", "model")
    assert advice([unsure, unsure, helps]) == ("serve", "gamma")
    assert advice([helps] * 3, [unsettled, within, within]) == ("serve", "clahe")
    assert advice([helps] * 3, [unsettled] * 3) == ("collect more", "model")
    assert advice([helps, helps, unsure], ["hurts", unsettled, within]) == ("collect more", "clahe")
    assert advice([helps, unsure, unsure], ["hurts", within, within]) == ("serve", "raw")
    assert advice([unsure] * 3) == ("collect more", None)


def lost_on(cameras, wrong, objects, changed):
    ratio = Ratio(100)
    for number, (count, total) in enumerate(zip(wrong, objects, strict=True)):
        ratio.add("raw", number, 0, total)
        ratio.add("model", number, count, total)
    task = ratio.task("lost", "", "%", "", counted=True, higher_is_better=False, kind="harm", tolerance=1)
    judged = judge_all([task], ["raw", "model"], [None] * len(wrong), cameras, {"model": np.array(changed, bool)})
    return judged["lost"]["methods"]["model"]


def test_a_clean_camera_does_not_make_up_for_a_doubtful_one():
    result = lost_on(["/a"] * 10 + ["/b"] * 10, [0] * 19 + [1], [500] * 10 + [2] * 10, [1] * 20)
    assert (result["interval"][1] < 1, result["verdict"], result["decided_on"]) == (True, "not ruled out", ["/b"])


def test_only_a_method_that_changes_no_frame_is_cleared_by_few_objects():
    def verdict(changed):
        return lost_on([None] * 6, [0] * 6, [1, 0, 0, 0, 0, 0], changed)["verdict"]

    assert (verdict([0] * 6), verdict([0] + [1] * 5)) == ("within tolerance", "not ruled out")

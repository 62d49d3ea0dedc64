import itertools
import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import onnx
import onnx.parser
import pytest

from offline_training.networks.tuned_curves import TunedCurves
from offline_training.tuning import run
from offline_training.tuning.examples import split
from weather_i2i_ros import Translator
from weather_i2i_ros.cli.main import main
from weather_i2i_ros.errors import TrainingError, WeatherError
from weather_i2i_ros.evaluation.options import Options
from weather_i2i_ros.inference.model import load_model
from weather_i2i_ros.perception.load import load_detector
from weather_i2i_ros.recordings.image_files import ImageFiles

from support.pictures import difference, save
from support.rtx import build_with_rtx

CAR, CLUTTER, SIDE = 76, 28, 20
COLUMNS, ROW = (40, 100, 200, 260), 120

# A car is a patch at its raw level. The packaged model lifts the darker clutter to that level, so less is better.
LEVEL_DETECTOR = f"""<ir_version: 8, opset_import: ["" : 17]>
g (float[1, 3, 180, 320] x) => (float[1, 5, 4] y) {{
    means = AveragePool<kernel_shape = [{SIDE}, {SIDE}], strides = [{SIDE}, {SIDE}]>(x)
    grey = ReduceMean<axes = [1]>(means)
    flat = Constant<value = int64[3] {{1, 1, -1}}>()
    cells = Reshape(grey, flat)
    which = Constant<value = int64[4] {{{", ".join(str(ROW // SIDE * 16 + left // SIDE) for left in COLUMNS)}}}>()
    levels = Gather<axis = 2>(cells, which)
    wanted = Constant<value = float {{{CAR / 255}}}>()
    sharpness = Constant<value = float {{-30.0}}>()
    error = Sub(levels, wanted)
    squared = Mul(error, error)
    exponent = Mul(squared, sharpness)
    scores = Exp(exponent)
    boxes = Constant<value = float[1, 4, 4] {{
        {", ".join(map(str, [*(left + SIDE // 2 for left in COLUMNS), *[ROW + SIDE // 2] * 4, *[SIDE] * 8]))}}}>()
    y = Concat<axis = 1>(boxes, scores)
}}"""


@pytest.fixture(autouse=True)
def counted_time(monkeypatch):
    """A second for each look at the clock, so that a budget buys the same work on any machine."""
    for module in ("engine.loop", "tuning.evolution"):
        monkeypatch.setattr(f"offline_training.{module}.time", SimpleNamespace(monotonic=itertools.count().__next__))


@pytest.fixture(scope="module")
def dusk(tmp_path_factory, drive):
    """A folder with frames/, their labels.json, and the detector as level.onnx."""
    folder, rng, images, annotations = tmp_path_factory.mktemp("dusk"), np.random.default_rng(0), [], []
    for number in range(40):
        rgb = drive.frame(number / 4, dusk=1).pixels.copy()
        for left, level in zip(COLUMNS, rng.permutation([CAR, CAR, CLUTTER, CLUTTER]), strict=True):
            rgb[ROW : ROW + SIDE, left : left + SIDE] = level
            annotations += [{"image_id": number, "category_id": 1, "bbox": [left, ROW, SIDE, SIDE]}] * int(level == CAR)
        images.append({"id": number, "file_name": save(folder / f"frames/{number}.png", rgb).name})
    labels = {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "car"}]}
    (folder / "labels.json").write_text(json.dumps(labels))
    model = onnx.parser.parse_model(LEVEL_DETECTOR)
    onnx.helper.set_model_props(model, {"names": "{0: 'car'}"})
    onnx.save(model, folder / "level.onnx")
    return folder


@pytest.fixture
def exported(monkeypatch):
    """In place of the slow export: the generators that it was given. The packaged model is written."""
    generators = []

    def export(generator, _card, folder):
        generators.append(generator)
        run.shutil.copytree(run.DEFAULT_MODEL, folder)

    monkeypatch.setattr(run, "export_model", export)
    return generators


def tune_words(dusk, out, *more):
    words = ["tune", dusk / "frames", "--labels", dusk / "labels.json", "--detector", dusk / "level.onnx", "--out", out]
    return [*map(str, words), *more]


def test_gradients_give_a_better_model_that_changes_no_other_condition(dusk, tmp_path, translator, drive, capsys):
    assert main(tune_words(dusk, tmp_path / "run", "--minutes", "4", "--class-map", "car=patch")) == 0
    report = json.loads((tmp_path / "run/report.json").read_text())
    scores = {method: result["score"] for method, result in report["tasks"]["detection"]["methods"].items()}
    assert scores.keys() == {"raw", "model", "packaged", "gamma", "clahe"}
    assert scores["model"] > 95 > 70 > scores["packaged"]
    assert (report["tuning"]["method"], report["tuning"]["frames"], len(report["frames"]["names"])) == (
        "gradients",
        30,
        10,
    )
    assert "dusk: tuned" in capsys.readouterr().out
    assert "Packaged model" in (tmp_path / "run/report.html").read_text()
    tuned = Translator(tmp_path / "run/model", backend="cpu")
    for weather in ({}, {"fog": 1}):
        rgb = drive.frame(1, **weather).pixels
        assert difference(tuned(rgb), translator(rgb)).max() <= 1
    assert build_with_rtx(tuned.model.frame_path, (1, 720, 1280, 3))


def test_a_function_is_tuned_by_evolution(dusk, tmp_path, exported):
    detect = load_detector(str(dusk / "level.onnx"))

    def function(rgb):
        found = detect(rgb)["vehicle"]
        return found.corners, found.scores, ["car"] * len(found)

    report = run.tune(
        ImageFiles(dusk / "frames"), Options(function, labels=dusk / "labels.json"), tmp_path / "run", 0.6
    )
    assert (report["tuning"]["method"], report["tuning"]["conditions"]["dusk"]["kept"]) == ("CMA-ES", True)
    assert [(type(generator), list(generator.tunings)) for generator in exported] == [(TunedCurves, ["dusk"])]


def test_when_nothing_is_better_it_says_so_and_keeps_the_start(dusk, tmp_path, capsys):
    (tmp_path / "blind.py").write_text("def detect(rgb):\n    return [[40, 120, 60, 140]], [0.9], ['car']\n")
    words = tune_words(dusk, tmp_path / "run", "--minutes", "0.1")
    words[words.index("--detector") + 1] = f"{tmp_path}/blind.py:detect"
    assert main(words) == 0
    assert "nothing better was found" in capsys.readouterr().out
    assert load_model(tmp_path / "run/model").digest == load_model().digest
    assert main(words) == 1
    assert "pass --overwrite" in capsys.readouterr().err
    assert main([*words, "--overwrite"]) == 0


def test_without_labels_clear_frames_are_put_under_simulated_weather(tmp_path, drive, exported):
    for number in range(24):
        save(tmp_path / f"frames/{number}.png", drive.frame(number, fog=number >= 20).pixels)
    seen = []

    def detect(rgb):
        seen.append(rgb.mean())
        return [[40, 100, 80, 140]], [0.9], ["car"]

    report = run.tune(ImageFiles(tmp_path / "frames"), Options(detect), tmp_path / "run", 0.1)
    assert (report["tuning"]["simulated_from"], report["tuning"]["frames"]) == ("frames", 3 * 15)
    assert {"fog", "night"} <= report["tuning"]["conditions"].keys() <= {"fog", "dusk", "night"}
    assert min(seen) < 0.3 * seen[0]
    assert "The weather is simulated" in (tmp_path / "run/report.html").read_text()


def test_mistakes_are_named_before_time_is_spent(dusk, tmp_path):
    frames, out = ImageFiles(dusk / "frames"), tmp_path / "run"
    cats = Options(lambda _: ([[0, 0, 9, 9]], [0.9], ["cat"]), labels=dusk / "labels.json")
    with pytest.raises(WeatherError, match=r"classes \(vehicle\) do not match the detector's \(cat\)"):
        run.tune(frames, cats, out, 1000)
    with pytest.raises(TrainingError, match=r"none of the labelled classes \(vehicle\); it gave cat"):
        run.tune(frames, replace(cats, no_check=True), out, 1000)
    with pytest.raises(TrainingError, match="0 clear daylight frames to stand in for --labels"):
        run.tune(frames, Options(str(dusk / "level.onnx")), out, 1000)
    assert not list(tmp_path.iterdir())


def test_a_model_that_tune_did_not_write_is_never_replaced(dusk, model_copy, capsys):
    assert main(tune_words(dusk, model_copy.parent, "--overwrite")) == 1
    assert "that tune did not write" in capsys.readouterr().err


@pytest.mark.parametrize("rate", [None, 5, 30])
def test_whole_segments_are_held_back(rate):
    stamps = {str(number): rate and number / rate for number in range(600)}
    to_fit, held_back = (np.array(names, int) for names in split(stamps, "frames"))
    assert sorted([*to_fit, *held_back]) == list(range(600))
    runs = np.split(held_back, np.flatnonzero(np.diff(held_back) > 1) + 1)
    assert min(map(len, runs)) >= 30
    assert 0.15 < len(held_back) / 600 < 0.35


def test_a_drive_too_short_to_split_is_refused():
    with pytest.raises(TrainingError, match="too short to hold any back"):
        split({str(number): number / 30 for number in range(100)}, "labelled frames")

"""Which changes outdate an output. No job is run here; a signed receipt stands for one."""

import json
import os
from dataclasses import replace
from pathlib import Path

import pytest

from weather_i2i_ros.evaluation.options import Options
from weather_i2i_ros.fleet.run import _jobs
from weather_i2i_ros.fleet.work import Evaluation
from weather_i2i_ros.inference.model import load_model
from weather_i2i_ros.processing.translate import TranslateOptions

from support.toy_models import yolo_blocks


@pytest.fixture
def work(tmp_path, monkeypatch, model_copy):
    monkeypatch.chdir(tmp_path)
    for name in ("bag/metadata.yaml", "bag/0.mcap", "far/0.png", "mine/detector.py", "out/bag/report.json"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("old")
    Path("bag/linked").symlink_to("../far")
    return Evaluation(TranslateOptions(model=str(model_copy)), Options(detector="mine.detector:find"))


def job(work, source="bag/metadata.yaml"):
    return _jobs([Path(source)], Path("out"), work)[0]


def edit(name, old, new):
    Path(name).write_text(Path(name).read_text().replace(old, new))


CHANGES = {
    "reach": lambda: edit("model/card.yaml", "reach: 0.8", "reach: 0.801"),
    "the bag beside its metadata": lambda: edit("bag/0.mcap", "old", "newer"),
    "a linked folder": lambda: edit("far/0.png", "old", "newer"),
    "a frame's name": lambda: Path("far/0.png").rename("far/1.png"),
    "an older file of the same size": lambda: os.utime("bag/0.mcap", (1, 1)),
    "the detector's module": lambda: edit("mine/detector.py", "old", "newer"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_what_changes_the_result_outdates_it(work, change):
    job(work).receipt.sign("")
    assert job(work).kept()
    CHANGES[change]()
    assert not job(work).kept()


def test_an_onnx_detectors_settings_outdate_it(work):
    Path("mine.onnx").write_text("graph")
    work = replace(work, evaluation=Options(detector="mine.onnx"))
    job(work).receipt.sign("")
    assert job(work).kept()
    Path("mine.yaml").write_text("size: 640")
    assert not job(work).kept()


def test_options_count_and_a_models_folder_and_name_do_not(work):
    job(work).receipt.sign("")
    edit("model/card.yaml", "name: default", "name: mine")
    moved = TranslateOptions(model=str(Path("model").rename("moved")), overwrite=True)
    assert job(replace(work, translation=moved)).kept()
    assert not job(replace(work, translation=replace(moved, bit_depth=12))).kept()
    assert not job(Evaluation(moved, replace(work.evaluation, void=0))).kept()


def test_a_run_of_0_2_0_resumes(work):
    words = ["--camera=/cam", "--model=model", "--style=0", "--strength=1.0", "--backend=auto", "--max-frames=600"]
    words += ["--detector=none", "--sweep", "--void=255", "--sequence"]
    files = [[str(Path("bag/0.mcap").resolve()), 1, 3, Path("bag/0.mcap").stat().st_mtime_ns]]
    stored = {"command": ["0.2.0", "evaluate", load_model().digest, *words], "files": files}
    Path("out/.fleet").mkdir()
    Path("out/.fleet/0.json").write_text(json.dumps({"inputs": stored, "text": "as it was"}))
    Path("out/bag").rename("out/0")

    def kept(**changes):
        translation = replace(work.translation, cameras=("/cam",), sequence=True, **changes)
        return job(
            Evaluation(translation, Options(detector=None, sweep=("raindrops", "dirt", "fog", "composite"))),
            "bag/0.mcap",
        ).kept()

    assert (kept().text, kept().older_release) == ("as it was", "0.2.0")
    assert (kept(strength=0.5), kept(overwrite=True)) == (None, None)
    os.utime("model/card.yaml", (2**32, 2**32))  # 0.2.0 did not record the card, so any later edit counts.
    assert not kept()


def test_an_edit_to_a_yolo_text_file_outdates_it(work):
    work = replace(work, evaluation=Options(labels=yolo_blocks(Path("set"), 1)))
    job(work).receipt.sign("")
    assert job(work).kept()
    Path("set/labels/val/0.txt").write_text("")
    assert not job(work).kept()

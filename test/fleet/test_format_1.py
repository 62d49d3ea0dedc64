"""A run that 0.2.0 began. Its report is as that wrote it, less the pictures; its receipt's paths are made relative."""

import json
import shutil
from pathlib import Path

import pytest

from weather_i2i_ros.cli.main import main
from weather_i2i_ros.errors import RecordingError
from weather_i2i_ros.fleet.merge import merge
from weather_i2i_ros.fleet.receipts import fingerprint

from support.toy_models import labelled_blocks

STORED = Path(__file__).with_name("run_0.2.0")


def test_it_resumes_and_merges_but_does_not_vouch_for_another_model(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", f"{STORED.parents[1]}:{STORED.parents[2]}")
    for name in ("one", "two"):
        labelled_blocks(Path("truth", name), 6)[0].rename(name)
    receipt = json.loads((STORED / "receipt.json").read_text())
    receipt["inputs"]["files"] = [fingerprint(Path(entry[0]))[:4] for entry in receipt["inputs"]["files"]]
    Path("out/.fleet").mkdir(parents=True)
    Path("out/.fleet/one.json").write_text(json.dumps(receipt))
    shutil.copytree(STORED, "out/one")

    words = "evaluate one two --out out --detector support.toy_models:find_blocks --labels truth/{name}/labels.json"
    assert main([*words.split(), "--fail-if", "hurts"]) == 3
    assert "report on one is of another model" in capsys.readouterr().err
    report = json.loads(Path("out/report.json").read_text())
    assert {name: own["state"] for name, own in report["recordings"].items()} == {"one": "kept", "two": "done"}
    assert Path("out/one/report.json").read_bytes() == (STORED / "report.json").read_bytes()
    assert [list(report["tasks"][key]["by_recording"]) for key in ("detection", "detection_2")] == [["one"], ["two"]]


def test_its_netted_harms_are_never_taken_as_ruled_out():
    report = merge(dict.fromkeys("abcdef", STORED / "report.json"))
    assert report["tasks"]["detection"]["frames"] == 36
    assert report["tasks"]["objects_lost"]["methods"]["model"]["interval"] == [0, 0]
    assert (report["verdicts"]["objects_lost"]["model"], report["cannot_judge"]) == ("not ruled out", [])


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "report.json").write_text('{"format_version": 3}')
    with pytest.raises(RecordingError, match="upgrade"):
        merge({"a": tmp_path / "report.json"})

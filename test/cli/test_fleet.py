import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import onnx.parser
import psutil
import pytest

from weather_i2i_ros.cli.main import main
from weather_i2i_ros.fleet.names import names_of
from weather_i2i_ros.fleet.runners import on_ray

from support import bags
from support.isolation import PROGRAM, isolated
from support.pictures import load, save
from support.toy_models import labelled_blocks

SUPPORT = Path(__file__).parents[1] / "support"


def run(*words):
    return main(list(map(str, words)))


def states(folder):
    return {
        name: entry["state"] for name, entry in json.loads((folder / "report.json").read_text())["recordings"].items()
    }


@pytest.fixture
def drives(tmp_path, fog):
    (tmp_path / "bad.mcap").write_bytes(b"not a bag")
    good = [bags.write_ros2(tmp_path / name, [bags.frame_entry(n, fog) for n in range(3)]) for name in ("a", "-b c")]
    return good[0], tmp_path / "bad.mcap", good[1]


def test_a_bad_bag_stops_nothing_and_a_rerun_does_only_what_is_left(drives, tmp_path, fog, capsys):
    out = tmp_path / "out"
    assert run("translate", *drives, "--strength", 0.5, out) == 1
    assert states(out) == {"a": "done", "bad": "failed", "-b c": "done"}
    assert "bad.mcap" in capsys.readouterr().err
    assert run("translate", drives[0], tmp_path / "alone", "--strength", 0.5) == 0
    assert bags.read_back(out / "a") == bags.read_back(tmp_path / "alone")

    written = (out / "a/metadata.yaml").stat().st_mtime_ns
    bags.write_mcap(drives[1], [bags.frame_entry(0, fog)])
    assert run("translate", *drives, out, "--strength", 0.5) == 0
    assert states(out) == {"a": "kept", "bad": "done", "-b c": "kept"}
    assert (out / "a/metadata.yaml").stat().st_mtime_ns == written

    assert run("translate", drives[0], out, "--jobs", 1) == 1  # Another strength: neither kept nor replaced unasked.
    assert "--overwrite" in capsys.readouterr().err
    assert run("translate", drives[0], out, "--jobs", 1, "--overwrite") == 0
    assert states(out) == {"a": "done"}


def test_a_changed_card_redoes_the_picture(tmp_path, capsys):
    graph = "g (float[1, 3, H, W] x) => (float[1, 3, H, W] y) { y = Mul(x, x) }"
    (tmp_path / "model").mkdir()
    onnx.save(
        onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 18]> {graph}'), tmp_path / "model/network.onnx"
    )
    save(tmp_path / "in/0.png", np.full((32, 32, 3), 64, np.uint8))
    (tmp_path / "in/1.png").write_bytes(b"no picture")
    levels = []
    for low in (0, -1):
        card = f"format_version: 1\nname: mine\nkind: image\nwidth: 32\nheight: 32\nvalue_range: [{low}, 1]\n"
        (tmp_path / "model/card.yaml").write_text(card)
        words = "--model", tmp_path / "model", "--jobs=1", "--overwrite"
        assert run("translate", tmp_path / "in", tmp_path / "out", *words) == 0
        levels.append(load(tmp_path / "out/in/0.png").max())
    assert levels == [16, 159]
    assert "skipped 1.png" in capsys.readouterr().err

    # A run that fails to replace the output leaves it standing.
    assert run("translate", tmp_path / "in", tmp_path / "out", *words, "--backend=none") == 1
    assert run("translate", tmp_path / "in", tmp_path / "out", *words) == 0
    assert states(tmp_path / "out") == {"in": "kept"}


def test_a_forgotten_output_does_not_turn_the_last_bag_into_one(drives, capsys):
    assert run("translate", *drives, "--overwrite") == 1
    assert "holds other files" in capsys.readouterr().err
    assert len(bags.read_back(drives[2])) == 3


def test_names_are_the_recordings_own_unless_they_clash():
    assert names_of([Path("x/a.db3.zstd"), Path("y/b/metadata.yaml"), Path("c.mp4")]) == ["a", "b", "c.mp4"]
    assert names_of([Path("/d/mon/front"), Path("/d/tue/front.mcap")]) == ["mon_front", "tue_front"]
    with pytest.raises(ValueError, match="given twice"):
        names_of([Path("a"), Path("./a")])


def test_evaluations_are_merged_and_a_crash_is_one_failure(tmp_path, capsys):
    for name in ("one", "<two>", "crash"):
        frames, labels = labelled_blocks(tmp_path / "truth" / name, count=6)
        frames.rename(tmp_path / name)
    save(tmp_path / "crash/0.png", np.zeros((120, 200, 3), np.uint8))
    (tmp_path / "detector.py").write_text(
        "import os, sys\n"
        f"sys.path.insert(0, {str(SUPPORT.parent)!r})\n"
        "from support.toy_models import find_blocks\n"
        "found = find_blocks\n"
        "find_blocks = lambda rgb: found(rgb) if rgb.any() else os.kill(os.getpid(), 9)\n"
    )
    words = ["evaluate", *(tmp_path / name for name in ("one", "<two>", "crash")), "--out", tmp_path / "out"]
    words += ["--detector", f"{tmp_path}/detector.py:find_blocks", "--labels"]
    assert run(*words, labels) == 1
    assert "{name}" in capsys.readouterr().err
    assert run(*words, tmp_path / "truth/{name}/labels.json") == 1
    report, page = json.loads((tmp_path / "out/report.json").read_text()), (tmp_path / "out/report.html").read_text()
    assert states(tmp_path / "out") == {"one": "done", "<two>": "done", "crash": "failed"}
    assert (report["tasks"]["detection"]["frames"], report["verdicts"]["detection"]["model"]) == (12, "inconclusive")
    assert ("<two>" in page, "ended by signal 9" in page) == (False, True)


def test_stopping_the_run_stops_its_jobs(tmp_path):
    frames, _ = labelled_blocks(tmp_path, count=2)
    (tmp_path / "slow.py").write_text(f"import time\nopen({str(tmp_path / 'began')!r}, 'w')\ntime.sleep(600)")
    words = ["evaluate", frames, "--jobs=1", "--out", tmp_path / "out", "--detector", f"{tmp_path}/slow.py:f"]
    with subprocess.Popen([*PROGRAM, *map(str, words)]) as process:
        while not (tmp_path / "began").exists() and process.poll() is None:
            time.sleep(0.05)
        (job,) = psutil.Process(process.pid).children()
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 130
    assert not job.is_running()


@pytest.fixture
def mock_ray(monkeypatch):
    ray = Mock(**{"init.side_effect": ConnectionError("nothing listens")})
    monkeypatch.setitem(sys.modules, "ray", ray)
    monkeypatch.setattr(os, "environ", {key: value for key, value in os.environ.items() if key != "RAY_ADDRESS"})
    return ray


@pytest.mark.parametrize(
    ("given", "variable"), [("local", ""), ("", ""), ("auto", "local"), ("auto", "other://x"), ("other://x:1", "")]
)
def test_no_address_lets_ray_start_a_cluster(drives, tmp_path, mock_ray, capsys, given, variable):
    os.environ["RAY_ADDRESS"] = variable
    assert run("translate", drives[0], tmp_path / "out", "--ray", given) == 1
    assert f"{'RAY_ADDRESS' if variable else '--ray'} must name a running cluster" in capsys.readouterr().err
    assert not mock_ray.mock_calls


@pytest.mark.parametrize(
    ("given", "variable", "used"),
    [("auto", "", "auto"), ("auto", "127.0.0.1:7", "127.0.0.1:7"), ("ray://127.0.0.1:7", "local", "ray://127.0.0.1:7")],
)
def test_a_running_clusters_address_reaches_ray(drives, tmp_path, mock_ray, given, variable, used):
    os.environ["RAY_ADDRESS"] = variable
    assert run("translate", drives[0], tmp_path / "out", "--ray", given) == 1
    assert (mock_ray.init.call_args.args, os.environ["RAY_ENABLE_AUTO_CONNECT"]) == ((used,), "0")


def test_jobs_limits_how_many_run_on_ray_at_once(mock_ray):
    mock_ray.init.side_effect = None
    mock_ray.remote().return_value.remote.side_effect = lambda job: job
    mock_ray.wait.side_effect = lambda pending: (pending[:1], pending[1:])
    assert [job for job, _ in on_ray("abc", 2, "127.0.0.1:7", 0)] == ["a", "b", "c"]
    assert [len(call.args[0]) for call in mock_ray.wait.mock_calls] == [2, 2, 1]


def test_two_ray_workers_share_the_bags(drives, tmp_path):
    pytest.importorskip("ray")
    # Without this file, Ray's head asks cloud metadata services where it is, even with usage statistics off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    environment = os.environ | {"HOME": str(tmp_path), "RAY_USAGE_STATS_ENABLED": "0"}
    words = [sys.executable, SUPPORT / "ray_cluster.py", "translate", *drives, tmp_path / "out"]
    result = isolated(words, env=environment | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"})
    assert result.returncode == 1, result.stderr
    recordings = json.loads((tmp_path / "out/report.json").read_text())["recordings"]
    assert {entry["text"].splitlines()[0] for entry in recordings.values()} == {"on worker 0", "on worker 1"}
    assert states(tmp_path / "out") == {"a": "done", "bad": "failed", "-b c": "done"}
    assert len(bags.on(tmp_path / "out/a", "/cam/sunny/image")) == 3

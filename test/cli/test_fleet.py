import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from weather_i2i_ros.cli.main import main
from weather_i2i_ros.fleet.jobs import names_of
from weather_i2i_ros.fleet.merge import merge

from support import bags
from support.isolation import PROGRAM, isolated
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
    (tmp_path / "detector.py").write_text(
        "import os, sys\n"
        f"sys.path.insert(0, {str(SUPPORT.parent)!r})\n"
        "from support.toy_models import find_blocks\n"
        "if os.path.basename(sys.argv[2]) == 'crash': os.kill(os.getpid(), 9)\n"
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


def test_two_ray_workers_share_the_bags(drives, tmp_path):
    pytest.importorskip("ray")
    # Without this file, Ray's head asks cloud metadata services where it is, even with usage statistics off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    environment = os.environ | {"HOME": str(tmp_path), "RAY_USAGE_STATS_ENABLED": "0"}
    words = [sys.executable, SUPPORT / "ray_cluster.py", "translate", *drives, tmp_path / "out"]
    result = isolated(words, env=environment | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"})
    assert "workers: 2" in result.stdout, result.stderr
    assert states(tmp_path / "out") == {"a": "done", "bad": "failed", "-b c": "done"}
    assert len(bags.on(tmp_path / "out/a", "/cam/sunny/image")) == 3

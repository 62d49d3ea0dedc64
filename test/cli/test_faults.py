"""A full disk, a kill, and what the commands do on the network."""

import re
import shlex
import shutil
import subprocess
import sys
import time
from fractions import Fraction

import numpy as np
import pytest

from offline_training.methods.guided import distance
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.recordings.video import write_video

from support import bags
from support.guided import TINY, write_domains
from support.isolation import PROGRAM, isolated
from support.pictures import save


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("inputs"), np.random.default_rng(0)
    frames = rng.integers(90, 170, (24, 180, 320, 3), np.uint8)
    bags.write_ros2(folder / "bag", [bags.frame_entry(number, rgb) for number, rgb in enumerate(frames)])
    write_video(folder / "video.mp4", Fraction(10), ((n / 10, Frame(rgb, bgr=False)) for n, rgb in enumerate(frames)))
    for number, rgb in enumerate(frames):
        save(folder / f"stills/{number}.png", rgb)
        save(folder / f"sunny/{number}.png", rgb)
    write_domains(folder / "domains")
    distance.backbone()  # Into the cache, since the commands run with no route out.
    return folder


def command(inputs, text, out):
    return [*PROGRAM, *(word.replace("IN", str(inputs)).replace("OUT", str(out)) for word in text.split())]


TRAIN = "train dirt-small --data IN/domains --out OUT " + " ".join(f"--set={s}" for s in (*TINY, "steps=2"))
WRITERS = {
    "bag": "translate IN/bag OUT",
    "video": "translate IN/video.mp4 OUT.mp4",
    "image": "translate IN/stills/0.png OUT.png",
    "stills": "occlude IN/stills OUT --kind dirt --masks OUT_masks",
    "report": "evaluate IN/stills --detector none --max-frames 3 --out OUT",
    "pairs": "pair IN/stills IN/sunny --no-register --out OUT",
    "checkpoint": TRAIN,
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_is_named_and_leaves_nothing_that_looks_whole(inputs, tmp_path, name):
    disk, size = shlex.quote(str(tmp_path)), "400k" if name == "checkpoint" else "24k"
    run = shlex.join(command(inputs, WRITERS[name], tmp_path / "out"))
    result = isolated(["sh", "-c", f"mount -t tmpfs -o size={size} none {disk} && {run}; echo $?; find {disk} -type f"])
    status, *left = result.stdout.splitlines()
    assert (status, "Traceback" in result.stderr) == ("1", False), result.stderr
    assert re.search("No space left|disk is full|MB free", result.stderr)
    records_of_a_run = r"/(tensorboard/|pictures/|config\.yaml|history\.json|train\.log)"
    assert [path for path in left if not re.search(records_of_a_run, path)] == []


@pytest.mark.parametrize("name", ["bag", "video", "stills"])
def test_a_kill_while_writing_leaves_only_a_hidden_draft(inputs, tmp_path, name):
    never_ends = (
        "import os, time; os.fsync = lambda _: time.sleep(99); from weather_i2i_ros.cli.main import main; main()"
    )
    words = command(inputs, WRITERS[name], tmp_path / "out")
    with subprocess.Popen([sys.executable, "-c", never_ends, *words[len(PROGRAM) :]]) as process:
        while not any(path.suffix for path in tmp_path.glob(".*/**/*")) and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    assert {path.name[:9] for path in tmp_path.iterdir()} == {".partial-"}


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
@pytest.mark.parametrize(
    "text",
    [
        *(WRITERS[name] for name in ("stills", "report", "pairs", "checkpoint")),
        "translate IN/bag IN/video.mp4 OUT",
        "inspect IN/bag",
        "doctor",
        "demo --seconds 1 --out OUT",
    ],
    ids=lambda text: text.split()[0],
)
def test_no_command_reaches_beyond_loopback(inputs, tmp_path, text):
    """`estimate` is a stage of this `train`. With no route out, an attempt would fail, and still show."""
    trace = ["strace", "-f", "--seccomp-bpf", "-o", tmp_path / "calls", "-e", "trace=connect,sendto,sendmsg,sendmmsg"]
    result = isolated([*trace, *command(inputs, text, tmp_path / "out")])
    assert result.returncode == 0, result.stderr
    calls = (tmp_path / "calls").read_text()
    addresses = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', calls))
    assert addresses == ({"127.0.0.1"} if text.startswith("demo") else set())

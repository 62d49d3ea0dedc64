"""Clocks that are off, and pairs that do not show the same places."""

import csv
import functools
import os
from pathlib import Path

import cv2
import numpy as np
import pytest

from offline_training.pairing.run import Options, pair
from weather_i2i_ros.cli.main import main
from weather_i2i_ros.errors import RecordingError
from weather_i2i_ros.evaluation.options import Options as EvaluateOptions
from weather_i2i_ros.evaluation.plan import Plan
from weather_i2i_ros.evaluation.sample import Sample
from weather_i2i_ros.recordings.image_files import ImageFiles

from support import bags
from support.pictures import load, packed, save

QUICK = Options(register=False, spacing_m=3)


@pytest.fixture(scope="module")
def street(drive):
    """The view from so many metres along, to half a metre."""

    @functools.cache
    def view(halves, dusk):
        return cv2.resize(drive.frame(halves / 22, dusk=dusk).pixels, (160, 90), interpolation=cv2.INTER_AREA)

    return lambda metres, dusk=0: view(round(2 * metres), dusk)


def steady(t):
    return 10 * t


def surging(t):
    return 10 * t - 14 * np.sin(t / 2)


def slowing(t):
    return 14 * t - 0.3 * t**2


def bend(metres):
    return 50 * np.sin(metres / 50), 50 * (1 - np.cos(metres / 50))


def folder(path, street, along, dusk=0, ahead=lambda t: 0, bias=0):
    """Frames named by their true metres, with positions whose clock is `ahead`."""
    rows = ["file,time,x,y"]
    for t in np.arange(0, 14, 0.1):
        name = f"{round(100 * along(t))}.png"
        save(path / name, street(along(t), dusk))
        x, y = bend(along(t - ahead(t)))
        rows.append(f"{name},{t},{x + bias},{y}")
    (path / "poses.csv").write_text("\n".join(rows))
    return path


def rows_of(out):
    return list(csv.DictReader((out / "pairs.csv").read_text().splitlines()))


def test_a_bags_gps_clock_is_found(tmp_path, street):
    def record(name, dusk, ahead):
        frames = [bags.frame_entry(n, street(n, dusk), rate=10) for n in range(100)]
        fixes = [bags.fix_entry(bags.at(t, 1), *bags.degrees(10 * (t - ahead), 0)) for t in range(13)]
        return bags.write_ros2(tmp_path / name, frames + fixes)

    lines = pair([record("a", 1, 1.5)], record("s", 0, 0), tmp_path / "out", QUICK)
    assert "clock to be 1.5 s ahead" in "".join(lines)
    assert all(row["adverse"][-10:] == row["sunny"][-10:] for row in rows_of(tmp_path / "out"))


@pytest.mark.parametrize(("ours", "theirs", "bias"), [(0, 0, 0), (1.5, 0, 0), (0, -1.23, 0), (-2, 0.7, 0), (0.8, 0, 5)])
def test_either_clock_is_found_at_varying_speed_round_a_bend(tmp_path, street, ours, theirs, bias):
    adverse = folder(tmp_path / "a", street, surging, 1, lambda t: ours, bias)
    sunny = folder(tmp_path / "s", street, slowing, 0, lambda t: theirs)
    lines = pair([adverse], sunny, tmp_path / "out", QUICK)
    rows = rows_of(tmp_path / "out")
    apart = np.array([abs(int(Path(row["adverse"]).stem) - int(Path(row["sunny"]).stem)) / 100 for row in rows])
    assert len(rows) > 15
    assert np.abs(apart - [float(row["distance_m"]) for row in rows]).max() < 1
    assert ("corrected" in "".join(lines)) == bool(ours or theirs)


@pytest.mark.parametrize("ahead", [lambda t: 0.4 * t, lambda t: 2 * (t > 7)], ids=["drift", "step"])
def test_a_clock_that_cannot_be_corrected_stops_the_run(tmp_path, street, ahead):
    adverse, sunny = folder(tmp_path / "a", street, steady, 1, ahead), folder(tmp_path / "s", street, slowing)
    with pytest.raises(RecordingError, match="do not show the same places"):
        pair([adverse], sunny, tmp_path / "out", QUICK)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("steady_clock", [True, False])
def test_an_evaluation_corrects_the_clock_too_or_leaves_the_reference_frames_out(tmp_path, street, steady_clock):
    adverse = folder(tmp_path / "a", street, steady, 1, lambda t: 1.5 if steady_clock else 0.4 * t)
    options = EvaluateOptions(detector=None, reference=folder(tmp_path / "s", street, steady), max_frames=10)
    plan = Plan(ImageFiles(adverse), options, tmp_path)
    assert ("same places" in str(plan.left_out), not plan.reference.matched) == (not steady_clock,) * 2
    for name, other in plan.reference.matched.items():
        metres = abs(int(Path(name).stem) - int(Path(other).stem)) / 100
        assert metres <= 1
        assert plan._distance(Sample(0, name, {}, plan.reference.frame_for(name)), "raw", other) < metres + 0.5


def test_folders_out_of_step_are_refused_unless_trusted(tmp_path, street, capsys):
    for number in range(30):
        save(tmp_path / f"a/{number}.png", street(2 * number + 12, 1))
        save(tmp_path / f"s/{number}.png", street(2 * number))
    words = ["pair", str(tmp_path / "a"), str(tmp_path / "s"), "--out", str(tmp_path / "out"), "--no-register"]
    assert main(words) == 1
    assert "matched by name" in capsys.readouterr().err
    assert main([*words, "--no-check"]) == 0


def test_a_given_bit_depth_reaches_the_pairs(tmp_path):
    for side in "as":
        (tmp_path / side).mkdir()
        (tmp_path / side / "0.png").write_bytes(packed(np.full((16, 16), 512, np.uint16)))
    assert main(["pair", str(tmp_path / "a"), str(tmp_path / "s"), "--out", str(tmp_path / "o"), "--bit-depth=12"]) == 0
    assert load(tmp_path / "o/adverse/0.png").max() == 32


@pytest.mark.parametrize(
    ("adverse", "sunny", "same"),
    [
        ("gardens_point/night_right", "gardens_point/day_left", True),
        ("stromovka/snow", "stromovka/leaves", True),
        ("gardens_point/night_right", "stromovka/leaves", False),
    ],
)
def test_real_walks_pair_with_their_own_route_alone(tmp_path, adverse, sunny, same):
    data = Path(os.environ.get("WEATHER_I2I_DATA", "nowhere")) / "pairs"
    if not data.is_dir():
        pytest.skip("WEATHER_I2I_DATA has no pairs")
    for side, source in (("a", adverse), ("s", sunny)):
        (tmp_path / side).mkdir()
        for number, file in enumerate(sorted((data / source).glob("*.jpg"))[:100]):
            (tmp_path / side / f"{number}.jpg").symlink_to(file)
    words = ["pair", str(tmp_path / "a"), str(tmp_path / "s"), "--out", str(tmp_path / "out"), "--no-register"]
    assert (main(words) == 0) == same

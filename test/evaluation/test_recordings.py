"""A bag's cameras and their labels, `frames`, and a folder from `pair`."""

import json

import numpy as np
import pytest

from weather_i2i_ros.cli.main import main
from weather_i2i_ros.errors import WeatherError
from weather_i2i_ros.evaluation.options import Options
from weather_i2i_ros.evaluation.pair_folder import read_test_split
from weather_i2i_ros.evaluation.plan import Plan
from weather_i2i_ros.perception.label_names import match_labels
from weather_i2i_ros.recordings.cameras import open_cameras, short_names
from weather_i2i_ros.reporting.page import render

from support import bags
from support.evaluations import TOY_DETECTOR, planted, run, scores
from support.pictures import difference, load, save
from support.toy_models import blocks_scene, yolo_lines
from support.videos import write_clip

FRONT, REAR = "/rig/front/image_raw", "/rig/rear/image_raw"


def scene(topic, number):
    rgb = blocks_scene(number)[0]
    return rgb if topic == FRONT else np.roll(rgb, -40, axis=0)[:, ::-1] + np.uint8(1)


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """Twelve seconds at 1 Hz. Each frame is recorded 30 ms after its stamp."""
    entries = (bags.frame_entry(n, scene(topic, n), topic, rate=1) for n in range(12) for topic in (FRONT, REAR))
    late = [(topic, time + 30_000_000, message) for topic, time, message in entries]
    return bags.write_ros2(tmp_path_factory.mktemp("rig") / "monday", late)


def test_short_names():
    assert list(short_names(["/a/front/camera", "/a/rear/camera"]).values()) == ["front", "rear"]
    assert list(short_names(["/cam/0", "/cam/1"]).values()) == ["cam_0", "cam_1"]
    assert len(set(short_names(["/a_b/c", "/a/b_c", ""]).values())) == 3


def test_every_camera_is_in_one_report_and_harm_on_one_is_harm(rig):
    report = run(rig, planted(lambda rgb: np.full_like(rgb, 130) if rgb[-1, 0, 0] % 2 else rgb), max_frames=12)
    changed, lost = (report["tasks"][key] for key in ("changed", "objects_lost"))
    assert {t: (own["frames"], own["methods"]["model"]["score"]) for t, own in changed["cameras"].items()} == {
        FRONT: (6, 0),
        REAR: (6, 100),
    }
    assert (lost["methods"]["model"]["decided_on"], lost["stretches"]) == ([REAR], 6)  # The cameras share their time.
    assert lost["cameras"][FRONT]["methods"]["model"]["verdict"] == "within tolerance"
    assert report["tasks"]["flicker"]["frames"] == 10
    assert REAR in report["advice"]["reasons"][0]
    assert "By camera" in render("report.html", **report).decode()


def test_frames_are_exported_labelled_and_found_again(rig, tmp_path):
    out = tmp_path / "set/images"
    assert main(["frames", str(rig), str(out), "--camera", FRONT, "--every", "2"]) == 0
    assert sorted(path.name for path in out.glob("*.jpg")) == [f"front_{n:06d}.jpg" for n in range(0, 12, 2)]
    assert difference(load(out / "front_000004.jpg"), scene(FRONT, 4)).mean() < 1
    for number in range(0, 12, 2):
        (out / f"front_{number:06d}.txt").write_text(yolo_lines(number, 0))
    (out / "classes.txt").write_text("car")
    assert main(["frames", str(rig), str(out)]) == 1
    report = run(rig, planted(np.copy), labels=out)
    assert (scores(report, "detection")["raw"], report["inputs"]["frames judged"]) == (100, 6)
    assert any(f"No frame of {REAR} has labels" in warning for warning in report["warnings"])

    for path in out.glob("front*"):
        path.rename(path.with_name(path.name.replace("front", "rear")))
    with pytest.raises(WeatherError, match="probably another camera's"):
        run(rig, planted(np.copy), labels=out)


@pytest.mark.parametrize(
    "name",
    [
        "000003.jpg",
        "3.txt",
        "frame0003.jpg",
        "0000000003.png",
        "images\\Front\\frame_3.png",
        "000003_front_jpg.rf.0123456789abcdef0123456789abcdef.jpg",
        "1700000003.000000000.png",
        "1700000003.03.png",
        "1700000003000000000.png",
        "front-1700000003030.jpg",
        "1700000003_30000000.jpg",
    ],
)
def test_a_bags_frame_is_found_by_number_or_stamp(rig, name):
    others = ["rear_000003.jpg", "1700000003.5.png", "front_1800000000.0.png"]
    assert match_labels(open_cameras(rig, topics=[FRONT]), [name, *others]) == {"000003": name}


@pytest.mark.parametrize(
    ("topics", "names", "cause"),
    [
        ([], ["000003.jpg"], "does not say which camera"),
        ([FRONT], ["rear/000003.jpg"], f"another camera's: they are named after {REAR}"),
        ([FRONT], ["a_000003.jpg", "b_000005.jpg"], "several drives"),
        ([FRONT], ["a/000003.jpg", "b/000003.jpg"], "both labels of frame"),
        ([FRONT], ["1.jpg", "12.jpg"], "numbered from 1"),
    ],
)
def test_names_that_could_be_another_frames_are_refused(rig, topics, names, cause):
    with pytest.raises(WeatherError, match=cause):
        match_labels(open_cameras(rig, topics=topics), names)


def test_among_many_drives_labels_a_drive_finds_its_own(rig):
    names = ["monday_rear_3.jpg", "tuesday_rear_3.jpg", "tuesday_rear_4.jpg"]
    assert match_labels(open_cameras(rig), names) == {"rear_000003": names[0]}


def test_a_videos_frames(tmp_path):
    write_clip(tmp_path / "a.mp4", [blocks_scene(n)[0] for n in range(3)])
    assert main(["frames", str(tmp_path / "a.mp4"), str(tmp_path / "out")]) == 0
    names = sorted(path.name for path in (tmp_path / "out").glob("*.jpg"))
    assert match_labels(open_cameras(tmp_path / "a.mp4"), names) == {f"00000{n}": names[n] for n in range(3)}


def test_a_folder_from_pair_is_judged_on_its_test_split(tmp_path, monkeypatch):
    folder, rows = tmp_path / "pairs", ["adverse,sunny,split"]
    for number, split in enumerate(["train", "val", "test", "test"]):
        save(folder / f"adverse/{number}.png", blocks_scene(number)[0] // 2)
        save(folder / f"sunny/{9 - number}.png", blocks_scene(number)[0])
        rows.append(f"adverse/{number}.png,sunny/{9 - number}.png,{split}")
    (folder / "pairs.csv").write_text("\n".join(rows))
    split = read_test_split(folder, False, 0)
    plan = Plan(split.adverse, Options(detector=None), tmp_path, split=split)
    assert plan.reference.matched == {"adverse/2.png": "sunny/7.png", "adverse/3.png": "sunny/6.png"}

    monkeypatch.setattr(Plan, "against_reference", lambda _: ())  # Those measures load large networks.
    words = ["evaluate", "--detector", TOY_DETECTOR, "--overwrite", "--out", str(tmp_path / "out")]
    for given in ([folder], [folder / "adverse", "--reference", folder / "sunny"]):
        assert main([*words, *map(str, given)]) == 0
        assert json.loads((tmp_path / "out/report.json").read_text())["frames"]["names"] == list(split.pairs)
    (folder / "pairs.csv").write_text("\n".join(rows[:3]))
    assert main([*words, str(folder)]) == 1


@pytest.mark.parametrize("count", [6, 10])
def test_frames_of_other_places_get_no_paired_measure(tmp_path, drive, translator, monkeypatch, count):
    for number in range(count):
        save(tmp_path / f"fog/{number}.png", drive.frame(3 * number, fog=0.3).pixels)
        save(tmp_path / f"sunny/{number}.png", drive.frame(3 * ((number + count // 2) % count)).pixels)
    monkeypatch.setattr("weather_i2i_ros.evaluation.measures.realism.inception", lambda: lambda rgb: rgb.mean((0, 1)))
    report = run(tmp_path / "fog", translator, reference=tmp_path / "sunny", segmenter=lambda rgb: rgb[..., 0] // 99)
    assert not report["tasks"].keys() & {"psnr", "localisation", "segmentation", "detection"}
    assert any("other places" in warning for warning in report["warnings"])

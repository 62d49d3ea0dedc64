import hashlib
import itertools
import json
import shlex
import shutil
import subprocess
import time
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np
import pytest

from weather_i2i_ros import Translator
from weather_i2i_ros.cli.main import main
from weather_i2i_ros.errors import WeatherError
from weather_i2i_ros.evaluation.options import Options
from weather_i2i_ros.evaluation.run import evaluate
from weather_i2i_ros.inference.model import load_model
from weather_i2i_ros.recordings.paths import open_recording

from support import bags, toy_models
from support.evaluations import TOY_DETECTOR, hurt, planted, run, scores
from support.pictures import load, save
from support.toy_models import bright_or_dark, find_blocks, labelled_blocks


def test_swapped_red_and_green_are_caught(tmp_path):
    frames, _ = labelled_blocks(tmp_path)
    report = run(frames, planted(lambda rgb: rgb[..., [1, 0, 2]].copy()), detector=None)
    assert hurt(report) == {"lamps"}
    assert scores(report, "lamps") == {"raw": 0, "gamma": 0, "clahe": 0, "model": 100}


@pytest.mark.parametrize("labelled", [False, True])
def test_small_objects_blurred_away_are_caught(tmp_path, labelled):
    frames, labels = labelled_blocks(tmp_path)

    def blur_cars(rgb):
        return np.vstack([rgb[:35], cv2.medianBlur(rgb[35:], 9)])

    report = run(frames, planted(blur_cars), labels=labels if labelled else None)
    assert scores(report, "objects_lost")["model"] == 75
    if labelled:
        assert hurt(report) == {"detection", "objects_lost", "objects_lost_vehicle"}
        assert (scores(report, "detection_vehicle_small")["model"], scores(report, "detection")["raw"]) == (0, 100)
    else:
        assert hurt(report) == {"objects_lost", "objects_lost_vehicle"}
        assert scores(report, "agreement")["model"] == pytest.approx(40)
        assert "agreement" in report["left_out"]["detection"]


def test_invented_objects_are_caught(tmp_path):
    frames, labels = labelled_blocks(tmp_path)
    report = run(frames, planted(lambda rgb: cv2.rectangle(rgb.copy(), (90, 5), (110, 25), 0, -1)), labels=labels)
    assert "objects_invented" in hurt(report)


def test_flicker_and_change_to_daylight_are_caught(tmp_path, drive):
    source = bags.write_ros2(
        tmp_path / "in", [bags.frame_entry(n, drive.frame(n / 30).pixels, rate=5) for n in range(60)]
    )
    levels = itertools.cycle([0.9, 1.0])
    report = run(source, planted(lambda rgb: (rgb * next(levels)).astype(np.uint8)), detector=None, max_frames=30)
    assert hurt(report) == {"flicker", "daylight"}
    assert (report["inputs"]["frames"], report["inputs"]["frames judged"]) == (60, 30)
    assert not hurt(run(source, Translator(), detector=None, max_frames=30))


def test_segmentation_and_depth_against_given_labels(tmp_path):
    frames, _ = labelled_blocks(tmp_path)
    for folder, values in (
        ("masks", np.ones((240, 400), np.uint8)),
        ("depths", np.full((120, 200), 13_000, np.uint16)),
    ):
        (tmp_path / folder).mkdir()
        values[: len(values) // 3] = 255 if folder == "masks" else 0
        for number in range(6):
            cv2.imwrite(str(tmp_path / f"{folder}/{number}.png"), values)
    report = run(
        frames,
        planted(lambda rgb: rgb // 2),
        segmenter=bright_or_dark,
        masks=tmp_path / "masks",
        depth_model=lambda rgb: rgb[..., 0] / 10,
        depths=tmp_path / "depths",
    )
    road = 100 * (1 - (3 * 16 + 36**2) / (80 * 200))
    for task in ("segmentation", "depth"):
        assert (scores(report, task)["raw"], scores(report, task)["model"]) == (pytest.approx(road), 0)
        assert report["tasks"][task]["frames"] == 6


def test_two_drives_with_gps(tmp_path, drive, translator):
    def record(name, start_s, step_s, **weather):
        times = start_s + step_s * np.arange(8)
        frames = [bags.frame_entry(n, drive.frame(t, **weather).pixels, rate=0.5) for n, t in enumerate(times)]
        fixes = [bags.fix_entry(bags.at(n, 0.5), *bags.degrees(11 * t, 0)) for n, t in enumerate(times)]
        return bags.write_ros2(tmp_path / name, frames + fixes)

    source, sunny, second = record("dusk", 0.1, 1, dusk=1), record("sunny", 0, 1), record("second", 0.05, 1)
    report = run(source, translator, detector=None, segmenter=bright_or_dark, reference=sunny, ceiling=second)
    assert report["inputs"]["reference frames"].startswith("8, matched by position")
    assert report["tasks"]["localisation"]["unit"] == "m"
    assert scores(report, "localisation")["ceiling"] == pytest.approx(0.55, abs=0.01)
    for task, sign in (("segmentation", 1), ("fid", -1)):
        raw, model, ceiling = (sign * scores(report, task)[method] for method in ("raw", "model", "ceiling"))
        assert raw < model < ceiling
    assert "inception_v3.tv_in1k" in report["tasks"]["kid"]["note"]
    assert "not aligned" in report["left_out"]["LPIPS, PSNR, SSIM"]
    assert "no frame has a reference frame" in str(run(source, translator, reference=record("back", 7, -1))["left_out"])


def test_an_aligned_reference(tmp_path, drive, translator):
    for number in range(6):
        save(tmp_path / f"fog/{number}.png", drive.frame(number, fog=1).pixels)
        save(tmp_path / f"sunny/{number}.bmp", drive.frame(number).pixels)
    report = run(tmp_path / "fog", translator, detector=None, reference=tmp_path / "sunny")
    assert [report["verdicts"][task]["model"] for task in ("psnr", "ssim", "lpips")] == ["helps"] * 3
    assert report["tasks"]["localisation"]["unit"] == "frames"


def test_the_cli_gives_the_same_report_twice_and_an_exit_code(tmp_path, capsys):
    frames, labels = labelled_blocks(tmp_path)
    words = list(
        map(str, ["evaluate", frames, "--labels", labels, "--detector", TOY_DETECTOR, "--strength", 0, "--out"])
    )
    assert main([*words, str(tmp_path / "a"), "--fail-if", "hurts"]) == 0
    assert main([*words, str(tmp_path / "b"), "--fail-if", "not-helps"]) == 3
    assert main([*words, str(tmp_path / "b")]) == 1
    assert "--overwrite" in capsys.readouterr().err
    first, second = (json.loads((tmp_path / name / "report.json").read_text()) | {"latency_ms": 0} for name in "ab")
    made = first["provenance"]
    assert shlex.split(made["command"]) == ["weather-i2i", *words, str(tmp_path / "a"), "--fail-if", "hurts"]
    assert datetime.fromisoformat(made["date"]).timestamp() == pytest.approx(time.time(), abs=600)
    listing = subprocess.check_output("export LC_ALL=C; sha256sum * | sha256sum", shell=True, cwd=frames, text=True)
    assert made["sha256"] == {
        "model": load_model().digest,
        "detector": hashlib.sha256(Path(toy_models.__file__).read_bytes()).hexdigest(),
        "labels": hashlib.sha256(labels.read_bytes()).hexdigest(),
        "recording": listing.split()[0],
    }
    page = (tmp_path / "a/report.html").read_text()
    assert all(text in page for text in (*made["sha256"].values(), made["date"][:10], made["version"]))
    assert 'class="plot"' not in page  # Nothing differs from raw, and no plot is drawn empty.
    second["provenance"] |= {key: made[key] for key in ("date", "command")}
    assert first == second
    assert first["verdicts"]["detection"].keys() == {"gamma", "clahe", "model"}


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace('"file_name": "', r'"file_name": "C:\\set\\').replace(".png", ".jpg").encode(),
        lambda text: text.replace('"category_id": 3', '"category_id": "3"').encode(),
    ],
)
def test_labels_as_tools_save_them(tmp_path, edit):
    frames, labels = labelled_blocks(tmp_path, 3)
    labels.write_bytes(edit(labels.read_text()))
    assert scores(run(frames, planted(np.copy), labels=labels), "detection")["raw"] == 100


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda text: text[:50], "not COCO labels"),
        (lambda text: text.replace("bbox", "box"), "'bbox' is missing"),
        (lambda text: text.replace('"id": 3, "name"', '"id": 4, "name"'), "category_id 3"),
        (lambda text: text.replace(".png", "_left.png"), "no file_name"),
    ],
)
def test_bad_labels(tmp_path, translator, edit, cause):
    frames, labels = labelled_blocks(tmp_path, 3)
    labels.write_text(edit(labels.read_text()))
    with pytest.raises(WeatherError, match=cause):
        run(frames, translator, labels=labels)


def test_gamma_hurts_detr_on_real_night_frames(data, tmp_path, translator):
    for path in sorted((data / "bdd/night_train").iterdir())[:5]:
        shutil.copyfile(path, tmp_path / path.name)
    report = evaluate(open_recording(tmp_path), translator, Options(labels=data / "bdd/night_train.json"))
    found = scores(report, "detection")
    assert 25 < found["raw"] < 65
    assert found["gamma"] < found["raw"]


def test_the_sweep_finds_the_breaking_point_and_its_frames_can_be_made_again(tmp_path, translator):
    frames, labels = labelled_blocks(tmp_path, 6)
    sweep = run(frames, translator, labels=labels, sweep=["fog", "dirt"], seed=5)["sweep"]
    fog = sweep["tasks"]["detection"]["kinds"]["fog"]
    kept, severity = fog["raw"]["kept"], fog["raw"]["breaks_at"]
    assert kept[0] == 1
    assert kept[severity] < 0.8 <= min(kept[:severity])
    assert fog["model"]["scores"] != fog["raw"]["scores"]

    example = next(example for example in sweep["examples"] if example["kind"] == "dirt")
    words = [frames, tmp_path / "again", "--kind", "dirt", "--severity", example["severity"], "--seed", example["seed"]]
    assert main(["occlude", *map(str, words)]) == 0
    found = find_blocks(load(tmp_path / "again" / example["name"]).copy())
    sure = [box for box, score in zip(found["boxes"], found["scores"], strict=True) if score >= 0.7]
    assert sure
    assert sorted(entry["box"] for entry in example["boxes"]["after"]) == sorted(sure)


def test_the_page_in_a_browser(tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    hostile = "<img src=x onerror=document.title=1>&amp;{}.png"
    frames, labels = labelled_blocks(tmp_path, name=hostile)
    words = ["evaluate", frames, "--labels", labels, "--detector", TOY_DETECTOR, "--out", tmp_path / "out"]
    assert main([*map(str, words), "--sweep", "fog", "raindrops", "snow+dirt"]) == 0
    with playwright.sync_playwright() as driver:
        offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        page, requests, errors = driver.chromium.launch(executable_path=chromium, args=offline).new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto((tmp_path / "out/report.html").as_uri())
        assert page.locator("h2").first.inner_text().startswith("Keep the raw frames")
        box = page.locator("#advice").bounding_box()
        assert box["y"] + box["height"] < page.viewport_size["height"]
        assert hostile.partition("{")[0] in page.locator("figcaption").first.inner_text()
        assert page.locator("table.sweep tr").count() == 12
        assert page.locator(".plot polyline").count() >= 4
        assert page.evaluate("[...document.images].every(image => image.naturalWidth == 200)")
        picture = page.locator(".compare").first
        picture.click(position={"x": 50, "y": 50})
        assert 5 <= int(picture.evaluate("e => e.style.getPropertyValue('--split')").rstrip("%")) <= 15
        assert picture.locator("rect.found").first.is_visible()
        page.uncheck("#boxes")
        assert not picture.locator("rect.found").first.is_visible()
        page.emulate_media(media="print")
        raw, translated = (image.bounding_box() for image in picture.locator("img").all())
        assert raw["x"] + raw["width"] <= translated["x"]
    assert ([url for url in requests if not url.startswith(("data:", "file:"))], errors) == ([], [])

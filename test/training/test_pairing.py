import csv
import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offline_training.pairing.registration import register, warped
from weather_i2i_ros.cli.main import main
from weather_i2i_ros.errors import WeatherError
from weather_i2i_ros.recordings.pose_table import read_places

from support import bags
from support.pictures import difference, load, save


def pair(out, *words):
    assert main(["pair", *map(str, words), "--out", str(out)]) == 0
    return list(csv.DictReader((out / "pairs.csv").open()))


def marker(value):
    """A flat frame that says where it was taken, to half a metre."""
    return np.full((16, 16, 3), round(value / 2), np.uint8)


def record(folder, along, seconds, rate=10, picture=marker, north=0.0, fault=lambda fixes: None):
    """A drive east, `along(t)` metres from the start, with 1 Hz fixes."""
    frames = [bags.frame_entry(n, picture(along(n / rate)), rate=rate) for n in range(seconds * rate)]
    fixes = [list(bags.degrees(along(t), north)) for t in range(seconds + 1)]
    fault(fixes)
    return bags.write_ros2(folder, frames + [bags.fix_entry(bags.at(t, 1), *fix) for t, fix in enumerate(fixes) if fix])


def places(folder, rows, column):
    return np.array([2.0 * load(folder / row[column])[0, 0, 0] for row in rows])


def test_two_bags_with_every_gps_fault(tmp_path, capsys):
    def faults(fixes):
        fixes[3], fixes[7], fixes[10], fixes[14] = [np.nan, np.nan], [0, 0], [-2e7, -2e7], list(bags.degrees(140, 80))
        fixes[20:25] = [None] * 5

    def with_a_stop(t):
        return np.interp(t, [0, 30, 50, 70], [0, 300, 300, 500])

    adverse = record(tmp_path / "a", with_a_stop, 70, rate=20, north=1.0, fault=faults)
    rows = pair(tmp_path / "out", adverse, record(tmp_path / "s", lambda t: 12.5 * t, 40), "--no-register")
    here, there = (places(tmp_path / "out", rows, column) for column in ("adverse", "sunny"))
    assert np.abs(here - there).max() <= 2
    assert all(1 <= float(row["distance_m"]) + 0.01 <= 1.3 for row in rows)
    assert 380 <= len(rows) <= 440  # One a metre, less the tunnel and the gaps.
    assert not ((here > 192) & (here < 248)).any()
    train, val, test = (here[[row["split"] == split for row in rows]] for split in ("train", "val", "test"))
    assert min(val.min() - train.max(), test.min() - val.max()) >= 18
    printed = capsys.readouterr().out
    for reason in ("not a number", "at (0, 0)", "out of range", "a jump", "no position at that time", "within 1 m"):
        assert reason in printed
    assert "<circle" in (tmp_path / "out/pairs.html").read_text()


def test_the_opposite_direction_gives_no_pairs(tmp_path, capsys):
    there, back = record(tmp_path / "a", lambda t: 10 * t, 10), record(tmp_path / "s", lambda t: 100 - 10 * t, 10)
    assert main(["pair", str(there), str(back), "--out", str(tmp_path / "out")]) == 1
    assert "faces another way" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_the_pictures_correct_a_biased_receiver(tmp_path, drive, capsys):
    def biased(fixes):
        fixes[:] = [list(bags.degrees(11 * t + 5, 2)) for t in range(len(fixes))]

    adverse = record(
        tmp_path / "a", lambda t: 11 * t, 10, picture=lambda m: drive.frame(m / 11, dusk=1).pixels, fault=biased
    )
    sunny = record(tmp_path / "s", lambda t: 11 * t, 10, picture=lambda m: drive.frame(m / 11).pixels)
    rows = pair(tmp_path / "out", adverse, sunny)
    assert all(row["adverse"][-10:] == row["sunny"][-10:] for row in rows)
    assert "5.4 m off" in capsys.readouterr().out


def test_several_drives_and_laps_never_share_a_place_between_splits(tmp_path):
    def folder(name, laps):
        angles = np.arange(0, laps * 2 * np.pi, 0.04) + len(name) / 100
        for number in range(len(angles)):
            save(tmp_path / name / f"{number}.png", marker(0))
        lines = (f"{n}.png,{80 * np.cos(a)},{80 * np.sin(a)}" for n, a in enumerate(angles))
        (tmp_path / name / "poses.csv").write_text("\n".join(["file,x,y", *lines]))
        return 80 * np.exp(1j * angles)

    drives, _ = [folder("a", 2), folder("bb", 1)], folder("sun", 2)
    rows = pair(tmp_path / "out", tmp_path / "a", tmp_path / "bb", tmp_path / "sun", "--no-register")
    where = np.array(
        [drives[int(row["adverse"].split("/")[1])][int(row["adverse"].split("/")[2][:-4])] for row in rows]
    )
    splits = np.array([row["split"] for row in rows])
    assert (splits == "train").mean() > 0.6
    assert set(splits) == {"train", "val", "test"}
    assert np.abs(where[:, None] - where)[splits[:, None] != splits].min() >= 20


def test_folders_by_order_and_what_is_not_overwritten(tmp_path, capsys):
    for number in range(40):
        (
            save(tmp_path / f"a/night_{number}.png", marker(2 * number)),
            save(tmp_path / f"s/day{number:03}.png", marker(2 * number)),
        )
    (tmp_path / "a/labels.csv").write_text("file,class\nnight_0.png,car\n")
    rows = pair(tmp_path / "out", tmp_path / "a", tmp_path / "s")
    assert np.array_equal(*(places(tmp_path / "out", rows, column) for column in ("adverse", "sunny")))
    (tmp_path / "out/masks").mkdir()
    assert main(["pair", str(tmp_path / "a"), str(tmp_path / "s"), "--out", str(tmp_path / "out"), "--overwrite"]) == 1
    assert "holds masks" in capsys.readouterr().err


def test_acdc(tmp_path):
    for number, split in enumerate(("train", "train", "val", "test")):
        save(tmp_path / f"rgb_anon/fog/{split}/GOPR/GOPR_frame_{number}_rgb_anon.png", marker(20 * number))
        save(tmp_path / f"rgb_anon/fog/{split}_ref/GOPR/GOPR_frame_{number}_rgb_ref_anon.png", marker(20 * number))
    rows = pair(tmp_path / "out", tmp_path / "rgb_anon/fog", tmp_path / "rgb_anon/fog")
    found = zip(places(tmp_path / "out", rows, "sunny"), (row["split"] for row in rows), strict=True)
    assert dict(found) == {0: "train", 20: "train", 40: "val", 60: "test"}


def test_ithaca365(tmp_path):
    tables = {
        "sensor": [{"token": c, "channel": c} for c in ("cam0", "lidar")],
        "scene": [],
        "sample": [],
        "sample_data": [],
        "ego_pose": [],
    }
    tables["calibrated_sensor"] = [{"token": c, "sensor_token": c} for c in ("cam0", "lidar")]
    for scene, step in (("01-16-2022", 4.0), ("11-19-2021", 2.0)):
        tables["scene"].append({"token": scene, "name": scene})
        for number in range(int(200 / step)):
            token = f"{scene}_{number}"
            save(tmp_path / f"root/samples/{token}.png", marker(number * step))
            tables["sample"].append({"token": token, "scene_token": scene})
            tables["ego_pose"].append({"token": token, "translation": [number * step, 0, 0], "rotation": [1, 0, 0, 0]})
            row = {"sample_token": token, "ego_pose_token": token, "timestamp": 1.6e15 + number * 2e5}
            tables["sample_data"] += [
                row | {"calibrated_sensor_token": c, "filename": f"samples/{token}.{e}"}
                for c, e in (("cam0", "png"), ("lidar", "bin"))
            ]
    (version := tmp_path / "root/v2.2").mkdir()
    for name, rows in tables.items():
        (version / f"{name}.json").write_text(json.dumps(rows))
    rows = pair(tmp_path / "out", version / "01-16-2022", version / "11-19-2021")
    assert len(rows) > 35
    assert np.array_equal(*(places(tmp_path / "out", rows, column) for column in ("adverse", "sunny")))


@given(st.floats(0.85, 1.15), st.floats(-0.15, 0.15), st.floats(-0.1, 0.1))
def test_registration_undoes_a_shift_and_zoom_across_weather(drive, zoom, right, down):
    day = drive.frame(3).pixels
    moved = warped(
        day, np.array([[zoom, 0, (1 - zoom) / 2 + right], [0, zoom, (1 - zoom) / 2 + down]]), cv2.BORDER_REPLICATE
    )
    found = register(drive.frame(3, dusk=1).pixels, moved)
    blurred = (cv2.blur(image, (5, 5))[45:135, 80:240] for image in (warped(moved, found.warp), day))
    assert difference(*blurred).mean() < 5


CLEAN = "file,time,lat,lon\n" + "".join(f"{n}.png,{n}.5,48.{n:04}1,11.25\n" for n in range(4))
NAMES = [f"{n}.png" for n in range(4)]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".", ",").replace(",png", ".png"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Drive of Monday\n\n"
        + CLEAN.replace("file,time,lat,lon", "File Name, Time (s), Latitude [deg], LONGITUDE")
        + ",,,\n",
        CLEAN.replace(",", "\t").replace(".png", ""),
    ],
)
def test_pose_tables_as_people_save_them(tmp_path, text):
    (tmp_path / "clean.csv").write_text(CLEAN)
    (tmp_path / "saved.csv").write_bytes(text.encode())
    clean, saved = (read_places(tmp_path / name, NAMES).points for name in ("clean.csv", "saved.csv"))
    assert np.array_equal(clean, saved)


def test_a_table_by_time_places_files_named_by_time(tmp_path):
    (tmp_path / "poses.csv").write_text("timestamp,x,y\n1700000000,0,0\n1700000001,10,0\n")
    assert read_places(tmp_path / "poses.csv", ["1700000000250000000.png"]).points[0, 0] == pytest.approx(2.5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("48.00011", "48°N"), "line 3: latitude is '48°N'"),
        (CLEAN.replace("11.25", "11,25"), "line 2: it has more cells"),
        ("file;x;y\n0.png;1,234;0\n1.png;1,244;0\n", "line 2: x is '1,234'"),
        (CLEAN.replace("lon", "height"), "needs latitude and longitude"),
        (CLEAN.replace("2.png", "1.png"), "has a row already"),
    ],
)
def test_bad_pose_tables(tmp_path, text, cause):
    (tmp_path / "poses.csv").write_text(text)
    with pytest.raises(WeatherError, match=cause):
        read_places(tmp_path / "poses.csv", NAMES)

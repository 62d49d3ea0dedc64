import csv

import numpy as np
import pytest

from weather_i2i_ros.images import messages

from support import bags
from support.bags import cli
from support.pictures import noisy, save
from support.videos import encode_packets, packet_message, write_clip


def inspected(source, table, *words):
    assert cli("inspect", source, "--conditions", table, *words) == 0
    with table.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_a_bag_gets_a_row_a_frame_a_summary_and_the_same_in_its_status(tmp_path, day, fog, capsys):
    front = [bags.frame_entry(n, noisy(day if n < 4 else fog, 2, n), "/front/image_raw") for n in range(8)]
    rear = [bags.frame_entry(n, day, "/rear/image_raw") for n in range(8)]
    source = bags.write_ros2(tmp_path / "in", sorted(front + rear, key=lambda entry: entry[1]))
    rows = inspected(source, tmp_path / "seen.csv")
    front, rear = ([row for row in rows if row["camera"] == f"/{name}/image_raw"] for name in ("front", "rear"))
    assert [(int(row["frame"]), row["condition"]) for row in front] == list(enumerate(["clear"] * 4 + ["fog"] * 4))
    assert [row["frozen"] for row in front + rear] == ["false"] * 13 + ["true"] * 3
    printed = capsys.readouterr().out
    assert "clear 50% (4), fog 50% (4)" in printed and "frozen 38% (3)" in printed

    assert cli("translate", source, tmp_path / "out", "--backend", "cpu") == 0
    keys = "condition", "lens", "frozen", "hidden"
    for name, own in (("front", front), ("rear", rear)):
        reports = bags.on(tmp_path / "out", f"/{name}/sunny/status", messages.DIAGNOSTICS)
        statuses = [[pair.value for pair in report.status[0].values if pair.key in keys] for report in reports]
        assert statuses == [[row[key] for key in keys] for row in own]
    assert len(inspected(source, tmp_path / "seen.csv", "--camera", "/rear/image_raw", "--overwrite")) == 8


def test_stills_stand_alone_and_their_names_stay_text(tmp_path, day, fog):
    for name, rgb in {"=1+1.png": fog, 'a,"ü".png': day, "b.png": day, "c.png": 0 * day}.items():
        save(tmp_path / "in" / name, rgb)
    rows = [tuple(row.values())[:5] for row in inspected(tmp_path / "in", tmp_path / "seen.csv")]
    assert rows[:2] == [("in", "./=1+1.png", "fog", "clean", "false"), ("in", 'a,"ü".png', "clear", "clean", "false")]
    assert [row[3:] for row in rows[2:]] == [("clean", "false"), ("blocked", "false")]


@pytest.mark.parametrize("in_bag", [False, True])
def test_a_red_light_in_h264_is_not_frozen(tmp_path, in_bag):
    scene = np.kron(np.random.default_rng(0).integers(60, 200, (6, 8, 3), np.uint8), np.ones((16, 16, 1), np.uint8))
    if in_bag:
        packets = encode_packets([scene] * 30, gop=30)
        entries = [("/cam/video", bags.at(n), packet_message(data, bags.at(n))) for n, data in packets]
    source = bags.write_mcap(tmp_path / "in.mcap", entries) if in_bag else write_clip(tmp_path / "in.mp4", [scene] * 30)
    assert [row["frozen"] for row in inspected(source, tmp_path / "seen.csv")] == ["false"] * 30


def test_nothing_is_lost_and_mistakes_are_named(tmp_path, day, capsys):
    source, table = save(tmp_path / "in.png", day), tmp_path / "mine.csv"
    table.write_text("my,own\n")
    (tmp_path / "bad.png").write_text("no")
    for words, cause in (
        ((source, "--conditions", table), "pass --overwrite"),
        ((source, "--conditions", table, "--overwrite"), "is not a table of conditions"),
        ((source, "--conditions", source, "--overwrite"), "overlaps the input"),
        ((source, "--soiled-share", 0.5), "--soiled-share needs --conditions"),
        ((source, "--conditions", tmp_path / "new.csv", "--frozen-after", "nan"), "frozen_after must be a number"),
        ((tmp_path / "bad.png", "--conditions", tmp_path / "new.csv"), "can be read"),
    ):
        assert cli("inspect", *words) == 1
        assert cause in capsys.readouterr().err
    assert table.read_text() == "my,own\n" and not (tmp_path / "new.csv").exists()

"""Labels as teams keep them, and set-ups that must get no verdict."""

import json
import shutil
import unicodedata

import numpy as np
import pytest
from PIL import Image, ImageOps

from weather_i2i_ros.errors import SettingError
from weather_i2i_ros.perception.class_map import ClassMap, read_rules
from weather_i2i_ros.perception.labelled import load_labelled
from weather_i2i_ros.recordings.image_files import ImageFiles

from support.evaluations import planted, run, scores
from support.pictures import save
from support.toy_models import blocks_scene, find_blocks, labelled_blocks, yolo_blocks, yolo_lines

SHAPE = 120, 200


def read(frames, path, *rules):
    return load_labelled(find_blocks, path, ImageFiles(frames), ClassMap(rules))[1]


def is_right(labels, name="0.png", seed=0, kind="vehicle"):
    boxes = np.array(blocks_scene(seed)[1])
    return np.allclose(labels.boxes(name, SHAPE)[kind].corners, np.c_[boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])


def test_yolo_labels_give_the_report_of_coco_labels(tmp_path):
    frames, coco = labelled_blocks(tmp_path, 6)
    fault = planted(lambda rgb: np.hstack([rgb[:, :100], np.full_like(rgb[:, 100:], 130)]))
    ours, theirs = (run(frames, fault, labels=labels) for labels in (yolo_blocks(tmp_path / "set"), coco))
    assert ours["verdicts"] == theirs["verdicts"]
    assert scores(ours, "detection") == scores(theirs, "detection") != dict.fromkeys(scores(ours, "detection"), 100)


@pytest.mark.parametrize(
    "settings",
    [
        "path: /on/another/machine\nval: images/val\nnames: [person, car]",
        "path: ../datasets/set\nval: [images/val]\ntest:\nnc: 2\nnames: ['person', 'car']",
        "train: ../images/train\nval: ../images/val\nnames: {0: person, 1: Car}",
        "path: C:\\data\\set\r\nval: images\\val\r\nnames: [person, car]",
        "val: val.txt\nnames: [person, car]",
        "names: [person, car]",
    ],
)
def test_a_data_yaml_as_people_write_it(tmp_path, settings):
    data = yolo_blocks(tmp_path / "set", 2)
    data.write_text(settings, encoding="utf-8-sig")
    (tmp_path / "set/val.txt").write_text("./images/val/0.png\n")
    copied = shutil.copytree(tmp_path / "set/images/val", tmp_path / "elsewhere")
    for frames in (tmp_path / "set/images/val", copied):
        assert all(is_right(read(frames, data.parent / path)) for path in ("data.yaml", ".", "labels", "labels/val"))


@pytest.mark.parametrize(
    "edit",
    [
        lambda line: f"\ufeff{line}" if line == yolo_lines(0).splitlines()[0] else f" {line} \r\n",
        lambda line: line.replace(" ", "\t"),
        lambda line: line.replace(".", ","),
        lambda line: line.replace(" ", ","),
        lambda line: line.replace(" ", ", "),
        lambda line: f"1.0{line[1:]} 0.93\n{line}",
        lambda line: "1 {0} {1} {2} {1} {2} {3} {0} {3}".format(
            *(
                np.array([[1, 0, -0.5, 0], [0, 1, 0, -0.5], [1, 0, 0.5, 0], [0, 1, 0, 0.5]])
                @ np.float64(line.split()[1:])
            )
        ),
    ],
)
def test_text_files_as_tools_write_them(tmp_path, edit):
    data = yolo_blocks(tmp_path, 1)
    (tmp_path / "labels/val/0.txt").write_text("\n".join(map(edit, yolo_lines(0).splitlines())))
    assert is_right(read(tmp_path / "images/val", data))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 100 60 20 20", "not in pixels"),
        ("7 .5 .5 .1 .1", "class 7 is not among the 2 names"),
        ("car .5 .5 .1 .1", "expected a class number"),
        ("1 .5 .5 .1", "expected a class number"),
        ("1 .5 nan .1 .1", "expected a class number"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    data = yolo_blocks(tmp_path, 1)
    (tmp_path / "labels/val/0.txt").write_text(f"\n{line}")
    with pytest.raises(SettingError, match=rf"0\.txt, line 2: .*{cause}"):
        read(tmp_path / "images/val", data)


def test_an_image_without_a_text_file_is_empty_unless_most_are_so(tmp_path):
    data = yolo_blocks(tmp_path, 3)
    (tmp_path / "labels/train").mkdir()
    (tmp_path / "labels/val/2.txt").rename(tmp_path / "labels/train/2.txt")  # Another image, of the same name.
    labels = read(tmp_path / "images/val", data)
    assert (labels.boxes("2.png", SHAPE), "1 of 3" in labels.notes[0]) == ({}, True)
    (tmp_path / "labels/val/1.txt").unlink()
    labels = read(tmp_path / "images/val", data)
    assert ("0.png" in labels, "2.png" in labels, "not judged" in labels.notes[0]) == (True, False, True)


@pytest.mark.parametrize(
    ("image", "text"),
    [
        (unicodedata.normalize("NFD", "Köln.png"), "Köln.txt"),
        ("Köln.png", unicodedata.normalize("NFD", "Köln.txt")),
        ("a.b.png", "a.b.txt"),
        ("a.png", "a_png.rf.0123456789abcdef0123456789abcdef.txt"),
        ("a.png", "0a1b2c3d-a.txt"),
        ("b1c81faa-c80764c5.png", "b1c81faa-c80764c5_png.rf.0123456789abcdef0123456789abcdef.txt"),
    ],
)
def test_a_folder_of_text_files_with_names_as_tools_change_them(tmp_path, image, text):
    save(tmp_path / "frames" / image, blocks_scene(0)[0])
    (tmp_path / "texts").mkdir()
    (tmp_path / "texts" / text).write_text(yolo_lines(0))
    assert is_right(read(tmp_path / "frames", tmp_path / "texts", "1=car"), image)
    (tmp_path / "texts/classes.txt").write_text("walker\nlorry\n")
    assert is_right(read(tmp_path / "frames", tmp_path / "texts"), image, kind="lorry")


def test_a_class_map(tmp_path):
    (tmp_path / "map.yaml").write_text("Lorry: truck\nperson: [child, Police_Officer]\ncone:\n")
    mapped = ClassMap(read_rules([str(tmp_path / "map.yaml"), "bus=bus, vehicle=car,tram=bus"]))
    names = "lorry", "car", "police officer", "cone", "bus", "tram"
    assert list(map(mapped, names)) == ["vehicle", "vehicle", "person", "ignore", "bus", "bus"]
    for rules, cause in ((["a=b", "b=a"], "circle"), (["a=b", "a=c"], "both"), (["a="], "FROM=TO")):
        with pytest.raises(SettingError, match=cause):
            ClassMap(rules)


def edited(labels, box=None, **changes):
    document = json.loads(labels.read_text()) | changes
    for entry in document["annotations"] if box else ():
        entry["bbox"] = box(*entry["bbox"])
    labels.write_text(json.dumps(document))
    return document


def test_the_main_class_is_the_users(tmp_path):
    def detector(rgb):
        found = find_blocks(rgb)
        return found | {"labels": ["bollard" if box[2] - box[0] > 30 else "car" for box in found["boxes"]]}

    frames, labels = labelled_blocks(tmp_path, 6)
    boxes = [own | {"category_id": 3 + (own["bbox"][2] > 30)} for own in edited(labels)["annotations"]]
    edited(labels, annotations=boxes, categories=[{"id": 3, "name": "car"}, {"id": 4, "name": "Post"}])
    given = {"detector": detector, "labels": labels, "class_map": ["bollard=post"]}
    report = run(frames, planted(np.copy), **given, main_class="bollard")
    assert (report["tasks"]["detection"]["title"], scores(report, "detection")["raw"]) == ("Detection: post AP", 100)
    with pytest.raises(SettingError, match="did you mean 'post'"):
        run(frames, planted(np.copy), **given, main_class="posts")


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        (lambda x, y, w, h: [x, y - 45, w, h], "another camera's"),
        (lambda x, y, w, h: [x / 200, y / 120, w / 200, h / 120], "from 0 to 1"),
        (lambda x, y, w, h: [x, y, x + w, y + h], "two corners"),
        (lambda x, y, w, h: [x + w / 2, y + h / 2, w, h], "centre"),
        (lambda *box: [2 * value for value in box], "2 times the size"),
    ],
)
def test_boxes_that_do_not_fit_get_a_cause_and_no_verdict(tmp_path, box, cause):
    frames, labels = labelled_blocks(tmp_path, 3)
    edited(labels, box)
    with pytest.raises(SettingError, match=cause):
        run(frames, planted(np.copy), labels=labels)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda found: {"labels": [2] * len(found["boxes"])}, r"\(vehicle\) do not match the detector's \(2\)"),
        (lambda found: {"labels": ["person"] * len(found["boxes"])}, "labelled vehicle, it calls person"),
        (lambda found: {"boxes": np.divide(found["boxes"], 200)}, "detector's boxes run from 0 to 1"),
        (lambda found: dict.fromkeys(found, ()), "no box at all"),
    ],
)
def test_a_detector_that_does_not_fit_gets_a_cause_and_no_verdict(tmp_path, change, cause):
    frames, labels = labelled_blocks(tmp_path, 3)
    given = {"detector": lambda rgb: find_blocks(rgb) | change(find_blocks(rgb)), "labels": labels}
    with pytest.raises(SettingError, match=cause):
        run(frames, planted(np.copy), **given)
    assert run(frames, planted(np.copy), **given, no_check=True)["cannot_judge"]


@pytest.mark.parametrize("orientation", range(2, 9))
def test_labels_in_a_turned_frames_stored_orientation_are_refused(tmp_path, orientation):
    data, tags = yolo_blocks(tmp_path, 4), Image.Exif()
    tags[274] = orientation
    (tmp_path / "images/val/3.png").unlink()  # One frame among upright ones.
    Image.fromarray(blocks_scene(3)[0]).save(turned := tmp_path / "images/val/3.jpg", exif=tags, quality=100)
    with pytest.raises(SettingError, match=r"3\.jpg is turned upright by its EXIF tag"):
        run(tmp_path / "images/val", planted(np.copy), labels=data)
    upright = ImageOps.exif_transpose(Image.open(turned))
    corners = np.divide(find_blocks(np.asarray(upright))["boxes"], upright.size * 2)
    np.savetxt(tmp_path / "labels/val/3.txt", [[1, *(c[:2] + c[2:]) / 2, *(c[2:] - c[:2])] for c in corners])
    assert scores(run(tmp_path / "images/val", planted(np.copy), labels=data), "detection")["raw"] == 100

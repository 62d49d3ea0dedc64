import dataclasses

import numpy as np
import pytest

from weather_i2i_ros.images import messages
from weather_i2i_ros.recordings.paths import open_recording

from support import bags
from support.bags import cli, rgb
from support.pictures import compressed_message, difference, mosaic, packed, raw_message, save

LEFT, RIGHT = "/stereo/left", "/stereo/right"


def rig(folder, frames, more=()):
    entries = [bags.frame_entry(n, pixels, topic) for n in range(3) for topic, pixels in frames.items()]
    return bags.write_ros2(folder / "in", [*more, *entries])


def last(bag, namespace):
    return rgb(bags.on(bag, f"{namespace}/sunny/image")[-1])


def amounts(bag, namespace):
    statuses = bags.on(bag, f"{namespace}/sunny/status", messages.DIAGNOSTICS)
    return [float(pair.value) for status in statuses for pair in status.status[0].values if pair.key == "amount"]


def test_cameras_in_one_namespace_each_get_their_outputs_and_calibration(tmp_path, fog):
    infos = []
    for number in (0, 1):
        topic, time, info = bags.info_entry(0, fog.shape[:2], f"/camera_info{number}")
        infos.append((topic, time, dataclasses.replace(info, k=np.full(9, 100.0 + number))))
    source = rig(tmp_path, {"/image_raw0": fog, "/image_raw1": fog}, infos)
    assert cli("translate", source, tmp_path / "out", "--output-namespace", "image_raw1=/rear") == 0
    for namespace, focal in ("/image_raw0", 100), ("/rear", 101):
        found = bags.on(tmp_path / "out", f"{namespace}/sunny/camera_info", messages.CAMERA_INFO)
        assert [info.k[0] for info in found] == [focal] * 3


def test_a_shared_calibration_topic_is_told_apart_by_frame_id(tmp_path, fog):
    entries = []
    for n in range(2):
        for number, topic in enumerate((LEFT, RIGHT)):
            header, info = messages.header(bags.at(n), topic), bags.info_entry(n, fog.shape[:2])[2]
            entries.append(
                ("/stereo/camera_info", bags.at(n), dataclasses.replace(info, header=header, k=info.k + number))
            )
        for topic in (LEFT, RIGHT):
            image = dataclasses.replace(bags.frame_entry(n, fog)[2], header=messages.header(bags.at(n), topic))
            entries.append((topic, bags.at(n), image))
    assert cli("translate", bags.write_ros2(tmp_path / "in", entries), tmp_path / "out") == 0
    for topic, focal in (LEFT, 250), (RIGHT, 251):
        found = bags.on(tmp_path / "out", f"{topic}/sunny/camera_info", messages.CAMERA_INFO)
        assert [info.k[0] for info in found] == [focal] * 2


def test_a_main_camera_keeps_its_namespace_beside_another_topic(tmp_path, fog):
    source = rig(tmp_path, {"/cam/image_raw": fog, "/cam/image_rect": fog, "/cam/overlay": fog})
    assert cli("translate", source, tmp_path / "out") == 0
    added = {topic for topic, _, _ in bags.read_back(tmp_path / "out") if topic.endswith("sunny/image")}
    assert added == {"/cam/sunny/image", "/cam/overlay/sunny/image"}
    assert open_recording(source).topic == "/cam/image_raw"


def test_a_group_gets_one_decision(tmp_path, fog, day):
    source = rig(tmp_path, {LEFT: fog, RIGHT: day, "/rear/image": day})
    assert cli("translate", source, tmp_path / "a") == 0
    assert amounts(tmp_path / "a", LEFT) == amounts(tmp_path / "a", RIGHT) != amounts(tmp_path / "a", "/rear")
    assert cli("translate", source, tmp_path / "b", "--group", f"{LEFT}, rear/image") == 0
    assert amounts(tmp_path / "b", LEFT) == amounts(tmp_path / "b", "/rear") != amounts(tmp_path / "b", RIGHT)


def test_a_pair_that_was_written_one_after_the_other_still_gets_one_decision(tmp_path, fog, day):
    sides = {LEFT: fog[::3, ::3].copy(), RIGHT: day[::3, ::3].copy()}
    entries = [bags.frame_entry(n, pixels, topic) for topic, pixels in sides.items() for n in range(140)]
    entries.append(bags.frame_entry(140, sides[RIGHT], RIGHT))
    assert cli("translate", bags.write_ros2(tmp_path / "in", entries), tmp_path / "out") == 0
    assert amounts(tmp_path / "out", LEFT) == amounts(tmp_path / "out", RIGHT)[:140]
    assert sorted(e for e in bags.read_back(tmp_path / "out") if e[0] in sides) == sorted(bags.serialised(entries))


def test_each_camera_has_its_own_model_strength_and_mask(tmp_path, fog, model_copy):
    scene = np.full_like(fog, 255)
    scene[120:] = 0
    source = rig(tmp_path, {f"/{name}/image": fog for name in "abcd"})
    words = "--camera-strength", "/b/image=0", "--camera-mask", f"/c/image={save(tmp_path / 'mask.png', scene)}"
    card = model_copy / "card.yaml"
    card.write_text(card.read_text().replace("\nname: ", "\nname: other-").replace("name: ", "name: other-", 1))
    assert cli("translate", source, tmp_path / "out", *words, "--camera-model", f"/d/image={model_copy}") == 0
    a, b, c = (last(tmp_path / "out", f"/{name}") for name in "abc")
    assert np.array_equal(b, fog) and np.array_equal(c[120:], fog[120:])
    assert min(difference(a[120:], fog[120:]).mean(), difference(c[:100], fog[:100]).mean()) > 2
    statuses = (bags.on(tmp_path / "out", f"/{name}/sunny/status", messages.DIAGNOSTICS)[0] for name in "ad")
    assert ["other-" in str(status) for status in statuses] == [False, True]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--group", f"{LEFT},/stereo/rigth"], "did you mean '/stereo/right'"),
        (["--camera", LEFT, "--camera-strength", f"{RIGHT}=1"], "not among the cameras"),
        (["--camera-strength", f"{LEFT}=2"], "strength"),
        (["--camera-mask", f"{LEFT}=absent.png"], "absent.png"),
        (["--output-namespace", f"{LEFT}={RIGHT}"], "would both publish"),
    ],
)
def test_a_wrong_setting_is_named_and_leaves_no_output(tmp_path, fog, capsys, words, cause):
    assert cli("translate", rig(tmp_path, {LEFT: fog, RIGHT: fog}), tmp_path / "out", *words) == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_every_form_of_a_camera_is_replaced_in_its_own_encoding(tmp_path, fog, day, translator):
    bayer = raw_message(mosaic(fog, "rggb").tobytes(), "bayer_rggb8", 180, 320, 320, stamp=bags.at(0))
    jpeg = compressed_message(packed(fog[..., ::-1], ".jpg"), stamp=bags.at(0))
    entries = [(bags.CAMERA, bags.at(0), bayer), (f"{bags.CAMERA}/compressed", bags.at(0), jpeg)]
    kept = [bags.info_entry(1, (180, 320)), bags.frame_entry(2, day, "/rear/image")]
    assert cli("translate", bags.write_ros2(tmp_path / "in", entries + kept), tmp_path / "out", "--replace") == 0
    written = [entry for entry in bags.read_back(tmp_path / "out") if not entry[0].endswith("/sunny/status")]
    assert written[2:] == bags.serialised(kept)
    for (topic, time, before), after in zip(entries, written, strict=False):
        result = messages.deserialise(after[2], before.__msgtype__)
        assert (topic, time, dataclasses.replace(before, data=0)) == (*after[:2], dataclasses.replace(result, data=0))
        assert difference(rgb(result), translator(rgb(before))).mean() < 2 < difference(rgb(result), fog).mean()
    assert cli("translate", tmp_path / "out", tmp_path / "twice", "--replace") == 1
    both = [word for topic, _, _ in entries for word in ("--camera", topic)]
    assert cli("translate", tmp_path / "in", tmp_path / "named", "--replace", *both) == 0
    assert [e for e in bags.read_back(tmp_path / "named") if not e[0].endswith("/sunny/status")] == written


def test_depth_and_class_images_are_not_replaced_unasked(tmp_path, fog, capsys):
    grey = raw_message(fog[..., 0].astype(np.uint16).tobytes(), "mono16", 180, 320, 640, stamp=bags.at(0))
    kept = [("/cam/depth", bags.at(0), grey), bags.frame_entry(0, fog, "/segmentation/image")]
    source = rig(tmp_path, {"/cam/image": fog, "/depth_camera/image": fog}, kept)
    assert cli("translate", source, tmp_path / "out", "--replace") == 0
    assert bags.read_back(tmp_path / "out")[:2] == bags.serialised(kept)
    assert capsys.readouterr().err.count("it is no camera") == 2
    assert amounts(tmp_path / "out", "/cam") == amounts(tmp_path / "out", "/depth_camera")

import cv2
import numpy as np
import pytest

from weather_i2i_ros import Occlusion, Stack
from weather_i2i_ros.cli.main import main
from weather_i2i_ros.images import messages
from weather_i2i_ros.images.raw import BitDepth

from support import bags
from support.pictures import compressed_message, load, packed, raw_message, save


def occlude(*words):
    return main(["occlude", *map(str, words)])


def test_stills_get_their_own_occlusions_unless_they_are_a_sequence(tmp_path, day):
    save(tmp_path / "in/a.png", day), save(tmp_path / "in/b.png", day)
    assert occlude(tmp_path / "in", tmp_path / "stills", "--kind", "dirt", "--masks", tmp_path / "masks") == 0
    assert occlude(tmp_path / "in", tmp_path / "drive", "--kind", "dirt", "--sequence") == 0
    expected, mask = Occlusion("dirt").with_mask(day, camera="a.png")
    assert np.array_equal(load(tmp_path / "stills/a.png"), expected)
    assert np.array_equal(load(tmp_path / "masks/a.png")[..., 0], mask)
    assert not np.array_equal(load(tmp_path / "stills/b.png"), expected)
    assert np.array_equal(load(tmp_path / "drive/a.png"), load(tmp_path / "drive/b.png"))


def test_set_wins_over_the_file_and_the_file_over_severity(tmp_path, day, capsys):
    (tmp_path / "p.yaml").write_text("kind: fog\nbeta: 0.1\nairlight: 0.5\n")
    words = [save(tmp_path / "a.png", day), tmp_path / "b.png", "--severity", 0, "--params", tmp_path / "p.yaml"]
    assert occlude(*words, "--kind", "dirt") == 1
    assert "is for fog, not dirt" in capsys.readouterr().err
    assert occlude(*words, "--kind", "fog", "--set", "visibility=200") == 0
    assert np.array_equal(load(tmp_path / "b.png"), Occlusion("fog", visibility=200, airlight=0.5)(day))


def test_a_watermark_is_taken_as_typed(tmp_path, day):
    assert (
        occlude(save(tmp_path / "a.png", day), tmp_path / "b.png", "--kind", "composite", "--set", "text=no: #1") == 0
    )
    assert np.array_equal(load(tmp_path / "b.png"), Occlusion("composite", text="no: #1")(day, camera="a.png"))


def test_depth_files(tmp_path, day, capsys):
    save(tmp_path / "in/a.png", day), save(tmp_path / "in/b.png", day)
    (tmp_path / "depth").mkdir()
    cv2.imwrite(str(tmp_path / "depth/a.png"), depth := np.full((90, 160), 20_000, np.uint16))
    assert occlude(tmp_path / "in", tmp_path / "out", "--kind", "fog", "--depth", tmp_path / "depth") == 0
    assert np.array_equal(load(tmp_path / "out/a.png"), Occlusion("fog")(day, depth=depth))
    assert "skipped b.png" in capsys.readouterr().err


@pytest.mark.parametrize("kind", ["fog", "snow"])
def test_a_bag_whose_depth_follows_its_frames(tmp_path, day, kind):
    entries, depths = [], [np.full((4, 4), metres, ">f4") for metres in (5, 50)]
    for number, depth in enumerate(depths):
        message = raw_message(depth.tobytes(), "32FC1", 4, 4, 16, bigendian=1, stamp=bags.at(number))
        entries += [bags.frame_entry(number, day), ("/cam/depth", bags.at(number + 0.3), message)]
    source = bags.write_ros2(tmp_path / "in", entries)
    assert occlude(source, tmp_path / "out", "--kind", kind, "--depth", "/cam/depth") == 0
    for image, depth in zip(bags.on(tmp_path / "out", f"/cam/{kind}/image"), depths, strict=True):
        expected = Occlusion(kind)(day, messages.stamp_ns(image) / 1e9, camera="/cam", depth=depth)
        assert np.array_equal(messages.decode(image, BitDepth()).to_rgb(), expected)


def test_a_compressed_camera_gets_a_lossless_mask(tmp_path, day):
    message = compressed_message(packed(day, ".jpg"), stamp=bags.at(0))
    source = bags.write_ros2(tmp_path / "in", [("/cam/image_raw/compressed", bags.at(0), message)])
    assert occlude(source, tmp_path / "out", "--kind", "raindrops") == 0
    (mask,) = bags.on(tmp_path / "out", "/cam/raindrops/mask/compressed", messages.COMPRESSED_IMAGE)
    expected = Occlusion("raindrops").with_mask(day, bags.at(0) / 1e9, camera="/cam")[1]
    assert np.array_equal(cv2.imdecode(mask.data, cv2.IMREAD_UNCHANGED), expected)
    assert main(["translate", str(tmp_path / "out"), str(tmp_path / "both")]) == 0


def test_kinds_stack_and_ramp_in_a_bag(tmp_path, day):
    source = bags.write_ros2(tmp_path / "in", [bags.frame_entry(number, day) for number in range(3)])
    last = (bags.at(2) - bags.at(0)) / 1e9
    words = "--kind", "snow", "--kind", "dirt", "--ramp", f"0=0,{last}=4", "--set", "dirt.severity=1", "--set", "wind=3"
    assert occlude(source, tmp_path / "out", *words) == 0
    images = bags.on(tmp_path / "out", "/cam/snow_dirt/image")
    for number, (image, severity) in enumerate(zip(images, (0, 2, 4), strict=True)):
        stack = Stack(Occlusion("snow", severity, wind=3), Occlusion("dirt", 1))
        expected = stack(day, bags.at(number) / 1e9, camera="/cam")
        assert np.array_equal(messages.decode(image, BitDepth()).to_rgb(), expected)


def test_a_ramp_needs_a_drive(tmp_path, day, capsys):
    save(tmp_path / "in/a.png", day), save(tmp_path / "in/b.png", day)
    words = tmp_path / "in", tmp_path / "out", "--kind", "fog", "--ramp", "0=0,0.1=5"
    assert occlude(*words) == 1
    assert "--sequence" in capsys.readouterr().err
    assert occlude(*words, "--sequence", "--set", "severity=2") == 1
    assert "would not change fog" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
    assert occlude(*words, "--sequence") == 0
    assert np.array_equal(load(tmp_path / "out/a.png"), day)
    assert np.array_equal(load(tmp_path / "out/b.png"), Occlusion("fog", 5)(day))

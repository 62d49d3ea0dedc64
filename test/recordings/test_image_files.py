import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from weather_i2i_ros.cli.main import main
from weather_i2i_ros.images import messages
from weather_i2i_ros.recordings.paths import open_recording

from support import bags
from support.pictures import load, raw_message, save


def test_links_are_followed_once_and_never_round(tmp_path, fog):
    source = save(tmp_path / "in/real/a.png", fog).parents[1]
    save(tmp_path / "elsewhere/b.png", fog), save(tmp_path / "outside.png", fog)
    links = {
        "linked": "elsewhere",
        "again": "in/real",
        "real/up": "in",
        "top": ".",
        "lost": "missing",
        "self": "in/self",
    }
    for name, target in links.items():
        (source / name).symlink_to(tmp_path / target)
    (tmp_path / "elsewhere/back").symlink_to(source)
    images = open_recording(source)
    assert list(images.listing()) == ["linked/b.png", "real/a.png"]
    named = {loss.split()[2].rstrip("/:") for loss in images.skipped.losses}
    assert named == {"again", "real/up", "top", "lost", "self", "linked/back"}


def test_what_a_folder_holds_is_translated_or_named(tmp_path, fog, day, capsys):
    source = tmp_path / "in"
    shutil.move(save(source / "a.jpg", fog), source / "a.jfif")
    Image.fromarray(fog).save(source / "pages.tif", save_all=True, append_images=[Image.fromarray(day)])
    save(source / "one.tif", fog), (source / "clip.mp4").touch()
    assert main(["translate", str(source), str(tmp_path / "out")]) == 0
    assert sorted(path.name for path in (tmp_path / "out").glob("[!.]*")) == ["a.jfif", "one.tif", "pages.tif"]
    assert Image.open(tmp_path / "out/a.jfif").format == "JPEG"
    clip, pages = capsys.readouterr().err.splitlines()
    assert "passed over clip.mp4" in clip
    assert "first page of pages.tif" in pages


LEVELS = [512, 512, *[4095] * 5, 512, 8192, 512]  # Twelve bits, with a start that ten would hold and a stray frame.
EXPECTED = [32, 32, *[255] * 5, 32, 128, 32]


@pytest.fixture(params=["folder", "bag"])
def deep(request, tmp_path):
    frames = [np.full((32, 32), level, "<u2") for level in LEVELS]
    if request.param == "bag":
        made = [raw_message(f.tobytes(), "mono16", 32, 32, 64, stamp=bags.at(n)) for n, f in enumerate(frames)]
        return bags.write_ros2(tmp_path / "in", [(bags.CAMERA, bags.at(n), m) for n, m in enumerate(made)])
    (tmp_path / "in").mkdir()
    for number, frame in enumerate(frames):
        cv2.imwrite(str(tmp_path / f"in/{number}.png"), frame)
    return tmp_path / "in"


def test_a_sequence_has_one_bit_depth_whichever_frames_are_read(deep):
    recording = open_recording(deep, sequence=True)
    assert [stamped.frame.pixels.max() for stamped in recording.frames()] == EXPECTED
    for name, level in zip(recording.listing(), EXPECTED, strict=True):
        assert [stamped.frame.pixels.max() for stamped in recording.frames({name})] == [level]


@pytest.mark.parametrize(("bits", "expected"), [(0, EXPECTED), (14, [round(level / 64.25) for level in LEVELS])])
@pytest.mark.parametrize("verb", [["translate", "--strength=0"], ["occlude", "--kind=dirt", "--severity=0"]])
def test_the_commands_take_a_bit_depth(deep, tmp_path, verb, bits, expected):
    out = tmp_path / "out"
    assert main([*verb, str(deep), str(out), "--sequence", f"--bit-depth={bits}"]) == 0
    if (deep / "metadata.yaml").exists():
        topic = "/cam/sunny/image" if verb[0] == "translate" else "/cam/dirt/image"
        assert [image.data.max() for image in bags.on(out, topic, messages.IMAGE)] == expected
    else:
        assert [load(out / f"{number}.png").max() for number in range(len(LEVELS))] == expected


def test_a_broken_start_does_not_end_the_search_for_a_bit_depth(tmp_path):
    for number, level in enumerate(LEVELS):
        cv2.imwrite(str(tmp_path / f"b{number}.png"), np.full((32, 32), level, "<u2"))
        (tmp_path / f"a{number}.png").touch()
    assert [stamped.frame.pixels.max() for stamped in open_recording(tmp_path, sequence=True).frames()] == EXPECTED

"""Every parser written here, on damaged copies of good input: a result or a WeatherError, and nothing else.

WEATHER_I2I_FUZZ sets the number of examples for a long run, which then draws new ones each time.
"""

import contextlib
import os
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from offline_training.config import PRESETS, load_config
from offline_training.pairing.table import read_pairs
from weather_i2i_ros import Occlusion, WeatherError
from weather_i2i_ros.demo.drive import Drive
from weather_i2i_ros.images import messages
from weather_i2i_ros.images.camera_info import lens_of
from weather_i2i_ros.images.compressed import read_image
from weather_i2i_ros.images.raw import BitDepth
from weather_i2i_ros.inference.model import DEFAULT_MODEL, load_model
from weather_i2i_ros.occlusions import kind_in
from weather_i2i_ros.occlusions.parameters import read_values
from weather_i2i_ros.perception.labels import CocoLabels
from weather_i2i_ros.perception.yolo_labels import YoloLabels
from weather_i2i_ros.recordings.bags.camera import BagCamera
from weather_i2i_ros.recordings.pose_table import read_places
from weather_i2i_ros.reporting.describe import describe_bag
from weather_i2i_ros.settings import read_yaml

from support import bags
from support.pictures import compressed_message, packed, save
from support.toy_models import labelled_blocks, yolo_blocks

EXAMPLES = int(os.environ.get("WEATHER_I2I_FUZZ", 0))
RGB = Drive((12, 16)).frame(0).pixels
WORDS = b'nan inf -1 0 1e999 99999999999999999999 [ ] { } , ; : " null true &a *a !!int 2020-13-45 .. / # ? -'.split()
JUNK = st.sampled_from([*WORDS, b"\n", b" ", b"\xff" * 4, b"\0" * 4, b"\xff\xff\xff\x7f"]) | st.binary(max_size=4)
DAMAGE = st.lists(st.tuples(st.integers(0, 9999), st.none() | st.integers(0, 12), JUNK), min_size=1, max_size=4)


def bag(path):
    with contextlib.suppress(WeatherError):
        list(describe_bag(path))
    camera = BagCamera(path)
    return list(camera.frames()), camera.places()


def occlusion(path):
    kind = kind_in(path)
    return Occlusion.from_values(kind, 3, 0, read_values(kind, [path], []))(RGB)


def message(msgtype, use=lambda found: messages.decode(found, BitDepth())):
    return lambda path: use(messages.deserialise(path.read_bytes(), msgtype))


def written(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else bytes(content))
    return path


def entries():
    fixes = [bags.fix_entry(bags.at(n), *bags.degrees(n, 0)) for n in range(3)]
    return [bags.info_entry(0, (12, 16)), *(bags.frame_entry(n, RGB[:2, :2]) for n in range(2)), *fixes]


def pairs(folder):
    save(folder / "a.png", RGB)
    return written(folder / "pairs.csv", "adverse,sunny,split,warp_x\na.png,a.png,train,0.1\na.png,a.png,val,0\n")


def cdr(entry):
    return lambda folder: written(folder / "cdr", messages.serialise(entry))


POSES = "file,time,lat,lon\n0.png,1.0,48.0,11.0\n1.png,1.5,48.00001,11.0\n2.png,2.0,48.00002,11.0\n"
FRAMES = ["0.png", "1.png", "2.png"]


# How to make a good file in a folder, and how to read it.
def yolo(path):
    YoloLabels(path, FRAMES).boxes("0.png", (12, 16))


PARSERS = {
    **{s: (lambda f, s=s: save(f / f"a.{s}", RGB), read_image) for s in ("png", "jpg", "tif", "bmp", "webp", "ppm")},
    "image": (cdr(bags.frame_entry(0, RGB[:2, :2])[2]), message(messages.IMAGE)),
    "compressed": (cdr(compressed_message(packed(RGB[:2, :2]))), message(messages.COMPRESSED_IMAGE)),
    "info": (cdr(bags.info_entry(0, (12, 16))[2]), message(messages.CAMERA_INFO, lambda i: lens_of(i, (12, 16)))),
    "mcap": (lambda f: bags.write_mcap(f / "a.mcap", entries(), "NONE"), bag),
    "ros1": (lambda f: bags.write_ros1(f / "a.bag", entries()), bag),
    "sqlite": (lambda f: bags.write_ros2(f / "a", entries()) / "a.db3", bag),
    "metadata": (lambda f: bags.write_ros2(f / "a", entries()) / "metadata.yaml", bag),
    "card": (lambda f: shutil.copytree(DEFAULT_MODEL, f / "m") / "card.yaml", lambda path: load_model(path.parent)),
    **{
        name: (lambda f, n=name: shutil.copytree(PRESETS, f / "p") / f"{n}.yaml", lambda path: load_config(str(path)))
        for name in ("default-finish", "capit", "dirt")
    },
    "drops": (lambda f: written(f / "p", "kind: raindrops\nsigma: 2\nsizes: [1, 2, 3, 4]\nseed: 1\n"), occlusion),
    "fog": (lambda f: written(f / "p", "kind: fog\nvisibility: 20\nairlight: 0.5\nhorizon: 0.4\n"), occlusion),
    "poses": (lambda f: written(f / "poses.csv", POSES), lambda path: read_places(path, FRAMES)),
    "timed": (lambda f: written(f / "p.csv", "t;x;y\n0;0,5;1\n1;3;1\n2;6;1\n"), lambda p: read_places(p, FRAMES)),
    "pairs": (pairs, lambda path: read_pairs(path.parent)),
    "yolo": (lambda f: yolo_blocks(f, 1).parent / "labels/val/0.txt", lambda path: yolo(path.parents[2] / "data.yaml")),
    "data": (lambda f: yolo_blocks(f, 1), lambda path: yolo(path)),
    "labels": (lambda f: labelled_blocks(f, 1)[1], lambda path: CocoLabels(path, FRAMES).boxes("0.png", (12, 16))),
}


@pytest.mark.parametrize("name", PARSERS)
def test_damage_gives_a_result_or_a_named_error(name, tmp_path):
    make, read = PARSERS[name]
    path = make(tmp_path)
    whole = path.read_bytes()
    read(path)
    used = [place for place in range(len(whole)) if any(whole[max(0, place - 8) : place + 8])]  # Not the padding.

    @settings(max_examples=EXAMPLES or 40, derandomize=not EXAMPLES)
    @given(DAMAGE)
    def survives(damage):
        data = bytearray(whole)
        for where, cut, junk in damage:
            place = used[where * 7919 % len(used)]
            data[place : place + (len(junk) if cut is None else cut)] = junk
        path.write_bytes(data)
        try:
            read(path)
        except WeatherError as error:
            assert len(str(error)) > 10

    survives()


@pytest.mark.parametrize(
    "text",
    [
        "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
        "a: &a [*a]",
        "[" * 9999,
    ],
    ids=["aliases", "loop", "nesting"],
)
def test_a_small_yaml_file_that_stands_for_a_huge_one_is_refused(tmp_path, text):
    with pytest.raises(WeatherError, match="cannot read"):
        read_yaml(written(tmp_path / "a.yaml", text))

"""--overwrite replaces this program's outputs, all of them, and nothing else."""

import errno
import os
import shutil
import sqlite3
from fractions import Fraction
from pathlib import Path

import pytest
import yaml

from weather_i2i_ros import atomic
from weather_i2i_ros.cli.main import main
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.recordings.video import write_video

from support import bags
from support.pictures import save
from support.videos import write_clip

VERBS = [["translate"], ["occlude", "--kind", "fog"]]


def overwrite(*words, verb=VERBS[0]):
    return main([*verb, *map(str, words), "--overwrite"])


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def visible(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("[!.]*")}


@pytest.fixture(params=["attributes", "none"])
def file_system(request, monkeypatch):
    """A local one, or one such as NFS 3, which has neither attributes nor an exchange."""

    def unsupported(*_):
        raise OSError(errno.ENOTSUP, "Operation not supported")

    if request.param == "none":
        monkeypatch.setattr(os, "setxattr", unsupported)
        monkeypatch.setattr(atomic, "_exchange", lambda *_: False)


MAKERS = {
    "bag": lambda path, rgb: bags.write_ros2(path, [bags.frame_entry(0, rgb)]),
    "ros1": lambda path, rgb: path.mkdir() or bags.write_ros1(path / "a.bag", [bags.frame_entry(0, rgb)]).parent,
    "folder": lambda path, rgb: save(path / "sub/0.png", rgb).parents[1],
    "image.png": save,
    **{f"video.{s}": lambda path, rgb: write_clip(path, [rgb] * 2) for s in ("mp4", "mkv", "avi", "mov")},
}


@pytest.mark.parametrize("verb", VERBS, ids=lambda verb: verb[0])
@pytest.mark.parametrize("sort", MAKERS)
def test_a_forgotten_out_costs_no_recording(tmp_path, fog, day, capsys, sort, verb):
    first, second = (MAKERS[sort](tmp_path / f"{n}_{sort}", rgb) for n, rgb in enumerate((fog, day)))
    before = contents(tmp_path)
    assert overwrite(first, second, verb=verb) == 1
    assert "not marked as this program's output" in capsys.readouterr().err
    assert contents(tmp_path) == before
    assert overwrite(first, tmp_path / f"out_{sort}", verb=verb) == 0
    earlier = contents(tmp_path)
    assert overwrite(second, tmp_path / f"out_{sort}", verb=verb) == 0
    assert contents(tmp_path) != earlier
    assert contents(tmp_path).keys() == earlier.keys()


@pytest.mark.parametrize(("distro", "status"), [("", 0), ("iron", 1)])
def test_a_bag_from_before_the_mark_is_told_from_a_recording_of_the_node(tmp_path, fog, distro, status):
    source, metadata = MAKERS["bag"](tmp_path / "in", fog), tmp_path / "out/metadata.yaml"
    assert overwrite(source, tmp_path / "out") == 0
    values = yaml.safe_load(metadata.read_text())
    values["rosbag2_bagfile_information"] |= {"custom_data": {}, "ros_distro": distro}
    metadata.write_text(yaml.safe_dump(values))
    assert overwrite(source, tmp_path / "out") == status


def test_a_recording_put_beside_an_output_is_kept(tmp_path, fog):
    source = MAKERS["bag"](tmp_path / "in", fog)
    assert overwrite(source, tmp_path / "out") == 0
    shutil.copy(source / "in.db3", tmp_path / "out/out_1.db3")
    assert overwrite(source, tmp_path / "out") == 1
    assert sqlite3.connect(tmp_path / "out/out_1.db3").execute("SELECT COUNT(*) FROM messages").fetchone() == (1,)


@pytest.mark.parametrize("others", [False, True])
def test_a_folder_loses_its_stale_frames_and_nothing_else(tmp_path, fog, day, file_system, others):
    source, out, masks = tmp_path / "in", tmp_path / "out", tmp_path / "masks"
    for name in ("0.png", "1.png", "old/2.png"):
        save(source / name, fog)
    assert overwrite(source, out, "--masks", masks, verb=VERBS[1]) == 0
    (source / "1.png").unlink(), (source / "old/2.png").unlink()
    if others:
        save(out / "1.png", day)  # Retouched.
        (out / "notes.txt").write_text("mine")
        assert overwrite(source, out / "nested") == 0
    for _ in range(2):
        assert overwrite(source, out, "--masks", masks, verb=VERBS[1]) == 0
        assert visible(out) == {"0.png", *(("1.png", "notes.txt", "nested", "nested/0.png") if others else ())}
        assert visible(masks) == {"0.png"}


def test_links_lead_no_output_into_the_input(tmp_path, fog, capsys):
    source, out = save(tmp_path / "in/sub/0.png", fog).parents[1], tmp_path / "out"
    out.mkdir(), (out / "sub").symlink_to(source / "sub")
    assert overwrite(source, out) == 1
    (out / "sub").unlink()
    assert overwrite(source, out) == 0
    (source / "earlier").symlink_to(out)
    assert overwrite(source, out) == 1
    assert "leads into it" in capsys.readouterr().err


def test_images_do_not_go_into_a_bag_or_under_a_files_name(tmp_path, fog):
    source, bag = MAKERS["folder"](tmp_path / "in", fog), MAKERS["bag"](tmp_path / "bag", fog)
    write_video(tmp_path / "a.mp4", Fraction(10), [(0, Frame(fog, bgr=False))])
    before = contents(tmp_path)
    for out in (bag, tmp_path / "out.mp4", tmp_path / "out.png"):
        assert overwrite(source, out) == 1
    assert overwrite(tmp_path / "a.mp4", tmp_path / "out.png") == 1
    assert contents(tmp_path) == before


@pytest.mark.parametrize("merge", [False, True])
@pytest.mark.parametrize("step", range(2))
@pytest.mark.parametrize("moved", [False, True])
def test_an_interrupt_at_any_rename_leaves_one_whole_output(tmp_path, monkeypatch, file_system, merge, step, moved):
    def fill(folder, text):
        folder.mkdir()
        for name in "ab":
            (folder / name).write_text(text)

    def interrupted(source, target):
        calls.append(source)
        if len(calls) != step + 1 or moved:
            os.replace(source, target)
        if not merge:  # What a kill would leave.
            assert any(set(contents(path)) == {"a", "b"} for path in tmp_path.glob("out*"))
        if len(calls) == step + 1:
            raise KeyboardInterrupt

    calls = []
    fill(tmp_path / "out", "old")
    monkeypatch.setattr(Path, "rename", interrupted)
    monkeypatch.setattr(Path, "replace", interrupted)
    try:
        with atomic.staged(tmp_path / "out", merge) as draft:
            fill(draft, "new")
    except KeyboardInterrupt:
        pass
    assert contents(tmp_path) in [{"out/a": text, "out/b": text} for text in (b"old", b"new")]

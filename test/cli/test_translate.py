from fractions import Fraction

import cv2
import numpy as np
import pytest

from weather_i2i_ros.cli.main import main
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.recordings.video import Video, write_video

from support.pictures import difference, load, save


def translate(*words):
    return main(["translate", *map(str, words)])


def test_an_image(tmp_path, translator, fog):
    assert translate(save(tmp_path / "in.png", fog), tmp_path / "new/out.png") == 0
    assert np.array_equal(load(tmp_path / "new/out.png"), translator(fog))


def test_a_folder_keeps_its_names_and_reports_what_it_skips(tmp_path, translator, fog, day, capsys):
    source, out = tmp_path / "in", tmp_path / "out"
    save(source / "a.png", fog), save(source / "a.JPG", day), save(source / "côté/b.png", fog[:77, :91])
    (source / "cut.jpg").write_bytes((source / "a.JPG").read_bytes()[:3000])
    for name in ("._a.png", "notes.txt", "phone.heic"):
        (source / name).write_text("not a picture")
    assert translate(source, out) == 0
    assert {p.relative_to(out).as_posix() for p in out.rglob("*.*")} == {"a.png", "a.JPG", "côté/b.png"}
    assert np.array_equal(load(out / "côté/b.png"), translator(fog[:77, :91]))
    assert (out / "a.JPG").read_bytes() == (source / "a.JPG").read_bytes()
    printed = capsys.readouterr()
    assert "skipped cut.jpg: the JPEG is cut short" in printed.err
    assert "wrote 3 frames" in printed.out
    assert "skipped 2" in printed.out


def test_a_sequence_is_taken_in_natural_order_as_one_stream(tmp_path, translator, drive):
    first, second = drive.frame(1, fog=1).pixels, drive.frame(1.1, fog=0.9).pixels
    save(tmp_path / "in/9.png", first), save(tmp_path / "in/10.png", second)
    assert translate(tmp_path / "in", tmp_path / "out", "--sequence") == 0
    stream = translator.stream()
    stream(first, 0.0)
    assert np.array_equal(load(tmp_path / "out/10.png"), stream(second, 0.1))


@pytest.mark.parametrize(("name", "size"), [("v.mp4", (320, 180)), ("v.mkv", (321, 181)), ("v.avi", (1280, 720))])
def test_a_video_keeps_its_size_times_and_colours(tmp_path, translator, fog, name, size):
    frame, stamps = cv2.resize(fog, size), [0, 0.04, 0.08, 0.2, 0.24]
    write_video(tmp_path / name, Fraction(25), ((stamp, Frame(frame, bgr=False)) for stamp in stamps))
    assert translate(tmp_path / name, tmp_path / f"out_{name}") == 0
    result = Video(tmp_path / f"out_{name}")
    recorded = list(result.frames())
    assert (len(recorded), result.skipped.count) == (5, 0)
    if name != "v.avi":  # AVI stores no times.
        assert [stamped.stamp for stamped in recorded] == pytest.approx(stamps)
    stored = list(Video(tmp_path / name).frames())[-1].frame.to_rgb()
    assert difference(stored, frame).mean() < 4
    assert difference(recorded[-1].frame.to_rgb(), translator(stored)).mean() < 4


def test_nothing_is_replaced_unasked_and_the_source_never(tmp_path, fog, capsys):
    source, other = save(tmp_path / "in/a.png", fog), save(tmp_path / "out/other.png", fog)
    for words in ([source, other], [source.parent, other.parent], [source, source, "--overwrite"]):
        assert translate(*words) == 1
    assert translate(source.parent, tmp_path, "--overwrite") == 1
    assert capsys.readouterr().err.count("overlaps the input") == 2
    assert translate(source.parent, other.parent, "--overwrite") == 0
    assert np.array_equal(load(source), fog)
    assert np.array_equal(load(other), fog)
    assert (other.parent / "a.png").exists()


@pytest.mark.parametrize(
    ("source", "out", "cause"),
    [
        ("bad", "out", "no frame of"),
        ("bad/a.png", "out.png", "not a whole image"),
        ("bad/a.mp4", "out.mp4", "cannot read the video"),
        ("bad/a.txt", "out", "does not end in"),
        ("missing", "out", "does not exist"),
        ("good.png", "out.mp4", "must end in"),
    ],
)
def test_a_run_that_makes_nothing_fails_and_leaves_nothing(tmp_path, fog, capsys, source, out, cause):
    save(tmp_path / "good.png", fog)
    (tmp_path / "bad").mkdir()
    for name in ("a.png", "a.mp4", "a.txt"):
        (tmp_path / "bad" / name).write_text("nothing")
    assert translate(tmp_path / source, tmp_path / out) == 1
    assert cause in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad", "good.png"]

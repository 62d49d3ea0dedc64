"""Offline, a frame that inference failed on must not pass for a translated one."""

import numpy as np
import pytest

from weather_i2i_ros.cli.main import main
from weather_i2i_ros.errors import BackendError
from weather_i2i_ros.inference.host_pass import HostPass
from weather_i2i_ros.inference.model import DEFAULT_MODEL

from support import bags
from support.pictures import save
from support.videos import write_clip

SHAPE = 46, 62  # Not the size of the model's probe, which must pass.
FRAMES = list(np.random.default_rng(0).integers(90, 170, (3, *SHAPE, 3), np.uint8))
MAKERS = {
    "bag": lambda path: bags.write_ros2(path, [bags.frame_entry(n, rgb) for n, rgb in enumerate(FRAMES)]),
    "folder": lambda path: [save(path / f"{n}.png", rgb) for n, rgb in enumerate(FRAMES)],
    "video.mp4": lambda path: write_clip(path, FRAMES),
}
COMMANDS = {
    "translate": ["translate", "--backend=cpu"],
    "occlude": ["occlude", "--kind=dirt", f"--model={DEFAULT_MODEL}"],
    "evaluate": ["evaluate", "--backend=cpu", "--detector=none"],
}


@pytest.mark.parametrize("verb", COMMANDS)
@pytest.mark.parametrize("name", MAKERS)
def test_a_failure_on_the_last_frame_is_an_error_and_leaves_no_output(tmp_path, capsys, monkeypatch, name, verb):
    def fails_at_last(self, frame, *rest):
        shapes.append(frame.shape)
        if shapes.count(SHAPE) >= len(FRAMES):
            raise BackendError("out of memory")
        return real(self, frame, *rest)

    real, shapes = HostPass.__call__, []
    monkeypatch.setattr(HostPass, "__call__", fails_at_last)
    MAKERS[name](tmp_path / name)
    out = f"{'--out=' * (verb == 'evaluate')}{tmp_path / f'out_{name}'}"
    assert main([*COMMANDS[verb], str(tmp_path / name), out]) == 1
    assert "out of memory" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == [name]

import subprocess
import sys

import pytest

from weather_i2i_ros.cli.main import VERBS, main
from weather_i2i_ros.demo.side_by_side import PANEL
from weather_i2i_ros.recordings.video import Video

from support.pictures import contrast, load, save

PROGRAM = [sys.executable, "-m", "weather_i2i_ros.cli.main"]


def without(modules, *words):
    """Runs the CLI as if these modules were not installed."""
    code = f"import sys; sys.modules.update(dict.fromkeys({modules})); from weather_i2i_ros.cli.main import main; "
    command = [sys.executable, "-c", code + "sys.exit(main())", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("verb", VERBS)
def test_help_needs_no_heavy_library(verb):
    assert f"usage: weather-i2i {verb}" in without(["numpy", "cv2", "torch"], verb, "--help").stdout


def test_the_base_install_translates_and_names_missing_extras(tmp_path, fog):
    extras = ["torch", "onnx", "rclpy", "tensorrt", "safetensors"]
    assert without(extras, "translate", save(tmp_path / "a.png", fog), tmp_path / "b.png").returncode == 0
    assert "pip install '.[train]'" in without(extras, "train", "default", "--data", ".", "--out", tmp_path).stderr
    assert "pip install '.[ros]'" in without(extras, "demo").stderr


def test_doctor_gives_the_drivers_setting(monkeypatch, capsys):
    pytest.importorskip("rclpy")
    for name in ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE"):
        monkeypatch.delenv(name, raising=False)
    main(["doctor"])
    printed = capsys.readouterr().out
    assert "camera driver" in printed
    assert "export FASTDDS_DEFAULT_PROFILES_FILE=" in printed
    assert all(f"{subject}:" in printed for subject in ("interpreter", "middleware", "shared memory", "GPU"))
    assert main(["doctor", "--model", "/nowhere"]) == 1


@pytest.mark.parametrize("own_frames", [False, True])
def test_demo(tmp_path, fog, own_frames):
    pytest.importorskip("rclpy")
    source = [save(tmp_path / "in/a.png", fog).parent] if own_frames else []
    seconds = 1 if own_frames else 4  # On the rendered drive the fog comes later, and the correction has to fade in.
    words = "demo", *source, "--seconds", str(seconds), "--out", tmp_path / "out"
    subprocess.run([*PROGRAM, *words], check=True, timeout=120)
    assert Video(tmp_path / "out/demo.mp4").length == 30 * seconds
    sheet = load(tmp_path / "out/demo.png")
    foggy = sheet[40 : PANEL[0]]
    assert contrast(foggy[:, PANEL[1] : 2 * PANEL[1]]) > 1.3 * contrast(foggy[:, : PANEL[1]])

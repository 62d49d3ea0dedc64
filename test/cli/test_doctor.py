"""What `doctor` advises on machines other than this one."""

import ctypes
import platform
import sys
from types import SimpleNamespace

import pytest

from weather_i2i_ros.cli.main import main
from weather_i2i_ros.node import doctor


def pretend_installed(folder, name, version, module):
    (info := folder / f"{name}-{version}.dist-info").mkdir()
    (info / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
    (info / "top_level.txt").write_text(module)


@pytest.mark.parametrize(
    ("cuda", "advice"),
    [
        (11040, "upgrade the NVIDIA driver to 525"),
        (12020, "pip uninstall tensorrt tensorrt_cu13_libs\n       pip install '.[tensorrt-cu12]'"),
        (13000, "pip install '.[tensorrt]'"),
    ],
)
def test_it_names_the_extra_that_fits_the_driver(monkeypatch, capsys, tmp_path, cuda, advice):
    def report_version(pointer):
        pointer._obj.value = cuda

    def load(name, *arguments, **options):
        driver = SimpleNamespace(cuInit=lambda _: 0, cuDriverGetVersion=report_version)
        return driver if name == "libcuda.so.1" else real_load(name, *arguments, **options)

    real_load = ctypes.CDLL
    monkeypatch.setattr(ctypes, "CDLL", load)
    monkeypatch.setattr(doctor, "JETPACK_RELEASE", tmp_path / "nv_tegra_release")
    for backend in ("tensorrt_engine", "torch_cuda"):
        monkeypatch.setitem(sys.modules, f"weather_i2i_ros.inference.{backend}", None)
    pretend_installed(tmp_path, "tensorrt_cu13_libs", "11.1", "tensorrt_libs")
    monkeypatch.syspath_prepend(tmp_path)
    main(["doctor"])
    assert advice in capsys.readouterr().out

    doctor.JETPACK_RELEASE.touch()
    main(["doctor"])
    printed = capsys.readouterr().out
    assert "Jetson recipe" in printed
    assert "pip install '.[tensorrt" not in printed


@pytest.mark.parametrize(
    ("online", "version", "refused"), [("0-7", "1.23.2", True), ("0-7", "1.27.0", False), ("0-11", "1.23.2", False)]
)
def test_an_old_onnx_runtime_needs_every_arm_core_online(monkeypatch, tmp_path, online, version, refused):
    (tmp_path / "online").write_text(f"{online}\n")
    (tmp_path / "present").write_text("0-11\n")
    pretend_installed(tmp_path, "onnxruntime", version, "onnxruntime")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(doctor, "CPU_TOPOLOGY", tmp_path)
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    first = next(doctor.examine(""))
    assert (first.verdict, first.subject) == (("FAIL", "cores") if refused else ("ok", "interpreter"))

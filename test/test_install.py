"""`pip install` into a venv that sees Ubuntu's old packages, as a ROS machine's does."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import setuptools

from support.pictures import contrast, load, save
from support.source import ROOT, copy_source

# Numba imports the first two wherever it finds them, and `cma` the third. SciPy and coverage are Ubuntu 24.04's,
# the newest that fail; Matplotlib is the oldest with wheels for its Python. All were built on NumPy 1.
OLD_PACKAGES = ["scipy==1.11.4", "coverage==7.4.4", "matplotlib==3.7.3"]
SYSTEM_PYTHON = Path("/usr/bin/python3")


def run(python, *words):
    result = subprocess.run([python, *words], capture_output=True, text=True, cwd=python.parent, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stderr


def pip_install(python, *words):
    options = "--quiet", "--no-compile", "--only-binary", ":all:"
    run(Path(sys.executable), "-m", "pip", "--python", python, "install", *options, *words)


@pytest.fixture
def declared(monkeypatch):
    found = {}
    monkeypatch.setattr(setuptools, "setup", lambda **arguments: found.update(arguments))
    runpy.run_path(ROOT / "setup.py")
    return found


def test_pip_installs_over_ubuntus_old_packages(tmp_path, fog, declared, monkeypatch):
    """On the system's Python, which is the one that ROS uses."""
    is_old = "import sys; sys.exit(not (3, 10) <= sys.version_info < (3, 13))"
    if not SYSTEM_PYTHON.exists() or subprocess.run([SYSTEM_PYTHON, "-c", is_old]).returncode:
        pytest.skip("the old packages have wheels for Python 3.10 to 3.12, and the system has none of those")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    system, source, python = tmp_path / "system", copy_source(tmp_path / "source"), tmp_path / "venv/bin/python"
    run(SYSTEM_PYTHON, "-m", "venv", "--without-pip", tmp_path / "venv")
    (packages,) = (tmp_path / "venv/lib").glob("*/site-packages")
    (packages / "system.pth").write_text(f"{system}\n")
    pip_install(python, "--no-deps", "--target", system, *OLD_PACKAGES)

    pip_install(python, source)
    words = "translate", save(tmp_path / "in.png", fog), tmp_path / "out.png"
    assert "Traceback" not in run(python, python.with_name("weather-i2i"), *words)
    assert contrast(load(tmp_path / "out.png")) > 1.4 * contrast(fog)
    assert run(python, "-c", "from weather_i2i_ros import Translator; Translator(backend='cpu')") == ""

    pip_install(python, *(line for line in declared["extras_require"]["train"] if re.match("cma|matplotlib", line)))
    assert run(python, "-c", "import cma") == ""


def test_the_jetson_recipe_names_every_dependency_but_jetpacks_own(declared):
    section = (ROOT / "docs/deployment.md").read_text().partition("### Jetson")[2].replace("\\\n", "")
    recipe = shlex.split(re.search("^pip install (.*)", section, re.MULTILINE)[1])
    # Those with a marker are for other Pythons than JetPack's.
    needed = [line for line in declared["install_requires"] if not re.search("^numpy|^opencv|;", line)]
    assert set(needed) <= set(recipe)

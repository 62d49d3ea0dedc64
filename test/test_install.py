"""`pip install` into a venv that sees Ubuntu's old packages, as a ROS machine's does."""

import os
import re
import runpy
import shlex
import site
import subprocess
import sys
import venv

import pytest
import setuptools

from support.pictures import contrast, load, save
from support.source import ROOT, copy_source

# Numba imports the first two wherever it finds them, and `cma` the third. SciPy and coverage are Ubuntu 24.04's,
# the newest that fail; Matplotlib is the oldest with wheels for its Python. All were built on NumPy 1.
OLD_PACKAGES = ["scipy==1.11.4", "coverage==7.4.4", "matplotlib==3.7.3"]
PIP_INSTALL = ["-m", "pip", "install", "--quiet", "--no-compile", "--only-binary", ":all:"]


def run(python, *words):
    result = subprocess.run([python, *words], capture_output=True, text=True, cwd=python.parent, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stderr


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="the old packages have no wheels for this Python")
def test_pip_installs_over_ubuntus_old_packages(tmp_path, fog):
    system, source, python = tmp_path / "system", copy_source(tmp_path / "source"), tmp_path / "venv/bin/python"
    venv.create(tmp_path / "venv", symlinks=True)
    # This interpreter's packages lie behind the old ones, so pip fetches only what it must replace.
    (packages,) = (tmp_path / "venv/lib").glob("*/site-packages")
    behind = [os.fspath(system), *site.getsitepackages()]
    (packages / "system.pth").write_text("".join(f"import site; site.addsitedir({path!r})\n" for path in behind))
    run(python, *PIP_INSTALL, "--no-deps", "--target", system, *OLD_PACKAGES)

    run(python, *PIP_INSTALL, "--no-build-isolation", source)
    words = "translate", save(tmp_path / "in.png", fog), tmp_path / "out.png"
    assert "Traceback" not in run(python, python.with_name("weather-i2i"), *words)
    assert contrast(load(tmp_path / "out.png")) > 1.4 * contrast(fog)
    assert run(python, "-c", "from weather_i2i_ros import Translator; Translator(backend='cpu')") == ""

    run(python, *PIP_INSTALL, "--no-build-isolation", f"{source}[train]")
    assert run(python, "-c", "import cma") == ""


def test_the_jetson_recipe_names_every_dependency_but_jetpacks_own(monkeypatch):
    declared = {}
    monkeypatch.setattr(setuptools, "setup", lambda **arguments: declared.update(arguments))
    runpy.run_path(ROOT / "setup.py")
    section = (ROOT / "docs/deployment.md").read_text().partition("### Jetson")[2].replace("\\\n", "")
    recipe = shlex.split(re.search("^pip install (.*)", section, re.MULTILINE)[1])
    # Those with a marker are for other Pythons than JetPack's.
    needed = [line for line in declared["install_requires"] if not re.search("^numpy|^opencv|;", line)]
    assert set(needed) <= set(recipe)

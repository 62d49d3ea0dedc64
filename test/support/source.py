import shutil
from pathlib import Path

ROOT = Path(__file__).parents[2]


def copy_source(folder):
    """The package as a user would clone it, so that building it leaves nothing in this one."""
    unwanted = shutil.ignore_patterns(".*", "*.egg-info", "build", "install", "log", "runs", "demo_output")
    return Path(shutil.copytree(ROOT, folder, ignore=unwanted))

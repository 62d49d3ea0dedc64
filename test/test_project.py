"""The manual against the code."""

import re
from pathlib import Path

import pytest
import yaml

import weather_i2i_ros
from weather_i2i_ros.cli.main import VERBS, verb_parser
from weather_i2i_ros.node.parameters import PARAMETERS

ROOT = Path(__file__).parents[1]


def test_there_is_one_version():
    for name in ("setup.py", "package.xml", "CHANGELOG.md"):
        assert weather_i2i_ros.__version__ in (ROOT / name).read_text()


def test_the_parameter_file_and_table_match_the_node():
    shipped = yaml.safe_load((ROOT / "config/translate.yaml").read_text())["/**/translate_node"]["ros__parameters"]
    assert shipped == {
        name: "" if parameter.default == [] else parameter.default for name, parameter in PARAMETERS.items()
    }
    manual = (ROOT / "docs/node.md").read_text()
    for name, parameter in PARAMETERS.items():
        assert re.search(rf"\| `{name}` \|.*\| {'yes' if parameter.live else 'no'} \|", manual), name


@pytest.mark.parametrize("verb", VERBS)
def test_every_option_is_in_the_manual(verb):
    line = next(line for line in (ROOT / "docs/cli.md").read_text().splitlines() if line.startswith(f"| `{verb}"))
    options = set(re.findall(r"--[a-z-]+", verb_parser(verb).format_usage()))
    assert set(re.findall(r"--[a-z-]+", line.split("` |")[0])) == options

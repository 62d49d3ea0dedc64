import argparse

import pytest

from weather_i2i_ros.cli.main import VERBS, main, verb_parser


@pytest.mark.parametrize("verb", VERBS)
def test_no_option_keeps_only_its_last_value(verb):
    assert not [action.dest for action in verb_parser(verb)._actions if type(action) is argparse._StoreAction]


@pytest.mark.parametrize(
    ("words", "option"),
    [
        ("occlude a b --kind dirt --ramp 0=0,1=5 --ramp 0=0,2=5", "--ramp"),
        ("occlude a --seed 0 b --kind dirt --see=1", "--seed"),
        ("tune a --out b --detector c --camera /left --camera /right", "--camera"),
        ("evaluate a --out b --sweep fog --sweep dirt", "--sweep"),
        ("pair a b --out c --out d", "--out"),
    ],
)
def test_a_second_value_is_refused(words, option, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(words.split())
    assert f"argument {option}: given twice" in capsys.readouterr().err


def test_a_value_may_be_said_again_and_a_list_grows():
    parser = verb_parser("translate")
    parser.parse_intermixed_args(["a", "b", "--style=2"])
    arguments = parser.parse_intermixed_args(["a", "--style=1", "b", "--style=1", "--camera=/l", "--camera=/r"])
    assert (arguments.style, arguments.camera) == (1, ["/l", "/r"])

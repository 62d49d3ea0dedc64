"""Rewrites the table of `evaluate`'s options in evaluation.md from its parser: python docs/make_options.py"""

import argparse
from pathlib import Path

from weather_i2i_ros.cli.main import verb_parser

PAGE = Path(__file__).with_name("evaluation.md")
START = "<!-- The rest of this page is written by docs/make_options.py. -->"


def usage(action: argparse.Action) -> str:
    value = action.metavar or "\\|".join(action.choices or ()) or action.dest.upper()
    form = {0: "", "?": f"[{value}]", "*": f"[{value} ...]", "+": f"{value} ..."}.get(action.nargs, value)
    return " ".join(filter(None, [*action.option_strings, form]))


def table(parser: argparse.ArgumentParser) -> str:
    rows = ["| Option | Meaning |", "|---|---|"]
    for number, group in enumerate(parser._action_groups):
        if number >= 2:  # After argparse's own two.
            rows.append(f"| **{group.title[0].upper()}{group.title[1:]}** | {group.description or ''} |")
        rows += [f"| `{usage(action)}` | {action.help} |" for action in group._group_actions if action.dest != "help"]
    return "\n".join(rows)


def current_page() -> str:
    return f"{PAGE.read_text().partition(START)[0]}{START}\n\n{table(verb_parser('evaluate'))}\n"


if __name__ == "__main__":
    PAGE.write_text(current_page())

"""The options and the printing that `translate` and `evaluate` share for many recordings."""

import argparse
import itertools
import sys
from typing import TYPE_CHECKING, Any

from weather_i2i_ros.cli import options

if TYPE_CHECKING:
    from weather_i2i_ros.fleet.jobs import Outcome
    from weather_i2i_ros.fleet.run import FleetOptions, Progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("many recordings", "each gets an output of its own name; a rerun resumes")
    group.add_argument(
        "--jobs",
        type=options.count,
        metavar="N",
        help="how many recordings run at once (default: one a core, at most 4; on Ray, as many as fit)",
    )
    group.add_argument("--ray", metavar="ADDRESS", help="a running Ray cluster: HOST:PORT, ray://HOST:PORT or auto")
    group.add_argument(
        "--ray-gpus", type=options.positive, default=0, metavar="SHARE", help="the share of a GPU for each recording"
    )


def wanted(arguments: argparse.Namespace) -> bool:
    return bool(len(arguments.sources) > 1 or arguments.jobs or arguments.ray is not None or arguments.ray_gpus)


def chosen(arguments: argparse.Namespace) -> "FleetOptions":
    from weather_i2i_ros.fleet.run import FleetOptions

    return FleetOptions(arguments.jobs, arguments.ray, arguments.ray_gpus)


def progress(total: int) -> "Progress":
    from weather_i2i_ros.cli.printing import plain, print_skipped

    numbers = itertools.count(1)

    def show(name: str, outcome: "Outcome") -> None:
        older = f" from release {outcome.older_release}; delete it to do it again" if outcome.older_release else ""
        print(plain(f"[{next(numbers)}/{total}] {name}: {outcome.state}{older}"), flush=True)
        if outcome.skipped:
            print_skipped(outcome.skipped)
        for line in outcome.text.splitlines() if outcome.state == "failed" else ():
            print(f"  {plain(line)}", file=sys.stderr)

    return show


def any_failed(report: dict[str, Any]) -> bool:
    recordings = report.get("recordings", {})
    failed = sum(outcome["state"] == "failed" for outcome in recordings.values())
    if failed:
        print(f"{failed} of {len(recordings)} failed; the same command tries those again", file=sys.stderr)
    return bool(failed)

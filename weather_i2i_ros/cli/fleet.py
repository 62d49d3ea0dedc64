"""The options and the run that `translate` and `evaluate` share for many recordings."""

import argparse
import os
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

from weather_i2i_ros import __version__
from weather_i2i_ros.cli import options

NAME = "{name}"
OWN_TRUTH = "labels", "masks", "depths"
_NOT_HANDED_ON = "sources", "out", "jobs", "ray", "ray_gpus", "fail_if", "run"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("many recordings", "each gets an output of its own name; a rerun resumes")
    group.add_argument("--jobs", type=options.count, metavar="N", help="processes (default: one a core, at most 4)")
    group.add_argument("--ray", metavar="ADDRESS", help="a running Ray cluster, or auto")
    group.add_argument("--ray-gpus", type=options.positive, default=0, metavar="SHARE", help="of a GPU, for each")


def wanted(arguments: argparse.Namespace) -> bool:
    return bool(len(arguments.sources) > 1 or arguments.jobs or arguments.ray)


def run(verb: str, arguments: argparse.Namespace) -> dict[str, dict[str, str]]:
    """Does every recording that is not yet done. Returns each one's state and messages, by its output's name."""
    from weather_i2i_ros.cli.printing import plain
    from weather_i2i_ros.fleet import spread
    from weather_i2i_ros.fleet.jobs import RECEIPTS
    from weather_i2i_ros.recordings.outputs import check_output
    from weather_i2i_ros.settings import require

    out = arguments.out
    for source in arguments.sources:
        check_output(source, out, overwrite=True, folder=True)
    # Even under --overwrite: after a pattern such as bags/*, a forgotten OUT would be the last bag.
    require(
        not out.exists() or (out / RECEIPTS).is_dir() or not any(out.iterdir()),
        f"{out} holds other files; many recordings need a new folder, or the one of the run to resume",
    )
    jobs = _jobs(verb, arguments)
    outcomes = {job.name: kept for job in jobs if (kept := job.kept())}
    if outcomes:
        print(f"{len(outcomes)} of {len(jobs)} are already done")
    if left := [job for job in jobs if job.name not in outcomes]:
        ending = (
            spread.on_ray(left, arguments.ray, arguments.ray_gpus)
            if arguments.ray
            else spread.locally(left, arguments.jobs)
        )
        with closing(ending):
            for job, outcome in ending:
                outcomes[job.name] = outcome
                print(plain(f"[{len(outcomes)}/{len(jobs)}] {job.name}: {outcome.state}"), flush=True)
                for line in outcome.text.splitlines():
                    if outcome.state == "failed" or "skipped" in line:
                        print(f"  {plain(line)}", file=sys.stderr)
    return {job.name: outcomes[job.name]._asdict() for job in jobs}


def any_failed(recordings: dict[str, dict[str, str]]) -> bool:
    failed = sum(outcome["state"] == "failed" for outcome in recordings.values())
    if failed:
        print(f"{failed} of {len(recordings)} failed; the same command tries those again", file=sys.stderr)
    return bool(failed)


def _jobs(verb: str, arguments: argparse.Namespace) -> list[Any]:
    from functools import cache

    from weather_i2i_ros.fleet.jobs import RECEIPTS, Job, fingerprint, names_of
    from weather_i2i_ros.inference.translator import Translator
    from weather_i2i_ros.settings import require

    model = Translator(arguments.model, strength=arguments.strength, backend="cpu", style=arguments.style).model
    given = {key: value for key, value in vars(arguments).items() if key not in _NOT_HANDED_ON}
    for key in OWN_TRUTH if len(arguments.sources) > 1 else ():
        require(NAME in str(given.get(key) or NAME), f"each recording needs its own --{key}: put {NAME} in the path")
    jobs, out, seen = [], arguments.out.resolve(), cache(fingerprint)
    for name, source in zip(names_of(arguments.sources), arguments.sources, strict=True):
        values = {k: Path(str(v).replace(NAME, name)) if isinstance(v, Path) else v for k, v in given.items()}
        words = [word for key, value in values.items() for word in _words(key, value)]
        # The part before a colon, because a downstream model may be FILE.py:FUNCTION.
        paths = [
            Path(str(v).partition(":")[0] if isinstance(v, str) else v)
            for k, v in values.items()
            if v and isinstance(v, str | Path) and k not in ("model", "backend", "camera")
        ]
        inputs = {
            "command": [__version__, verb, model.digest, *(word for word in words if word != "--overwrite")],
            "files": [seen(path) for path in (source, *paths) if path.exists()],
        }
        places = ["--out", str(out / name)] if verb == "evaluate" else [str(out / name)]
        result = out / name / "report.json" if verb == "evaluate" else out / name
        command = [verb, os.path.abspath(source), *places, *words]
        jobs.append(Job(name, command, os.getcwd(), result, out / RECEIPTS / f"{name}.json", inputs))
    return jobs


def _words(key: str, value: Any) -> list[str]:
    """A parsed option as it would be typed."""
    flag = f"--{key.replace('_', '-')}"
    if value is None or isinstance(value, bool):
        return [flag] if value else []
    if key == "sweep":
        return [flag, *value]
    return [f"{flag}={item}" for item in (value if isinstance(value, list) else [value])]

"""Does every recording that is not yet done, and writes the report on them all."""

import json
import os
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from weather_i2i_ros.atomic import staged
from weather_i2i_ros.fleet import runners
from weather_i2i_ros.fleet.jobs import FAILED, Job, Outcome
from weather_i2i_ros.fleet.names import RECEIPTS, names_of
from weather_i2i_ros.fleet.receipts import Receipt, chosen_options, fingerprint
from weather_i2i_ros.fleet.work import Evaluation, Translation, Work
from weather_i2i_ros.inference.model import load_model
from weather_i2i_ros.recordings.outputs import check_output
from weather_i2i_ros.recordings.paths import METADATA
from weather_i2i_ros.settings import require

Progress = Callable[[str, Outcome], None]
"""Told each recording's name and outcome, once it is known."""


@dataclass(frozen=True)
class FleetOptions:
    jobs: int | None = None
    """How many run at once."""
    ray: str | None = None
    """A running cluster's address."""
    ray_gpus: float = 0

    def __post_init__(self) -> None:
        require(self.ray is not None or not self.ray_gpus, "--ray-gpus needs --ray")


def translate_fleet(
    sources: Sequence[Path], out: Path, work: Translation, options: FleetOptions, progress: Progress
) -> dict[str, Any]:
    report = {"recordings": _run(sources, out, work, options, progress)}
    with staged(out / "report.json") as draft:
        draft.write_text(json.dumps(report, indent=1))
    return report


def evaluate_fleet(
    sources: Sequence[Path], out: Path, work: Evaluation, options: FleetOptions, progress: Progress
) -> dict[str, Any]:
    from weather_i2i_ros.evaluation.provenance import provenance
    from weather_i2i_ros.fleet.merge import merge  # These need the `evaluate` extra.
    from weather_i2i_ros.reporting.page import write_report

    recordings = _run(sources, out, work, options, progress)
    done = (name for name, outcome in recordings.items() if outcome["state"] != FAILED)
    files = {name: work.result(out / name) for name in done}
    failed = [name for name in recordings if name not in files]
    report = merge(files, load_model(work.translation.model).digest, failed)
    report |= {"provenance": provenance(work.command), "recordings": recordings}
    write_report(report, out, "fleet.html")
    return report


def _run(
    sources: Sequence[Path], out: Path, work: Work, options: FleetOptions, progress: Progress
) -> dict[str, dict[str, str]]:
    """Each recording's state and messages, by its output's name."""
    for source in sources:
        check_output(source, out, overwrite=True, folder=True)
    # Even under --overwrite: after a pattern such as bags/*, a forgotten OUT would be the last bag.
    require(
        not out.exists() or (out / RECEIPTS).is_dir() or not any(out.iterdir()),
        f"{out} holds other files; many recordings need a new folder, or the one of the run to resume",
    )
    jobs = _jobs(sources, out.resolve(), work)
    outcomes = {job.name: kept for job in jobs if (kept := job.kept())}
    for name, outcome in outcomes.items():
        progress(name, outcome)
    if left := [job for job in jobs if job.name not in outcomes]:
        if options.ray is None:
            ending = runners.locally(left, options.jobs)
        else:
            ending = runners.on_ray(left, options.jobs, options.ray, options.ray_gpus)
        with closing(ending):
            for job, outcome in ending:
                outcomes[job.name] = outcome
                progress(job.name, outcome)
    return {job.name: {"state": outcomes[job.name].state, "text": outcomes[job.name].text} for job in jobs}


def _jobs(sources: Sequence[Path], out: Path, work: Work) -> list[Job]:
    model = replace(work.translation, backend="cpu").translator().model  # A bad one stops the run, not each job.
    jobs, fingerprint_once = [], cache(fingerprint)
    for name, source in zip(names_of(sources), sources, strict=True):
        own = work.for_recording(name, alone=len(sources) == 1)
        paths = [source, *own.files()]
        paths += [path.parent for path in paths if path.name == METADATA]  # It stands for the bag beside it.
        inputs = {
            "verb": work.verb,
            "model": model.digest,
            "model_settings": model.settings,
            "options": chosen_options(own),
            "files": sorted(fingerprint_once(path) for path in {path.resolve() for path in paths if path.exists()}),
        }
        receipt = Receipt(out / RECEIPTS / f"{name}.json", json.loads(json.dumps(inputs)))
        jobs.append(Job(name, own, Path(os.path.abspath(source)), out / name, Path.cwd(), receipt))
    return jobs

"""Runs jobs side by side, and gives each one's outcome as it ends."""

import logging
import os
import re
import subprocess
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

from weather_i2i_ros.errors import WeatherError
from weather_i2i_ros.fleet.jobs import FAILED, Job, Outcome
from weather_i2i_ros.settings import require

USUAL_JOBS = 4  # Each holds its own models, so more than this is the user's choice.

_RUNNING_CLUSTER = re.compile(r"auto|(ray://)?[^/\s]+:\d+|ray://[^/\s]+")

Outcomes = Generator[tuple[Job, Outcome], None, None]


def locally(jobs: Sequence[Job], count: int | None) -> Outcomes:
    cores = len(os.sched_getaffinity(0))
    count = min(len(jobs), count or min(cores, USUAL_JOBS))
    processes: list[subprocess.Popen[bytes]] = []
    with ThreadPoolExecutor(count) as pool:
        pending = {pool.submit(job.run, max(1, cores // count), processes.append): job for job in jobs}
        try:
            for future in as_completed(pending):
                yield pending[future], future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            for process in processes:
                process.terminate()


def cluster_address(address: str) -> str:
    """The address that Ray will use, if it is of a form with which Ray joins a cluster and never starts one.

    A new cluster asks cloud metadata services where it is, even with usage statistics off.
    """
    origin = "--ray"
    if address == "auto" and os.environ.get("RAY_ADDRESS"):
        origin, address = "RAY_ADDRESS", os.environ["RAY_ADDRESS"]
    require(
        bool(_RUNNING_CLUSTER.fullmatch(address)),
        f"{origin} must name a running cluster, as HOST:PORT, ray://HOST:PORT or auto, and is {address!r}; "
        "on one machine, use --jobs",
    )
    return address


def on_ray(jobs: Sequence[Job], count: int | None, address: str, gpus: float) -> Outcomes:
    """Joins a running cluster, whose machines see the same files at the same paths."""
    address = cluster_address(address)
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"  # Or any call made without a connection would start a cluster.
    import ray

    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as error:
        raise WeatherError(f"cannot join the Ray cluster at {address}: {error}") from error
    try:
        require(not gpus or ray.cluster_resources().get("GPU", 0) >= gpus, "the Ray cluster has no GPU for --ray-gpus")
        remote = ray.remote(num_cpus=1, num_gpus=gpus, scheduling_strategy="SPREAD")(_run)
        waiting, pending = list(reversed(jobs)), dict[object, Job]()
        while waiting or pending:
            while waiting and len(pending) < (count or len(jobs)):
                job = waiting.pop()
                pending[remote.remote(job)] = job
            (reference,), _ = ray.wait(list(pending))
            try:
                outcome = ray.get(reference)
            except ray.exceptions.RayError as error:
                outcome = Outcome(FAILED, str(error))
            yield pending.pop(reference), outcome
    finally:
        ray.shutdown()


def _run(job: Job) -> Outcome:
    return job.run(threads=1)

"""Overlaps decoding and encoding, which release the GIL, with the work between them."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import islice, repeat, takewhile
from typing import TypeVar

A = TypeVar("A")
B = TypeVar("B")

WORKERS = min(8, os.cpu_count() or 1)


def ordered_map(function: Callable[[A], B], items: Iterable[A], workers: int = WORKERS) -> Generator[B, None, None]:
    """`map` on threads, only a few items ahead of the caller so that memory stays flat."""
    with ThreadPoolExecutor(workers) as pool:
        pending: deque[Future[B]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > workers + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def read_ahead(items: Iterable[A]) -> Generator[A, None, None]:
    """The same items, drawn on another thread a few ahead of the caller."""
    iterator = iter(items)
    with closing(ordered_map(lambda _: list(islice(iterator, 1)), repeat(None), workers=1)) as drawn:
        for found in takewhile(bool, drawn):
            yield found[0]


def let_idle_threads_sleep() -> None:
    """For programs, before they import OpenCV, whose threads would spin after each call while others want the core."""
    os.environ.setdefault("OPENCV_THREAD_POOL_ACTIVE_WAIT_WORKER", "0")
    os.environ.setdefault("OPENCV_THREAD_POOL_ACTIVE_WAIT_MAIN", "0")

"""Overlaps decoding and encoding, which release the GIL, with the work between them."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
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

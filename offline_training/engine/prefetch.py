"""Batches made ahead of their step, so that a GPU is not left waiting."""

import itertools
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


def prefetched(make: Callable[[int], T], first: int, workers: int) -> Generator[T, None, None]:
    """`make(first)`, `make(first + 1)` and so on, until it is closed."""
    with ThreadPoolExecutor(workers, "batches") as pool:
        ahead = deque(pool.submit(make, step) for step in range(first, first + workers))
        for step in itertools.count(first + workers):
            ahead.append(pool.submit(make, step))
            yield ahead.popleft().result()

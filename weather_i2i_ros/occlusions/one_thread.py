"""Keeps PyTorch to the calling thread while a frame is rendered."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import ThreadpoolController


@functools.cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """A cover is too small to gain from more, and they would then spin on the cores that blend it.

    Unlike `torch.set_num_threads`, this leaves the program's other threads and its compiled layers alone.
    """
    torch.get_num_threads()  # A thread's first call sets its count, which would undo the limit.
    with _openmp().limit(limits=1):
        yield

"""One clip per core: the networks gain little from more threads on one clip, and much from more clips at once."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Job = TypeVar("Job")
Result = TypeVar("Result")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
WORKERS = min(CORES + 1, 16)  # one more, to run while another waits for the interpreter

_thread = threading.local()


class _SingleThreadedBlas:
    """BLAS's own threads would spin on the workers' cores, and would round a single call unlike a batch.

    Its limit is global, so the last user restores it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limit = ExitStack()
        self._controller: ThreadpoolController | None = None

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            self._controller = self._controller or ThreadpoolController()
            if not self._users:
                self._limit.enter_context(self._controller.limit(limits=1, user_api="blas"))
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limit.close()


single_threaded_blas = _SingleThreadedBlas()


@contextmanager
def as_worker() -> Iterator[None]:
    """For a thread that is one of several which are already busy: its own maps run in line from now on."""
    _become_worker()
    with single_threaded_blas():
        yield


def _become_worker() -> None:
    _thread.is_worker = True


def in_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, on every core, reading only a few items ahead."""
    items = iter(items)
    first = list(islice(items, 2))
    with single_threaded_blas():
        if len(first) < 2 or WORKERS == 1 or getattr(_thread, "is_worker", False):
            yield from map(function, chain(first, items))
            return
        pool = ThreadPoolExecutor(WORKERS, initializer=_become_worker)
        try:
            yield from in_order(
                lambda item: pool.submit(function, item), Future.result, chain(first, items), 4 * WORKERS
            )
        finally:
            pool.shutdown(cancel_futures=True)


def in_order(
    submit: Callable[[Item], Job], result: Callable[[Job], Result], items: Iterable[Item], ahead: int
) -> Iterator[Result]:
    """The result of each item, in order, with at most `ahead` jobs under way."""
    pending: deque[Job] = deque()
    for item in items:
        pending.append(submit(item))
        if len(pending) >= ahead:
            yield result(pending.popleft())
    while pending:
        yield result(pending.popleft())

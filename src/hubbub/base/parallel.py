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


_single_threaded_blas = _SingleThreadedBlas()


def become_worker() -> None:
    """Mark this thread as one of several that are already busy, so that its own maps run in line."""
    _thread.is_worker = True


def in_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, on every core, reading only a few items ahead."""
    items = iter(items)
    first = list(islice(items, 2))
    if len(first) < 2 or WORKERS == 1 or getattr(_thread, "is_worker", False):
        with _single_threaded_blas():
            yield from map(function, chain(first, items))
        return
    pending: deque[Future[Result]] = deque()
    with _single_threaded_blas(), ThreadPoolExecutor(WORKERS, initializer=become_worker) as pool:
        try:
            for item in chain(first, items):
                pending.append(pool.submit(function, item))
                if len(pending) >= 4 * WORKERS:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()

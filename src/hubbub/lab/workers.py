"""Where an experiment's jobs run: on this machine's cores, or on a Dask cluster."""

import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from typing import Any, Self

from hubbub.base.parallel import become_worker, in_parallel
from hubbub.errors import HubbubError, InputError, require


class Cores:
    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        pass

    def map(
        self, work: Callable[[Any, Any], Any], shared: Any, load: Callable[[Any], Any], items: Iterable[Any]
    ) -> Iterator[Any]:
        """`work(shared, load(item))` for each item, in order. `load` always runs here, where the files are."""
        return in_parallel(lambda item: work(shared, load(item)), items)


class Cluster(Cores):
    """Audio travels with each job, so workers need hubbub and the engines' models, but not the corpus."""

    def __init__(self, address: str) -> None:
        self._distributed = require("distributed", "cluster")
        try:
            self._client = self._distributed.Client(address, timeout=15, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {address}", "Start one with: dask scheduler") from error

    def __exit__(self, *error: object) -> None:
        self._client.close()

    def map(
        self, work: Callable[[Any, Any], Any], shared: Any, load: Callable[[Any], Any], items: Iterable[Any]
    ) -> Iterator[Any]:
        # Scattered data dies with the worker that holds it; the result of a task is made again.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            common = self._client.submit(pickle.loads, pickle.dumps(shared), pure=False)
            pending: deque[Any] = deque()
            ahead = 4 * max(2, sum(self._client.nthreads().values()))
            for item in items:
                pending.append(self._client.submit(_run, work, common, pickle.dumps(load(item)), pure=False))
                if len(pending) >= ahead:
                    yield self._result(pending.popleft())
            while pending:
                yield self._result(pending.popleft())

    def _result(self, future: Any) -> Any:
        try:
            return future.result()
        except (self._distributed.KilledWorker, CancelledError) as error:
            raise HubbubError(f"The cluster lost a job ({error})", "Run the same command again to resume") from error


def _run(work: Callable[[Any, Any], Any], shared: Any, item: bytes) -> Any:
    become_worker()
    return work(shared, pickle.loads(item))


def workers_at(scheduler: str | None) -> Cores:
    return Cluster(scheduler) if scheduler else Cores()

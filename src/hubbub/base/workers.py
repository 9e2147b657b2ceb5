"""Where jobs run: on this machine's cores, or on a Dask cluster."""

import operator
import pickle
import pkgutil
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, Protocol, TypeVar

from hubbub import __version__
from hubbub.base.parallel import as_worker, in_order, in_parallel
from hubbub.errors import HubbubError, InputError, require

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")
Work = Callable[[Shared, Item], Result]

PATIENCE = 15  # seconds, for a scheduler to answer and then for its first worker
ATTEMPTS = 3  # of a job whose data was lost with a worker


class Workers(Protocol):
    def map(
        self,
        work: Callable[[Shared, Item], Result],
        shared: Shared,
        items: Iterable[Item],
        pack: Callable[[Item], Item],
    ) -> Iterator[Result]:
        """`work(shared, item)` for each item, in order, reading only a few items ahead.

        `pack` makes an item independent of this machine's files; it is called only for items that leave the machine.
        For those, `work` must be a module's function, and `shared`, packed items and results must pickle.
        """


class Cores(Workers):
    def map(
        self,
        work: Callable[[Shared, Item], Result],
        shared: Shared,
        items: Iterable[Item],
        pack: Callable[[Item], Item],
    ) -> Iterator[Result]:
        return in_parallel(partial(work, shared), items)


class Cluster(Workers):
    """The scheduler sees only bytes and functions of the standard library, so it needs no hubbub of its own."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def map(
        self,
        work: Callable[[Shared, Item], Result],
        shared: Shared,
        items: Iterable[Item],
        pack: Callable[[Item], Item],
    ) -> Iterator[Result]:
        from distributed import KilledWorker
        from distributed.protocol.pickle import dumps  # takes a user's lambda too

        client = self._client
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of a large graph
            function = client.submit(pickle.loads, dumps(partial(_run, work, shared)), pure=False)

        def submit(item: Item) -> tuple[Item, Any]:
            # Scattered data passes through the scheduler without staying there, but is lost with its worker.
            data = pickle.dumps(pack(item))
            with suppress(OSError):
                return item, client.submit(operator.call, function, client.scatter(data, hash=False), pure=False)
            return item, None

        def result(job: tuple[Item, Any]) -> Result:
            item, future = job
            for _ in range(ATTEMPTS):
                with suppress(CancelledError):
                    if future is not None:
                        return future.result()
                _, future = submit(item)
            raise CancelledError("its data was lost with a worker")

        try:
            yield from in_order(submit, result, items, ahead=2 * sum(client.nthreads().values()) + 2)
        except (KilledWorker, CancelledError, OSError) as error:
            raise HubbubError(f"The cluster lost a job ({error})", "Run the same command again") from error
        except ModuleNotFoundError as error:
            raise HubbubError(f"A Dask worker lacks the module {error.name}", "Install it on every worker") from error


def _run(work: Work[Shared, Any, Result], shared: Shared, item: bytes) -> Result:
    with as_worker():
        return work(shared, pickle.loads(item))


@contextmanager
def workers_at(scheduler: str | None) -> Iterator[Workers]:
    """The cluster of the Dask scheduler at this address; without one, this machine's cores."""
    if not scheduler:
        yield Cores()
        return
    distributed = require("distributed", "cluster")
    try:
        client = distributed.Client(scheduler, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}", "Start one with: dask scheduler") from error
    with client:
        _check_workers(client, scheduler)
        yield Cluster(client)


def _check_workers(client: Any, scheduler: str) -> None:
    try:
        client.wait_for_workers(1, timeout=PATIENCE)
    except TimeoutError as error:
        remedy = f"Start one with: dask worker {scheduler}"
        raise InputError(f"The Dask scheduler at {scheduler} has no workers", remedy) from error
    for worker, version in client.run(pkgutil.resolve_name, "hubbub:__version__", on_error="return").items():
        if version != __version__:
            found = f"has hubbub {version}" if isinstance(version, str) else f"cannot import hubbub ({version})"
            raise InputError(f"The Dask worker at {worker} {found}", f"Install hubbub {__version__} on every worker")

import operator
import os
import subprocess
import sys
from contextlib import contextmanager
from itertools import count, islice

import pytest
from clusters import cluster_of
from distributed import Client

from hubbub import InputError
from hubbub.base import workers
from hubbub.base.parallel import WORKERS, in_parallel
from hubbub.base.workers import workers_at

WITHOUT_HUBBUB = "import sys; sys.modules['hubbub'] = None; from dask.__main__ import main; main()"


@contextmanager
def dask(program, *arguments):
    command = [sys.executable, "-c", program, *map(str, arguments), "--host", "127.0.0.1", "--no-dashboard"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()


def test_a_parallel_map_keeps_the_order_and_reads_little_ahead():
    numbers = count()
    assert list(islice(in_parallel(operator.neg, numbers), 50)) == [-n for n in range(50)]
    assert next(numbers) <= 50 + 4 * WORKERS


def test_items_are_packed_only_to_leave_the_machine():
    with workers_at(None) as cores:
        assert list(cores.map(operator.add, 100, range(3), operator.neg)) == [100, 101, 102]


def test_a_cluster_that_loses_a_worker_loses_no_job():
    results = []
    with cluster_of(2) as cluster, Client(cluster) as client, workers_at(cluster.scheduler_address) as there:
        victim = next(iter(client.run(os.getpid).values()))
        for result in there.map(operator.add, 100, range(30), operator.neg):
            results.append(result)
            if len(results) == 10:
                os.kill(victim, 9)
    assert results == [100 - n for n in range(30)]


def test_a_scheduler_needs_no_hubbub(tmp_path):
    file = tmp_path / "scheduler.json"
    with (
        dask(WITHOUT_HUBBUB, "scheduler", "--port", 0, "--scheduler-file", file, "--dashboard-address", "127.0.0.1:0"),
        dask("from dask.__main__ import main; main()", "worker", "--no-nanny", "--scheduler-file", file),
        Client(scheduler_file=str(file), timeout=120) as client,
    ):
        client.wait_for_workers(1, timeout=120)
        with workers_at(client.scheduler.address) as there:
            assert list(there.map(operator.add, 100, range(2), abs)) == [100, 101]


def test_a_cluster_without_workers_or_without_hubbub_is_refused(monkeypatch):
    with cluster_of(0) as cluster, Client(cluster) as client:
        monkeypatch.setattr(workers, "PATIENCE", 2)
        with pytest.raises(InputError, match="has no workers"), workers_at(cluster.scheduler_address):
            pass
        monkeypatch.undo()
        with dask(WITHOUT_HUBBUB, "worker", "--no-nanny", cluster.scheduler_address):
            client.wait_for_workers(1, timeout=120)
            with pytest.raises(InputError, match="cannot import hubbub"), workers_at(cluster.scheduler_address):
                pass

"""Dask clusters on this machine."""

from distributed import LocalCluster


def cluster_of(workers):
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    return LocalCluster(n_workers=workers, **options)

"""Clocks for the benchmarks."""

import subprocess
import sys
import time
from collections.abc import Callable
from statistics import median

HUBBUB = [sys.executable, "-m", "hubbub"]
# A child's peak memory starts at its parent's size, so a small process stands between.
WATCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).returncode
print(status, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def seconds(job: Callable[[], object], budget: float = 1.5) -> float:
    """The median of as many runs as fit the budget. The first run does not count, unless it is the only one."""
    times: list[float] = []
    while sum(times) < budget:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return median(times[1:] or times)


def process(*arguments: object, budget: float = 2, stdin: bytes | None = None) -> tuple[float, float]:
    """The median seconds and the peak megabytes (on Linux) of a hubbub command."""
    runs: list[list[float]] = []
    while sum(run[1] for run in runs) < budget:
        line = [sys.executable, "-c", WATCHER, *HUBBUB, *map(str, arguments)]
        runs.append([float(value) for value in subprocess.check_output(line, input=stdin).split()])
        assert runs[-1][0] in (0, 1), line
    return median(run[1] for run in runs), max(run[2] for run in runs)


def show(value: float) -> str:
    return f"{value:.3g} s" if value >= 1 else f"{1000 * value:.3g} ms"

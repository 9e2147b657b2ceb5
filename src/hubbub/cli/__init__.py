"""The command line: parse, call, show. Each command imports what it needs when it runs."""

import io
import os
import sys


def main() -> None:
    # Work is spread one clip per core, and BLAS's own threads would only spin. This must precede numpy's import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    from hubbub.cli.app import run

    run()

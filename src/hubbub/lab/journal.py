"""Finished jobs on disk, so that an interrupted run goes on where it stopped."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any


class Journal:
    """One line per job. Lines of a run with other settings or files, and a line cut short, are passed over."""

    def __init__(self, path: Path | None, run: str) -> None:
        self._path, self._run = path, run
        self.done: dict[int, Any] = {}
        if path and path.exists():
            with path.open("rb") as file:
                for line in file:
                    with suppress(ValueError):
                        written_by, job, result = json.loads(line)
                        if written_by == run:
                            self.done[job] = result

    def add(self, job: int, result: Any) -> None:
        self.done[job] = result
        if self._path:
            with self._path.open("a", encoding="ascii") as file:
                file.write("\n" + json.dumps([self._run, job, result]))

"""Running several systems on the same trials, and showing their figures."""

import argparse
import json
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TypeAlias, TypeVar

Rows: TypeAlias = dict[str, dict[str, float]]
Output = TypeVar("Output")


def new_parser(description: str, systems: Collection[str]) -> argparse.ArgumentParser:
    def system(text: str) -> str:
        if text.partition(":")[0] not in systems:
            raise argparse.ArgumentTypeError(f"choose from {', '.join(systems)}")
        return text

    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    about = f"NAME or NAME:MODEL, of {', '.join(systems)}; hubbub's MODEL is any of its engines"
    parser.add_argument("systems", type=system, nargs="+", metavar="SYSTEM", help=about)
    parser.add_argument("--seed", type=int, default=0, help="the same seed gives the same trials")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    return parser


def compare(
    options: argparse.Namespace, job: str, run: Callable[[str, str], Output], score: Callable[[Output], Rows]
) -> None:
    """`run` takes a system's name and its model. It is timed, and `score` is not."""
    results = {}
    for system in options.systems:
        name, _, model = system.partition(":")
        start = time.perf_counter()
        output = run(name, model)
        seconds = round(time.perf_counter() - start, 1)
        rows = score(output)
        results[system] = {"seconds": seconds, "rows": rows}
        print(f"\n{system}: {job} in {seconds} s")
        _print_rows(rows)
    if options.json:
        options.json.write_text(json.dumps(results, indent=1))


def _print_rows(rows: Rows) -> None:
    columns = dict.fromkeys(column for row in rows.values() for column in row)
    print(" " * 16 + "".join(f"{column:>11}" for column in columns))
    for label, row in rows.items():
        print(f"{label:16}" + "".join(f"{row.get(column, float('nan')):11.1f}" for column in columns), flush=True)

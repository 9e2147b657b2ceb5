"""Results on standard output; progress and notices on standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from hubbub.base.text import printable

if TYPE_CHECKING:
    from hubbub.results import Result

Cell = str | tuple[str, str]
"""Text, or text and its style."""

OUTCOME_STYLES = {"match": "bold green", "unknown": "yellow", "error": "red"}


def say(text: str = "") -> None:
    print(printable(text), flush=True)


def notice(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def complain(text: str) -> None:
    notice(f"Error: {text}")


def print_json(row: dict[str, Any]) -> None:
    print(json.dumps(row, allow_nan=False), flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """A heading that starts with ">" is of numbers, which are set to the right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for heading in header:
        numbers = heading.startswith(">")
        table.add_column(Text(heading.lstrip(">")), justify="right" if numbers else "left", overflow="fold")
    for row in rows:
        cells = [(cell, "") if isinstance(cell, str) else cell for cell in row]
        table.add_row(*(Text(printable(text), style) for text, style in cells))
    Console(width=None if sys.stdout.isatty() else 4000).print(table)


def percent(share: float | None) -> str:
    """Never rounded to certainty."""
    if share is None:
        return ""
    return ">99.9 %" if share > 0.999 else "<0.1 %" if share < 0.001 else f"{100 * share:.1f} %"


def decibels(value: float | None) -> str:
    return "" if value is None else f"{round(value)} dB"


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(10 * seconds), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}".removeprefix("0:")


def answer_cell(result: "Result") -> Cell:
    return result.speaker or result.outcome.replace("_", " "), OUTCOME_STYLES.get(result.outcome, "dim")


@contextmanager
def progress(label: str, show: bool = True) -> Iterator[Callable[[int, int], None]]:
    """Gives a function to call with (done, total). The bar shows on a terminal only."""
    if not (show and sys.stderr.isatty()):
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)

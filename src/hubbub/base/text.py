"""Users' text on its way out: it stays text in a spreadsheet and on a terminal."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import IO

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def printable(text: str) -> str:
    """With escapes in place of what would move a terminal's cursor or reverse its text."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def write_csv(file: IO[str], header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(header)
    for row in rows:
        writer.writerow(f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row)


def from_cell(cell: str) -> str:
    """Undoes the apostrophe of `write_csv`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell

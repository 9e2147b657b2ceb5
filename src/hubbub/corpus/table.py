"""Lists of recordings in CSV, as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from hubbub.base import names
from hubbub.base.text import from_cell
from hubbub.base.units import Seconds
from hubbub.corpus.entry import Entry
from hubbub.corpus.files import locate, read_text
from hubbub.errors import InputError

COLUMNS = ("speaker", "file", "session", "word", "start", "end", "channel")
CHANNEL_NAMES = {"a": 1, "b": 2, "l": 1, "r": 2, "left": 1, "right": 2}
SEPARATORS = ",;\t|"
MOST_TITLE_ROWS = 100


def read_table(path: Path) -> list[Entry]:
    """Paths in it are relative to the table's own folder."""
    text = read_text(path)
    try:
        separator, header_line, header = _find_header(text)
        rows = {
            line: cells
            for line, cells in _rows(text, separator)
            if line > header_line and any(cells) and list(map(_column, cells)) != header
        }
        header, entries = _without_other_channel(header, rows.values()), []
        for line, cells in rows.items():
            try:
                entries.append(_entry(header, cells, separator, path.parent))
            except InputError as error:
                raise InputError(f"line {line}: {error.cause}", error.remedy) from None
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error.args[0]}", *error.args[1:]) from None
    return entries


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, [from_cell(cell.strip()) for cell in row]) for row in reader)


def _column(cell: str) -> str:
    """A heading without its case or its unit, as in "Start (s)"."""
    return re.sub(r"\s*[(\[](s|secs?|seconds)[)\]]$", "", cell.lower())


def _find_header(text: str) -> tuple[str, int, list[str]]:
    for separator in SEPARATORS:
        for line, cells in islice(_rows(text, separator), MOST_TITLE_ROWS):
            header = list(map(_column, cells))
            if "speaker" in header and "file" in header:
                if twice := [column for column in COLUMNS if header.count(column) > 1]:
                    raise InputError(f"line {line}: two columns are called {twice[0]}")
                if other_unit := [column for column in header if re.match(r"(start|end)\s*[(\[]", column)]:
                    raise InputError(f"line {line}: the column {other_unit[0]!r} is not in seconds")
                return separator, line, header
    raise InputError("no row has the headings speaker and file", "Add a header row such as: speaker,file")


def _without_other_channel(header: list[str], rows: Iterable[list[str]]) -> list[str]:
    """A column called channel that holds only words such as "telephone" tells how a file was recorded."""
    if "channel" not in header:
        return header
    position = header.index("channel")
    values = {cells[position].lower() for cells in rows if position < len(cells)}
    if any(value in CHANNEL_NAMES or re.fullmatch(r"[-\d.,]+", value) for value in values):
        return header
    return ["" if column == "channel" else column for column in header]


def _entry(header: list[str], cells: list[str], separator: str, base: Path) -> Entry:
    if any(cells[len(header) :]):
        raise InputError("it has more cells than the header", f"Put quotes around any cell that holds {separator!r}")
    row = dict.fromkeys(COLUMNS, "") | dict(zip(header, cells, strict=False))
    for column in ("speaker", "file"):
        if not row[column]:
            raise InputError(f"the {column} is missing")
    start, end = _seconds(row["start"], separator) or 0, _seconds(row["end"], separator)
    if end is not None and end <= start:
        raise InputError(f"the end, {end:g} s, is not after the start, {start:g} s")
    file = locate(row["file"].strip('"'), base)
    speaker, word = names.tidy(row["speaker"]), names.word_key(row["word"])
    return Entry(speaker, file, row["session"], word, start, end, _channel(row["channel"]))


def _channel(text: str) -> int | None:
    """From 2, 2.0, B or right."""
    if not text:
        return None
    if text.lower() in CHANNEL_NAMES:
        return CHANNEL_NAMES[text.lower()]
    if not (number := re.fullmatch(r"(0*[1-9]\d{0,2})([.,]0*)?", text)):
        remedy = "Write 1 for the first and 2 for the second, or rename the column if it means something else"
        raise InputError(f"{text[:40]!r} is not the number of a channel", remedy)
    return int(number[1])


def _seconds(text: str, separator: str) -> Seconds | None:
    """From 90.5, 90,5, 1:30.5 or 0:01:30.5."""
    if not text:
        return None
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text) and separator != ";":
        raise InputError(f"{text} could be thousands or a decimal", f"Write {text.replace(',', '.')} or drop the comma")
    if not re.fullmatch(r"(\d{1,4}:){0,2}(\d{1,9}[.,]?\d*|[.,]\d+)([eE][+-]?\d\d?)?( ?s)?", text):
        raise InputError(f"{text[:40]!r} is not a time", "Write seconds, such as 90.5, or 1:30.5")
    parts = text.rstrip(" s").replace(",", ".").split(":")
    return sum(float(part) * 60**place for place, part in enumerate(reversed(parts)))

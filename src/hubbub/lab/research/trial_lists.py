"""Reading lists of verification trials, in the forms of VoxCeleb, Kaldi and their like."""

import csv
import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from hubbub.base.units import Array
from hubbub.corpus.files import read_text
from hubbub.errors import InputError

LABELS = dict.fromkeys(("1", "1.0", "target", "tgt", "true", "yes", "same", "genuine"), True) | dict.fromkeys(
    ("0", "0.0", "-1", "nontarget", "non-target", "imp", "impostor", "imposter", "false", "no", "different"), False
)
HEADING = re.compile(
    r"((enrol+(ment)?|test|probe|model|segment|ref(erence)?|file|path|wav|audio|utt(erance)?|label|key|truth|class"
    r"|is|target|type|same|speaker|name|id)[ _-]?)+[12ab]?",
    re.IGNORECASE,
)
COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")  # but not a spreadsheet's error, such as #REF!
SEPARATORS = "\t;,| "
SAMPLE = 200  # lines from which the form of a list is told
FORMS = 'Write each trial as "1 a.wav b.wav", as "a b target", or as "a b"; put quotes around a name with a space'


@dataclass(frozen=True, eq=False)
class TrialList:
    names: list[str]
    """Each name in the list, once."""
    pairs: Array
    """[trials, 2]: the positions in `names` of each trial's enrolment and test."""
    is_target: Array | None
    """Whether each trial has the same speaker on both sides; None if the list does not say."""


def read_trials(path: Path) -> TrialList:
    lines = read_text(path).splitlines()
    try:
        return _parse(lines)
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error.args[0]}", FORMS) from None


def _parse(lines: Sequence[str]) -> TrialList:
    separator = max(SEPARATORS, key=lambda separator: _fit(lines, separator))
    first = _header_line(list(islice(_rows(lines, separator), SAMPLE)))
    sample = [cells for _, cells in islice(_rows(lines, separator, first), SAMPLE)]
    if not sample:
        raise InputError("it holds no trials")
    column = _label_column(sample)
    positions: dict[str, int] = {}
    pairs, labels = array("i"), array("b")
    for number, cells in _rows(lines, separator, first):
        if len(cells) != 2 + (column is not None) or not all(cells):
            raise InputError(f"line {number} is not a trial like the others: {lines[number - 1].strip()[:80]!r}")
        if column is not None:
            if (label := cells.pop(column)).lower() not in LABELS:
                raise InputError(f"line {number}: {label[:80]!r} is not a label such as 1, 0, target or nontarget")
            labels.append(LABELS[label.lower()])
        pairs.extend(positions.setdefault(name, len(positions)) for name in cells)
    return TrialList(list(positions), np.reshape(pairs, (-1, 2)), None if column is None else np.array(labels, bool))


def _rows(lines: Sequence[str], separator: str, after: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The cells of each line with its number, without comments and empty lines."""
    for number, line in enumerate(islice(lines, after, None), after + 1):
        if '"' in line:
            cells = next(csv.reader([line.strip()], delimiter=separator, skipinitialspace=True))
        else:
            cells = line.split(None if separator == " " else separator)
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not COMMENT.match(cells[0]):
            yield number, cells


def _is_labelled(cells: Sequence[str]) -> bool:
    return len(cells) == 3 and any(cell.lower() in LABELS for cell in cells)


def _fit(lines: Sequence[str], separator: str) -> int:
    """How much the first lines look like trials when this separates their cells."""
    return sum(_is_labelled(cells) + (len(cells) in (2, 3)) for _, cells in islice(_rows(lines, separator), SAMPLE))


def _header_line(rows: Sequence[tuple[int, list[str]]]) -> int:
    """The number of the line of headings, or 0. Ids like utt1 look like headings, but so do other lines then."""

    def shapes(cells: Sequence[str]) -> set[str]:
        return {re.sub(r"\d", "", cell) for cell in cells if cell.lower() not in LABELS}

    for number, cells in rows:
        if len(cells) in (2, 3) and all(map(HEADING.fullmatch, cells)):
            is_trial = any(shapes(cells) & shapes(other) for line, other in rows if line != number)
            return 0 if is_trial or len(rows) == 1 else number
    return 0


def _label_column(sample: Sequence[Sequence[str]]) -> int | None:
    full = [cells for cells in sample if len(cells) == 3]
    if 2 * len(full) < len(sample):
        return None
    return max((2, 0, 1), key=lambda column: sum(cells[column].lower() in LABELS for cells in full))

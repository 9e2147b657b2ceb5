"""What timeline prints and writes."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from hubbub.base.outputs import replacing
from hubbub.cli.output import Cell, clock, notice, percent, print_json, print_table, say
from hubbub.errors import InputError
from hubbub.timeline.exports import FORMATS, find_format
from hubbub.timeline.turns import Passage, Turn

if TYPE_CHECKING:
    from hubbub.audio import Recording
    from hubbub.timeline.archive import Archive
    from hubbub.timeline.scoring import DiarisationError

EXTENSIONS = {Path(f"x{form.suffix}").suffix.lower(): name for name, form in reversed(FORMATS.items())} | {
    ".json": "json"
}


@dataclass(frozen=True)
class Destination:
    """Where --output puts the results: in one file, or in one for each recording."""

    format: str
    file: Path | None
    each: dict["Recording", Path]

    @staticmethod
    def of(output: str | None, format: str | None, recordings: Sequence["Recording"]) -> "Destination":
        path = Path(output or "")
        if output and (path.is_dir() or output.endswith(("/", os.sep)) or (len(recordings) > 1 and not path.suffix)):
            from hubbub.timeline.sidecars import result_files

            files = result_files(recordings, path, find_format(format or "text").suffix)
            return Destination(format or "text", None, dict(zip(recordings, files, strict=True)))
        if output and not (format := format or EXTENSIONS.get(path.suffix.lower())):
            raise InputError(
                f"The name {path.name} does not tell a format", f"Add --format with one of: {', '.join(FORMATS)}"
            )
        find_format(format or "text", len(recordings))
        return Destination(format or "text", path if output else None, {})

    @property
    def paths(self) -> list[Path]:
        return [self.file] if self.file else list(self.each.values())

    def write(self, archive: "Archive") -> None:
        if self.file:
            _write(self.file, archive.export(self.format))
        for timeline in archive.timelines if self.each else ():
            if timeline.turns or timeline.shown is None:
                _write(self.each[timeline.recording], timeline.export(self.format))


def _write(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, "utf-8", "backslashreplace")


def show_archive(archive: "Archive", *, with_turns: bool) -> None:
    many = len(archive.timelines) + len(archive.errors) > 1
    if not archive.talk_time() and not any(timeline.passages for timeline in archive.timelines):
        return
    if with_turns:
        _print_turns(archive, many)
        say()
    if many:
        print_table(("Speaker", ">Talk time", "Heard in"), _appearance_rows(archive))
    else:
        print_table(("Speaker", ">Talk time", ">Share", ">Confidence"), _talk_rows(archive))
    turns = (turn for timeline in archive.timelines for turn in timeline.turns)
    if stranger := next((turn.speaker for turn in turns if not turn.enrolled), None):
        notice(f'To give a voice a name, add: --enroll "{stranger}=NAME"')


def _cell(turn: Turn) -> Cell:
    return turn.speaker, "bold green" if turn.enrolled else "yellow"


def _print_turns(archive: "Archive", many: bool) -> None:
    worded = any(timeline.transcript for timeline in archive.timelines)
    rows: list[list[Cell]] = []
    for timeline in archive.timelines:
        for position, turn in enumerate(timeline.passages if timeline.transcript else timeline.turns):
            file, text = "" if position else timeline.recording.label, turn.text if isinstance(turn, Passage) else ""
            rows.append([*[file] * many, clock(turn.start), clock(turn.end), _cell(turn), *[text] * worded])
    print_table([*["File"] * many, ">Start", ">End", "Speaker", *["Text"] * worded], rows)


def _talk_rows(archive: "Archive") -> Iterator[list[Cell]]:
    times, turns = archive.talk_time(), {turn.speaker: turn for turn in archive.timelines[0].turns}
    for speaker, seconds in times.items():
        share = f"{100 * seconds / (sum(times.values()) or 1):.0f} %"
        yield [_cell(turns[speaker]), clock(seconds), share, percent(turns[speaker].confidence)]


def _appearance_rows(archive: "Archive") -> Iterator[list[Cell]]:
    times = archive.talk_time()
    cells = {turn.speaker: _cell(turn) for timeline in archive.timelines for turn in timeline.turns}
    for speaker, group in groupby(archive.appearances(), lambda appearance: appearance.speaker):
        own = list(group)
        yield [cells[speaker], clock(times[speaker]), own[0].file if len(own) == 1 else f"{len(own)} recordings"]
        for each in own if len(own) > 1 else ():
            yield ["", (clock(each.seconds), "dim"), (each.file, "dim")]


def show_errors(errors: Sequence["DiarisationError"], as_json: bool) -> None:
    """The diarisation error of each recording, and then of them all."""
    rows = [*errors, errors[0].total(errors)] if len(errors) > 1 else errors
    if as_json:
        for row in rows:
            print_json(row.to_dict())
    else:
        print_table(("File", ">DER", ">Missed", ">False alarm", ">Confused", ">Speech"), map(_error_row, rows))


def _error_row(error: "DiarisationError") -> list[Cell]:
    parts = error.missed, error.false_alarm, error.confused
    shares = [f"{100 * seconds / error.speech:.1f} %" if error.speech else "" for seconds in (sum(parts), *parts)]
    return [error.file, *shares, clock(error.speech)]

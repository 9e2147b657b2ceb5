"""Timelines as text for other programs. With a transcript, every format but RTTM holds its words."""

import html
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hubbub.audio import Recording
from hubbub.base.text import printable, write_csv
from hubbub.base.units import Seconds
from hubbub.errors import InputError
from hubbub.timeline.turns import Passage, Turn, content

if TYPE_CHECKING:
    from hubbub.timeline.timeline import Timeline

SRT_LOOKALIKES = str.maketrans("<>{}\\", "‹›｛｝⧵")  # SRT has no escapes for what players read as markup


@dataclass(frozen=True)
class Format:
    suffix: str
    media_type: str
    description: str
    write: Callable[..., str]
    joins: bool = False
    """Whether one file can hold many recordings. `write` takes any number of timelines if so, and otherwise one."""


def export(timelines: Sequence["Timeline"], name: str) -> str:
    return find_format(name, len(timelines)).write(*timelines)


def find_format(name: str, recordings: int = 1) -> Format:
    """The format of this name, if one file in it can hold so many recordings."""
    if not (found := FORMATS.get(name.strip().lower())):
        raise InputError(f"No format is called {name!r}", f"Choose from: {', '.join(FORMATS)}")
    if recordings != 1 and not found.joins:
        raise InputError(f"A file in the format {name} holds one recording", "Add --output FOLDER for a file each")
    return found


def _rows(timeline: "Timeline", *, exclusive: bool = False) -> Sequence[Turn]:
    if timeline.transcript is not None:
        return timeline.passages
    return timeline.exclusive_turns if exclusive else timeline.turns


def _caption(turn: Turn) -> str:
    return f"{turn.speaker}: {turn.text}" if isinstance(turn, Passage) else turn.speaker


def _stamp(seconds: Seconds, point: str = ".") -> str:
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{point}{milliseconds:03}"


def _text(*timelines: "Timeline") -> str:
    if len(timelines) == 1:
        return "".join(_paragraphs(timelines[0]))
    sections = [(printable(timeline.recording.label), "".join(_paragraphs(timeline))) for timeline in timelines]
    return "".join(f"== {title} ==\n\n{body.rstrip()}\n\n" for title, body in sections if body)


def _paragraphs(timeline: "Timeline") -> Iterator[str]:
    if timeline.transcript is None:
        yield from (f"[{_stamp(t.start)[:-2]} - {_stamp(t.end)[:-2]}] {t.speaker}\n" for t in timeline.exclusive_turns)
        return
    # With one person alone, passages that follow each other were not said together.
    for _, group in groupby(timeline.passages, lambda passage: passage.speaker if timeline.shown is None else passage):
        first, *rest = group
        yield " ".join([f"[{_stamp(first.start)[:-4]}]", _caption(first), *map(content, rest)]) + "\n\n"


def _records(timelines: Sequence["Timeline"]) -> Iterator[dict[str, Any]]:
    return ({"file": timeline.recording.label} | row.to_dict() for timeline in timelines for row in _rows(timeline))


def _json(*timelines: "Timeline") -> str:
    return "".join(json.dumps(record, allow_nan=False) + "\n" for record in _records(timelines))


def _csv(*timelines: "Timeline") -> str:
    header = ["file", "start", "end", "speaker", "enrolled", "confidence"]
    header += ["text"] * any(timeline.transcript is not None for timeline in timelines)
    file = io.StringIO()
    write_csv(file, header, ([record.get(column) for column in header] for record in _records(timelines)))
    return file.getvalue()


def rttm_ids(recordings: Iterable[Recording]) -> list[str]:
    """What RTTM calls each recording: its file's name without the extension, or its whole path if that is shared."""
    paths = [Path(recording.label) for recording in recordings]
    counts = Counter(path.stem for path in paths)
    return _rttm_fields([path.stem or "audio" if counts[path.stem] == 1 else path.as_posix() for path in paths])


def _rttm_fields(texts: Sequence[str]) -> list[str]:
    """Fields cannot hold spaces, so those become underscores; a number is added where two would be the same."""
    fields: dict[str, None] = {}
    for text in texts:
        field = re.sub(r"\s", "_", text)
        while field in fields or field == "<NA>":
            field += f"_{len(fields) + 1}"
        fields[field] = None
    return list(fields)


def _rttm(*timelines: "Timeline") -> str:
    speakers = list(dict.fromkeys(speaker for timeline in timelines for speaker in timeline.talk_time()))
    fields = dict(zip(speakers, _rttm_fields(speakers), strict=True))
    return "".join(
        f"SPEAKER {file} 1 {turn.start:.3f} {turn.end - turn.start:.3f} <NA> <NA> {fields[turn.speaker]} <NA> <NA>\n"
        for file, timeline in zip(rttm_ids(each.recording for each in timelines), timelines, strict=True)
        for turn in timeline.turns
    )


def _srt(timeline: "Timeline") -> str:
    return "".join(
        f"{number}\n{_stamp(row.start, ',')} --> {_stamp(row.end, ',')}\n{_caption(row).translate(SRT_LOOKALIKES)}\n\n"
        for number, row in enumerate(_rows(timeline, exclusive=True), 1)
    )


def _vtt(timeline: "Timeline") -> str:
    cues = (
        f"{_stamp(row.start)} --> {_stamp(row.end)}\n"
        f"<v {html.escape(row.speaker, quote=False)}>{html.escape(content(row), quote=False)}\n\n"
        for row in _rows(timeline, exclusive=True)
    )
    return "WEBVTT\n\n" + "".join(cues)


def _audacity(timeline: "Timeline") -> str:
    return "".join(f"{row.start:.6f}\t{row.end:.6f}\t{_caption(row)}\n" for row in _rows(timeline))


def _elan(timeline: "Timeline") -> str:
    from hubbub.timeline.tiers import tiers_of, to_elan

    return to_elan(tiers_of(_rows(timeline)), timeline.recording)


def _textgrid(timeline: "Timeline") -> str:
    from hubbub.timeline.tiers import tiers_of, to_textgrid

    return to_textgrid(tiers_of(_rows(timeline)), timeline.seconds)


FORMATS = {
    "text": Format(".txt", "text/plain", "Readable text", _text, joins=True),
    "json": Format(".jsonl", "application/jsonl", "JSON lines", _json, joins=True),
    "csv": Format(".csv", "text/csv", "CSV, for spreadsheets", _csv, joins=True),
    "rttm": Format(".rttm", "text/plain", "RTTM, for scoring tools", _rttm, joins=True),
    "srt": Format(".srt", "application/x-subrip", "SRT subtitles", _srt),
    "vtt": Format(".vtt", "text/vtt", "WebVTT subtitles", _vtt),
    "audacity": Format(".labels.txt", "text/plain", "Audacity labels", _audacity),
    "elan": Format(".eaf", "application/xml", "ELAN annotations", _elan),
    "textgrid": Format(".TextGrid", "text/plain", "Praat TextGrid", _textgrid),
}

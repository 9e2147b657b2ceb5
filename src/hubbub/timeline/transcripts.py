"""Reading transcripts: SRT, WebVTT, and the JSON of Whisper and its relatives."""

import json
import logging
import math
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from hubbub.base import limits
from hubbub.base.units import Seconds
from hubbub.corpus.files import decode_text
from hubbub.errors import InputError

FORMATS = "Give SRT, WebVTT, or the JSON of Whisper, faster-whisper, WhisperX or whisper.cpp"
OVERRUN = 30  # seconds: Whisper works in windows this long, and may put words into the padding of the last
SPEAKER_PREFIX = re.compile(r"\A\s*(\[SPEAKER_\d+\]:|\(speaker [\d?]\))")  # of WhisperX and whisper.cpp
CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
SENTENCE_END = re.compile(r"[.?!…。？！؟।][\"'”’»)」』]*\s*\Z")

log = logging.getLogger(__name__)


class Word(NamedTuple):
    start: Seconds
    end: Seconds
    text: str


@dataclass(frozen=True)
class Segment:
    start: Seconds
    end: Seconds
    text: str
    words: Sequence[Word] = ()
    """Those words or parts of words whose times are known. They only give times: `text` is what was said."""


@dataclass(frozen=True)
class Transcript:
    name: str
    segments: Sequence[Segment]

    @staticmethod
    def read(path: str | os.PathLike[str]) -> "Transcript":
        try:
            with Path(path).open("rb") as file:
                return Transcript.parse(file.read(limits.MOST_TABLE_BYTES + 1), os.fspath(path))
        except OSError as error:
            raise InputError(f"{os.fspath(path)}: {error.strerror}") from error

    @staticmethod
    def parse(data: bytes, name: str) -> "Transcript":
        """The format is told from the content; the name serves in errors."""
        if len(data) > limits.MOST_TABLE_BYTES:
            raise InputError(f"{name} is larger than the limit for transcripts, {limits.MOST_TABLE_BYTES >> 20} MB")
        text = _decode(data, name).strip()
        segments = _from_json(text, name) if text.startswith(("{", "[")) else _from_subtitles(text, name)
        tidied = (replace(segment, text=" ".join(CONTROLS.sub(" ", segment.text).split())) for segment in segments)
        if not (worded := [segment for segment in tidied if segment.text]):
            log.warning("%s holds no words.", name)
        return Transcript(name, worded)

    def check_length(self, seconds: Seconds, recording: str) -> None:
        """Refuse what is plainly another recording's transcript, or has its times in other units."""
        last = max((segment.start for segment in self.segments), default=0)
        if last > seconds + OVERRUN:
            cause = f"{self.name} has words at {last:.0f} s, but {recording} ends at {seconds:.0f} s"
            raise InputError(cause, "Check that it is this recording's transcript")


def _decode(data: bytes, name: str) -> str:
    if b'"transcription"' in data:  # whisper.cpp writes a token's bytes even if they are only a part of a character
        return data.decode("utf-8-sig", "replace")
    return decode_text(data, name)


def _from_subtitles(text: str, name: str) -> list[Segment]:
    import webvtt

    if not text:  # what the tools write for silence
        return []
    try:
        subtitles = webvtt.from_string(text, format="vtt" if text.startswith("WEBVTT") else "srt")
    except (webvtt.errors.MalformedFileError, webvtt.errors.MalformedCaptionError) as error:
        raise InputError(f"{name} is not a transcript with times", FORMATS) from error
    if subtitles.parse_issues:
        raise InputError(f"{name} cannot be read whole: {str(subtitles.parse_issues[0]).rstrip('.')}", "Mend that line")
    return _without_repeats(subtitles.captions)


def _without_repeats(cues: Iterable[Any]) -> list[Segment]:
    """With --highlight_words, Whisper repeats a cue for each of its words, underlined, and for each pause between."""
    segments: list[Segment] = []
    words: list[Word] = []
    reached = math.inf  # the position of the underlined word in the cue that is being repeated
    for cue in cues:
        start, end = _span(cue.start_in_milliseconds / 1000, cue.end_in_milliseconds / 1000)
        text = SPEAKER_PREFIX.sub("", cue.text)
        underlined = re.search("<u>(.*?)</u>", cue.raw_text)
        position = underlined.start() if underlined else reached
        repeats = segments and segments[-1].text == text and words and position >= reached + bool(underlined)
        if repeats:
            start = segments.pop().start
        else:
            words = []
        if underlined:
            words.append(Word(cue.start_in_milliseconds / 1000, end, underlined[1]))
        segments.append(Segment(start, end, text, words))
        reached = position
    return segments


def _from_json(text: str, name: str) -> list[Segment]:
    try:
        documents = list(_json_values(text))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not valid JSON: {error}") from error
    try:
        items = [item for document in documents for item in _items(document)]
        return _joined_words([_segment(item) for item in items])
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"{name} does not list segments that each have a start, an end and a text", FORMATS) from error


def _json_values(text: str) -> Iterator[Any]:
    """One value, or one on each line."""
    decoder, position = json.JSONDecoder(strict=False), 0  # whisper.cpp does not escape control characters
    while rest := re.compile(r"\S").search(text, position):
        value, position = decoder.raw_decode(text, rest.start())
        yield value


def _items(document: Any) -> list[Any]:
    """faster-whisper has no writer, so its segments come as a list, or one on each line."""
    if isinstance(document, list):
        return document
    return next((document[key] for key in ("segments", "transcription", "chunks") if key in document), [document])


def _segment(item: Any) -> Segment:
    tokens = item.get("tokens", ()) if "offsets" in item else ()
    pieces = item.get("words") or [token for token in tokens if not token["text"].startswith("[_")]  # as in [_TT_150]
    words = [word for piece in pieces if (word := _word(piece))]
    if not (span := _times(item) or (words and (words[0].start, words[-1].end))):
        raise ValueError("a segment has no times")
    if not any(word.end > word.start for word in words):
        words = []
    return Segment(*span, str(item["text"] or ""), words)


def _word(piece: Any) -> Word | None:
    """WhisperX gives no times for what it cannot align, such as numerals."""
    if isinstance(piece, list):  # a named tuple of faster-whisper before 1.1
        piece = dict(zip(("start", "end", "word"), piece, strict=False))
    span = _times(piece)
    return Word(*span, str(piece["word"] if "word" in piece else piece["text"])) if span else None


def _times(item: Any) -> tuple[Seconds, Seconds] | None:
    if "offsets" in item:  # whisper.cpp
        start, end = item["offsets"]["from"] / 1000, item["offsets"]["to"] / 1000
    else:  # the transformers library has "timestamp", with no end where the audio stops in mid-sentence
        start, end = item.get("timestamp") or (item.get("start"), item.get("end"))
    if start is None or not math.isfinite(float(start)):
        return None
    return _span(float(start), float(end) if end is not None and math.isfinite(float(end)) else float(start))


def _span(start: Seconds, end: Seconds) -> tuple[Seconds, Seconds]:
    start = max(0.0, start)
    return start, min(max(start, end), start + 3600 * limits.MOST_HOURS)


def _joined_words(segments: list[Segment]) -> list[Segment]:
    """Asked for word times, whisper.cpp and transformers make a segment of each word. Those become sentences again."""
    texts = [segment.text for segment in segments if segment.text.strip()]
    spaced = sum(text.startswith(" ") for text in texts)
    if 2 * spaced <= len(texts) or any(len(text.split()) > 1 for text in texts):
        return segments
    sentences: list[list[Word]] = [[]]
    for segment in segments:
        last = sentences[-1][-1] if sentences[-1] else None
        if last and segment.text.startswith(" ") and (SENTENCE_END.search(last.text) or len(sentences[-1]) >= 30):
            sentences.append([])
        sentences[-1].append(Word(segment.start, segment.end, segment.text))
    return [
        Segment(*_span(words[0].start, words[-1].end), "".join(word.text for word in words), words)
        for words in sentences
    ]

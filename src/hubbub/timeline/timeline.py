"""Who spoke when in one recording."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from hubbub.audio import Recording
from hubbub.base import names
from hubbub.base.outputs import protect
from hubbub.base.progress import Progress
from hubbub.base.units import Array, Seconds, Span
from hubbub.errors import InputError
from hubbub.timeline import exports
from hubbub.timeline.excerpts import Stretches, excerpts, union, write_speech
from hubbub.timeline.naming import Diarised, Label, Namer
from hubbub.timeline.numbering import number_in, unknown
from hubbub.timeline.turns import Passage, Turn
from hubbub.voices import Diarisation, SpeakerCount, Voice, diarise

if TYPE_CHECKING:
    from hubbub.timeline.transcripts import Transcript

Row = TypeVar("Row", bound=Turn)

NOBODY = Label("unknown", False)
"""Of words in a transcript that lie far from all speech."""
LONGEST_PAUSE = 1.1  # seconds
NEAR = 1.0  # seconds from a turn, within which a time still points at it
MOST_LISTED = 20


@dataclass(frozen=True, eq=False)
class Timeline:
    """Wherever a method takes `who`, that is a label, or a time at which the person speaks: 83.0 or "1:23"."""

    diarised: Diarised
    labels: list[Label]
    """One for each of the diarisation's voices. Two voices may have the same enrolled name."""
    transcript: "Transcript | None" = None
    shown: frozenset[int] | None = None
    """The positions of the voices that `only` has chosen."""

    @staticmethod
    def of(
        recording: Recording,
        namer: Namer,
        *,
        speakers: int | tuple[int, int] | str | None = None,
        on_progress: Progress | None = None,
    ) -> "Timeline":
        engine, count = namer.recogniser.engine, SpeakerCount.of(speakers)
        diarisation = diarise(recording, engine, speakers=count, on_progress=on_progress)
        return Timeline(Diarised(recording, recording.digest(), engine.fingerprint, count, diarisation), []).named(
            namer
        )

    def named(self, namer: Namer) -> "Timeline":
        """The same voices, labelled afresh."""
        people = [{0: voice} for voice in range(len(self.diarised.voices))]
        return replace(self, labels=namer.label([self.diarised], people)[0])

    @property
    def recording(self) -> Recording:
        return self.diarised.recording

    @property
    def diarisation(self) -> Diarisation:
        return self.diarised.diarisation

    @property
    def seconds(self) -> Seconds:
        return self.diarisation.seconds

    @property
    def levels(self) -> Array:
        """The waveform's peak in each tenth of a second."""
        return self.diarisation.levels

    @cached_property
    def turns(self) -> list[Turn]:
        """In the order of their starts. Those of people who speak at once overlap."""
        return self._chosen(self._turns(lambda voice: voice.turns))

    @cached_property
    def exclusive_turns(self) -> list[Turn]:
        """One speaker at a time, as subtitles need. A short pause in one person's talk does not end their turn."""
        turns: list[Turn] = []
        for turn in self._turns(lambda voice: voice.leading):
            goes_on = turns and turns[-1].speaker == turn.speaker and turn.start - turns[-1].end <= LONGEST_PAUSE
            turns.append(replace(turns.pop(), end=turn.end) if goes_on else turn)
        return self._chosen(turns)

    @cached_property
    def passages(self) -> list[Passage]:
        """The transcript in its own order, split wherever the speaker changes."""
        if self.transcript is None:
            return []
        from hubbub.timeline.attribution import attribute

        groups = _by_speaker(self.labels)
        labels = [*(self.labels[group[0]] for group in groups), NOBODY]
        turns = [self._spans(group, lambda voice: voice.turns) for group in groups]
        leading = [self._spans(group, lambda voice: voice.leading) for group in groups]
        return self._chosen(
            Passage(**labels[speaker].turn(part.start, part.end).to_dict(), text=part.text)
            for speaker, part in attribute(self.transcript.segments, turns, leading)
        )

    def with_transcript(self, transcript: "Transcript | str | os.PathLike[str]") -> "Timeline":
        """The same timeline with `passages`, from a transcript or the path of one."""
        from hubbub.timeline.transcripts import Transcript

        transcript = transcript if isinstance(transcript, Transcript) else Transcript.read(transcript)
        transcript.check_length(self.seconds, self.recording.label)
        return replace(self, transcript=transcript)

    def talk_time(self) -> dict[str, Seconds]:
        """Seconds per speaker, most first. Time in which two speak counts for both."""
        return talk_time(self.turns)

    def envelope(self, points: int) -> Array:
        """The levels, brought down to at most so many points for drawing."""
        starts = np.linspace(0, len(self.levels), min(points, len(self.levels)), endpoint=False).astype(int)
        return np.maximum.reduceat(self.levels, starts) if len(starts) else self.levels

    def speaker(self, who: str | Seconds) -> str:
        """The label as it is spelt here."""
        if isinstance(who, str):
            time = _parse_time(who)
            if time is None or names.key(who) in (names.key(label.speaker) for label in self.labels):
                return find_speaker(self.labels, who, self.recording.label)
            who = time
        return self._speaker_at(who)

    def voices_of(self, speaker: str) -> frozenset[int]:
        """The positions of the voices with exactly this label."""
        return frozenset(voice for voice, label in enumerate(self.labels) if label.speaker == speaker)

    def only(self, who: str | Seconds) -> "Timeline":
        """One person's turns and words."""
        return replace(self, shown=self.voices_of(self.speaker(who)))

    def stretches(self, speaker: str, *, alone: bool) -> list[Stretches]:
        """Where to find the audio of the voice with exactly this label; nothing if there is no such voice."""
        if not (voices := self.voices_of(speaker)):
            return []
        spans = self._spans(voices, lambda voice: voice.alone if alone else voice.turns)
        return [Stretches.of(self.recording, spans, self.diarised.times(min(voices)).channel)]

    def excerpt(self, who: str | Seconds) -> Recording:
        """What to enrol a person from: up to two minutes in which nobody else is heard."""
        speaker = self.speaker(who)
        return excerpts(speaker, self.stretches(speaker, alone=True))[0]

    def extract(self, who: str | Seconds, path: str | os.PathLike[str]) -> None:
        """Write all of a person's turns, end to end, to a WAV or FLAC file."""
        protect([self.recording.label], Path(path))
        write_speech(self.stretches(self.speaker(who), alone=False), Path(path))

    def export(self, format: str) -> str:
        """The timeline as text in one of `exports.FORMATS`."""
        return exports.export([self], format)

    def to_rttm(self) -> str:
        return self.export("rttm")

    def to_srt(self) -> str:
        return self.export("srt")

    def _chosen(self, turns: Iterable[Row]) -> list[Row]:
        speakers = {self.labels[voice].speaker for voice in self.shown or ()}
        return [turn for turn in turns if self.shown is None or turn.speaker in speakers]

    def _spans(self, voices: Iterable[int], spans_of: Callable[[Voice], list[Span]]) -> list[Span]:
        return union(span for voice in voices for span in spans_of(self.diarised.voices[voice]))

    def _turns(self, spans_of: Callable[[Voice], list[Span]]) -> list[Turn]:
        turns = [
            self.labels[group[0]].turn(round(float(start), 3), round(float(end), 3))
            for group in _by_speaker(self.labels)
            for start, end in self._spans(group, spans_of)
        ]
        return sorted(turns, key=lambda turn: (turn.start, turn.end))

    def _speaker_at(self, time: Seconds) -> str:
        turns = self._turns(lambda voice: voice.turns)
        speaking = {turn.speaker for turn in turns if turn.start <= time < turn.end}
        speaking = speaking or {turn.speaker for turn in turns if turn.start - NEAR <= time <= turn.end + NEAR}
        if len(speaking) != 1:
            cause = f"{' and '.join(sorted(speaking))} are both heard" if speaking else "Nobody speaks"
            raise InputError(f"{cause} at {time:g} s in {self.recording.label}", "Choose a time when one speaks alone")
        return speaking.pop()


def talk_time(turns: Iterable[Turn]) -> dict[str, Seconds]:
    totals: Counter[str] = Counter()
    for turn in turns:
        totals[turn.speaker] += round(100 * (turn.end - turn.start))
    return {speaker: hundredths / 100 for speaker, hundredths in totals.most_common()}


def find_speaker(labels: Sequence[Label], text: str, where: str) -> str:
    """The label that the user means by this text."""
    spellings = {names.key(label.speaker): label.speaker for label in labels}
    number = number_in(text)
    for key in (names.key(text), number and unknown(number)):
        if key in spellings:
            return spellings[key]
    if number and (named := next((label for label in labels if label.number == number), None)):
        raise InputError(f"The voice that was {unknown(number)} in {where} has since got the name {named.speaker}")
    listed = ", ".join([*spellings.values()][:MOST_LISTED]) + (" and more" if len(spellings) > MOST_LISTED else "")
    raise InputError(f"No voice in {where} is called {text!r}", f"The voices are: {listed or 'none'}")


def _by_speaker(labels: Sequence[Label]) -> list[list[int]]:
    groups: dict[str, list[int]] = {}
    for voice, label in enumerate(labels):
        groups.setdefault(label.speaker, []).append(voice)
    return list(groups.values())


def _parse_time(text: str) -> Seconds | None:
    """From 1:23, 1:02:03.5, 83.5 or 83s. A bare whole number is that of a label."""
    text = text.strip().lower().replace(",", ".")
    if text.isdecimal() or not re.fullmatch(r"([0-9]{1,4}:){0,2}[0-9]{1,6}(\.[0-9]*)? ?s?", text):
        return None
    parts = reversed(text.removesuffix("s").split(":"))
    return sum(float(part) * 60**power for power, part in enumerate(parts))

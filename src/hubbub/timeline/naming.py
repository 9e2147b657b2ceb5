"""Giving each voice its label: an enrolled name, or "unknown 1" and so on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hubbub.audio import Recording
from hubbub.base import names
from hubbub.base.units import Seconds
from hubbub.engines import Engine, separator_for
from hubbub.errors import EngineError
from hubbub.recognition.decision import Calibration, check_false_accept, shipped
from hubbub.recognition.recogniser import Recogniser
from hubbub.results import Result
from hubbub.timeline.numbering import Numbering, VoiceTimes, number_in, unknown
from hubbub.timeline.turns import Turn
from hubbub.voices import Diarisation, SpeakerCount, Voice

Appearances = Mapping[int, int]
"""One person's voices: for the position of each recording in which they speak, the position of their voice in it."""


@dataclass(frozen=True, eq=False)
class Diarised:
    """A recording with its diarisation, and what that was made by."""

    recording: Recording
    digest: bytes
    fingerprint: str
    speakers: SpeakerCount
    diarisation: Diarisation

    @property
    def voices(self) -> list[Voice]:
        return self.diarisation.voices

    def times(self, position: int) -> VoiceTimes:
        voice = self.voices[position]
        return VoiceTimes(voice.turns, voice.alone, self.recording.channel or voice.channel)


@dataclass(frozen=True)
class Label:
    """What a voice is called."""

    speaker: str
    enrolled: bool
    confidence: float | None = None
    number: int | None = None
    """That of "unknown 1" and so on, which the voice has or once had."""

    def turn(self, start: Seconds, end: Seconds) -> Turn:
        return Turn(start, end, self.speaker, self.enrolled, self.confidence)


@dataclass(frozen=True)
class Namer:
    """Labels voices by a gallery as it is at one moment."""

    recogniser: Recogniser
    false_accept: float
    numbering: Numbering

    def __post_init__(self) -> None:
        check_false_accept(self.false_accept)

    def label(
        self, recordings: Sequence[Diarised], people: Sequence[Appearances], unread: Sequence[bytes] = ()
    ) -> list[list[Label]]:
        """For each recording, the label of each of its voices. Every voice belongs to one of the people.

        `unread` are the digests of the files that were given with these recordings, but hold no audio.
        """
        found = [self._names(diarised) for diarised in recordings]
        for person in people:
            _spread_name(person, recordings, found)
        times = [{place: recordings[place].times(voice) for place, voice in person.items()} for person in people]
        unnamed = {
            index: {place: times[index][place] for place in places}
            for index, person in enumerate(people)
            if (places := [place for place, voice in person.items() if not found[place][voice]])
        }
        digests = [*(diarised.digest for diarised in recordings), *unread]
        numbers = self.numbering.assign(digests, times, unnamed, self._reserved())
        number_of = {pair: numbers.get(index) for index, person in enumerate(people) for pair in person.items()}
        return [
            [_numbered(label, number_of[place, voice]) for voice, label in enumerate(own)]
            for place, own in enumerate(found)
        ]

    def _names(self, diarised: Diarised) -> list[Label | None]:
        """Two voices get the same name only if they may well be one person, whom the diarisation has split."""
        if diarised.fingerprint != self.recogniser.engine.fingerprint:
            cause = f"The gallery's engine has changed since {diarised.recording.label} was analysed"
            raise EngineError(cause, "Make its timeline again")
        voices = diarised.voices
        results = [self.recogniser.identify(voice.utterance, top=1, false_accept=self.false_accept) for voice in voices]
        labels: list[Label | None] = [None] * len(voices)
        holders: dict[str, int] = {}
        spare = len(voices) - diarised.speakers.least
        for position, name in _best_first(results):
            holder = holders.setdefault(name, position)
            if holder != position:
                if spare <= 0 or not self._may_be_one(voices[holder], voices[position]):
                    continue
                spare -= 1
            labels[position] = Label(name, True, results[holder].confidence)
        return labels

    def _may_be_one(self, first: Voice, second: Voice) -> bool:
        if first.channel != second.channel or first.embedding is None or second.embedding is None:
            return False
        cosine = np.array([first.embedding @ second.embedding])
        calibration = separator_calibration(self.recogniser.engine)
        score, _ = calibration.same_voice(cosine, first.utterance.profile, second.utterance.profile)
        return bool(score[0] > 0)

    def _reserved(self) -> set[int]:
        """The numbers of people who were enrolled under a name such as "Unknown 1"."""
        alike = [name for name in self.recogniser.names if name[:7].lower() == "unknown"]
        return {number for name in alike if (number := number_in(name)) and names.key(name) == unknown(number)}


def separator_calibration(engine: Engine) -> Calibration:
    """The calibration that fits `Voice.embedding`."""
    calibration = shipped(separator_for(engine).family)
    assert calibration, "separator_for gives only calibrated engines"
    return calibration


def _best_first(results: Sequence[Result]) -> list[tuple[int, str]]:
    """The position and name of each match, by falling score."""
    matches = [(position, result.speaker) for position, result in enumerate(results) if result.speaker]
    return sorted(matches, key=lambda match: -results[match[0]].candidates[0].score)


def _spread_name(person: Appearances, recordings: Sequence[Diarised], found: list[list[Label | None]]) -> None:
    """Whoever has a name for most of their speech also has it in the recordings where they were missed."""
    seconds: Counter[str | None] = Counter()
    for place, voice in person.items():
        label = found[place][voice]
        seconds[label.speaker if label else None] += round(100 * recordings[place].voices[voice].seconds)
    name, most = seconds.most_common(1)[0]
    if not name or 2 * most <= seconds.total():
        return
    for place, voice in person.items():
        if not found[place][voice] and name not in (label.speaker for label in found[place] if label):
            found[place][voice] = Label(name, True)


def _numbered(label: Label | None, number: int | None) -> Label:
    if label:
        return replace(label, number=number)
    assert number, "every person without a name gets a number"
    return Label(unknown(number), False, number=number)

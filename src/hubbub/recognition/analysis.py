"""A recording made ready for a question: its main voice, and the others that are heard in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from hubbub.audio import Audio
from hubbub.base.limits import DEFAULT_FALSE_ACCEPT
from hubbub.base.units import Decibels, Seconds, Span
from hubbub.engines import Engine, separator_for
from hubbub.engines.utterance import Utterance
from hubbub.recognition.decision import shipped
from hubbub.recognition.recogniser import Recogniser
from hubbub.results import Outcome, Result, VoiceHeard
from hubbub.speech.pieces import Speech, find_speech
from hubbub.speech.quality import Quality
from hubbub.voices import Voice, separate
from hubbub.voices.describing import speech_of_each

LEAST_TO_SEPARATE: Seconds = 3  # a shorter recording is taken for one voice
BACKGROUND_DB: Decibels = 8  # a voice this much fainter than another is in the background
LEAST_FOREGROUND: Seconds = 1
FOREGROUND_SHARE = 1 / 8  # of the fainter voice's time
LARGE_SHARE = 0.2
ALIKE = 0.5  # the confidence from which two voices are probably one
ONE_VOICE = "give a recording of one person, or choose their channel of a call"
MOST_STRAY: Seconds = 2  # beside a lone voice; with more, only that voice's turns are judged


@dataclass(frozen=True, eq=False)
class Analysis:
    file: str
    speech: Speech
    """Of the main voice alone."""
    utterance: Utterance
    voices: list[Voice] = field(default_factory=list)
    """The main voice first, and then by length. It is empty where the whole recording is one voice, or none."""

    @staticmethod
    def of(audio: Audio, engine: Engine, speech: Speech | None = None) -> "Analysis":
        """`speech` is that of the whole recording, if it has been found already."""
        return Analysis.of_each(audio, [engine], speech)[0]

    @staticmethod
    def of_each(audio: Audio, engines: Sequence[Engine], speech: Speech | None = None) -> list["Analysis"]:
        """Engines that have the same separator share the work of telling the voices apart."""
        whole = speech or find_speech(audio.blocks())
        separators = [separator_for(engine) for engine in engines] if needs_separating(whole) else []
        found = {separator: _voices_in(audio, whole, separator) for separator in set(separators)}
        analyses = []
        for position, engine in enumerate(engines):
            voices, speeches = found[separators[position]] if separators else ([], [whole])
            utterances = [Utterance.of(own, engine) for own in speeches]
            voices = [replace(voice, utterance=own) for voice, own in zip(voices, utterances, strict=False)]
            analyses.append(Analysis(audio.label, speeches[0], utterances[0], voices))
        return analyses

    @property
    def several_voices(self) -> bool:
        return len(self.voices) > 1

    @property
    def kept(self) -> list[Span] | None:
        """Where the main voice is alone; None if that is the whole recording."""
        return self.voices[0].alone if self.voices else None

    @property
    def channel(self) -> int | None:
        """The main voice's own channel, if people have one each."""
        return self.voices[0].channel if self.voices else None

    @property
    def left_out(self) -> str | None:
        """What is heard beside the main voice, in words."""
        if not self.several_voices:
            return "music or other sound that is no voice" if self.voices else None
        who = "another voice" if len(self.voices) == 2 else f"{len(self.voices) - 1} other voices"
        return f"{sum(voice.seconds for voice in self.voices[1:]):.1f} s of {who}"

    @property
    def rival(self) -> str | None:
        """Why the main voice cannot stand for the recording, if it cannot."""
        return _rival_among(self.voices)

    def identify(self, recogniser: Recogniser, **options: Any) -> Result:
        """`options` are those of `Recogniser.identify`."""
        return self.answer(partial(recogniser.identify, **options))

    def verify(self, recogniser: Recogniser, claimed: int, *, false_accept: float = DEFAULT_FALSE_ACCEPT) -> Result:
        """`claimed` is a position in the recogniser's names."""
        result = self.answer(partial(recogniser.verify, claimed, false_accept=false_accept))
        return refused(result, self.rival) if self.rival else result

    def answer(self, question: Callable[[Utterance], Result]) -> Result:
        """The result for the main voice, which also lists what the same question gives for each voice."""
        results = [question(self.utterance), *(question(voice.utterance) for voice in self.voices[1:])]
        times: list[tuple[Seconds, Seconds | None]] = [(round(v.seconds, 2), v.turns[0][0]) for v in self.voices]
        heard = tuple(
            VoiceHeard(result.speaker, seconds, start, result.confidence if result else None)
            for result, (seconds, start) in zip(results, times or [(results[0].speech_seconds, None)], strict=True)
            if seconds
        )
        return replace(results[0], file=self.file, several_voices=self.several_voices, voices=heard)


def refused(result: Result, rival: str) -> Result:
    """A claim about a recording fails if no one voice stands for it, however well its main voice scores."""
    return replace(result, outcome=Outcome.UNKNOWN, speaker=None, confidence=None, reason=rival, advice=ONE_VOICE)


def needs_separating(speech: Speech) -> bool:
    return speech.seconds >= LEAST_TO_SEPARATE and speech.quality.speech_seconds >= LEAST_FOREGROUND


def _voices_in(audio: Audio, whole: Speech, separator: Engine) -> tuple[list[Voice], list[Speech]]:
    """The voices, main one first, and the speech of each; or no voices and the speech that stands for the whole."""
    found = separate(audio, separator)
    voices = sorted(found.voices, key=lambda voice: -voice.seconds)
    if not voices:
        return [], [whole if whole.quality.drowned else Speech([], Quality.none())]
    if len(voices) == 1 and found.stray_seconds < MOST_STRAY:
        return [], [whole]
    voices.insert(0, voices.pop(voices.index(_foreground(voices)[0])))
    speeches = list(speech_of_each(audio, voices))
    is_plain = found.stray_seconds < MOST_STRAY and not voices[0].channel and not _rival_among(voices)
    return ([], [whole]) if is_plain and sound_alike(speeches, separator) else (voices, speeches)


def _rival_among(voices: Sequence[Voice]) -> str | None:
    if len(foreground := _foreground(voices)) < 2:
        return None
    main, *others = foreground
    if any(other.channel != main.channel and other.seconds >= LEAST_FOREGROUND for other in others):
        return "different people speak on its channels"
    seconds = sum(other.seconds for other in others)
    share = seconds / (seconds + main.seconds)
    who = "another voice has" if len(others) == 1 else "other voices have"
    return f"{who} {100 * share:.0f} % of its speech" if share >= LARGE_SHARE else None


def sound_alike(speeches: Sequence[Speech], separator: Engine) -> bool:
    """Whether all are probably one person, whom a shout or another room has split into several voices."""
    longest, *others = sorted(speeches, key=lambda speech: -speech.quality.speech_seconds)
    recogniser = Recogniser.of_one(separator, shipped(separator.family), "", Utterance.of(longest, separator))
    confidences = (recogniser.verify(0, Utterance.of(other, separator)).confidence or 0 for other in others)
    return bool(recogniser.names) and all(confidence >= ALIKE for confidence in confidences)


def _foreground(voices: Sequence[Voice]) -> list[Voice]:
    """Without those that are much fainter than someone else on their channel, as a television is."""
    return [voice for voice in voices if not any(_stands_in_front(other, voice) for other in voices)]


def _stands_in_front(front: Voice, back: Voice) -> bool:
    """A moment's shout does not make the rest of a recording its background."""
    is_long_enough = front.seconds >= max(LEAST_FOREGROUND, FOREGROUND_SHARE * back.seconds)
    return is_long_enough and front.channel == back.channel and front.level_db > back.level_db + BACKGROUND_DB

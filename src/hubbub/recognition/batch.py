"""From recordings to results: one, or a batch."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

from hubbub.audio import Recording
from hubbub.base.parallel import WORKERS, in_parallel
from hubbub.engines import Engine
from hubbub.engines.utterance import Utterance
from hubbub.errors import AudioError
from hubbub.recognition.recogniser import Recogniser
from hubbub.recognition.several_voices import has_several_voices
from hubbub.results import Outcome, Result
from hubbub.speech.pieces import Speech, find_speech

GROUP = 12  # recordings, and pieces of speech, that go through each step together


class Analysis(NamedTuple):
    file: str
    voice: Utterance
    several_voices: bool

    @staticmethod
    def of(recording: Recording, engine: Engine, speech: Speech | None = None) -> "Analysis":
        speech = speech or find_speech(recording.blocks())
        voice = Utterance.of(speech, engine)
        return Analysis(recording.label, voice, has_several_voices(engine, speech, voice))

    def answer(self, question: Callable[[Utterance], Result]) -> Result:
        return replace(question(self.voice), file=self.file, several_voices=self.several_voices)


def answer_all(
    recordings: Iterable[Recording],
    recogniser: Callable[[], Recogniser],
    question: Callable[[Recogniser, Utterance], Result],
) -> Iterator[Result]:
    """On every core, in order. Each step takes several clips in a row, as the next step empties the caches."""

    def answer_group(group: list[Recording]) -> list[Result]:
        current = recogniser()
        heard = [
            Result(recording.label, Outcome.ERROR, reason=str(speech))
            if isinstance(speech, AudioError)
            else Analysis.of(recording, current.engine, speech)
            for recording, speech in zip(group, _speech_in(group), strict=True)
        ]
        return [h if isinstance(h, Result) else h.answer(lambda voice: question(current, voice)) for h in heard]

    return chain.from_iterable(in_parallel(answer_group, _groups(recordings)))


def _groups(recordings: Iterable[Recording]) -> Iterator[list[Recording]]:
    """They grow from one, so that a few long recordings still keep every core busy."""
    waiting, taken = iter(recordings), 0
    while group := list(islice(waiting, min(GROUP, 1 + taken // (4 * WORKERS)))):
        taken += len(group)
        yield group


def _speech_in(group: list[Recording]) -> Iterator[Speech | AudioError]:
    """Holds several short recordings at once, but only one long one."""
    held: list[Speech | AudioError] = []
    for recording in group:
        try:
            held.append(find_speech(recording.blocks()))
        except AudioError as error:
            held.append(error)
        if sum(len(speech.pieces) for speech in held if isinstance(speech, Speech)) >= GROUP:
            yield from held
            held = []
    yield from held

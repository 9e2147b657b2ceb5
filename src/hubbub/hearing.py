"""From recordings to results: one, or a batch."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

from hubbub.audio import Recording
from hubbub.engines import Engine
from hubbub.errors import AudioError
from hubbub.parallel import WORKERS, in_parallel
from hubbub.results import Outcome, Result
from hubbub.roster import Roster
from hubbub.speech import Speech, find_speech
from hubbub.timeline.mixed import has_several_voices
from hubbub.voice import Voice

GROUP = 12  # recordings, and pieces of speech, that go through each step together


class Heard(NamedTuple):
    file: str
    voice: Voice
    several_voices: bool

    @staticmethod
    def of(recording: Recording, engine: Engine, speech: Speech | None = None) -> "Heard":
        speech = speech or find_speech(recording.blocks())
        voice = Voice.of(speech, engine)
        return Heard(recording.label, voice, has_several_voices(engine, speech, voice))

    def answer(self, question: Callable[[Voice], Result]) -> Result:
        return replace(question(self.voice), file=self.file, several_voices=self.several_voices)


def answer_all(
    recordings: Iterable[Recording], roster: Callable[[], Roster], question: Callable[[Roster, Voice], Result]
) -> Iterator[Result]:
    """On every core, in order. Each step takes several clips in a row, as the next step empties the caches."""

    def answer_group(group: list[Recording]) -> list[Result]:
        current = roster()
        heard = [
            Result(recording.label, Outcome.ERROR, reason=str(speech))
            if isinstance(speech, AudioError)
            else Heard.of(recording, current.engine, speech)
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

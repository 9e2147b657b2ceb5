"""From recordings to results: one, or a batch."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import TypeVar

from hubbub.audio import Audio, Recording
from hubbub.base.parallel import WORKERS, in_parallel
from hubbub.engines import Engine
from hubbub.engines.utterance import Utterance
from hubbub.errors import AudioError
from hubbub.recognition.analysis import Analysis
from hubbub.recognition.recogniser import Recogniser
from hubbub.results import Outcome, Result
from hubbub.speech.pieces import Speech, find_speech

Item = TypeVar("Item")

GROUP = 12  # recordings, and pieces of speech, that go through each step together


def answer_all(
    recordings: Iterable[Recording],
    recogniser: Callable[[], Recogniser],
    question: Callable[[Recogniser, Utterance], Result],
) -> Iterator[Result]:
    """On every core, in order. Each step takes several clips in a row, as the next step empties the caches."""

    def answer_group(group: list[Recording]) -> list[Result]:
        current = recogniser()
        analyses = [_analysed(*pair, current.engine) for pair in zip(group, speech_in(group), strict=True)]
        return [own if isinstance(own, Result) else own.answer(partial(question, current)) for own in analyses]

    return chain.from_iterable(in_parallel(answer_group, groups(recordings)))


def _analysed(recording: Recording, speech: Speech | AudioError, engine: Engine) -> Analysis | Result:
    try:
        if isinstance(speech, AudioError):
            raise speech
        return Analysis.of(recording, engine, speech)
    except AudioError as error:
        return Result(recording.label, Outcome.ERROR, reason=str(error))


def groups(recordings: Iterable[Item]) -> Iterator[list[Item]]:
    """They grow from one, so that a few long recordings still keep every core busy."""
    waiting, taken = iter(recordings), 0
    while group := list(islice(waiting, min(GROUP, 1 + taken // (4 * WORKERS)))):
        taken += len(group)
        yield group


def speech_in(group: Iterable[Audio]) -> Iterator[Speech | AudioError]:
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

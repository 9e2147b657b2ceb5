"""Two recordings: the same voice?"""

from dataclasses import replace

from hubbub.audio import Recording, Source
from hubbub.base.limits import DEFAULT_FALSE_ACCEPT
from hubbub.base.parallel import in_parallel
from hubbub.engines import Engine, default_engine, open_engine
from hubbub.engines.utterance import Utterance
from hubbub.errors import EngineError
from hubbub.recognition.decision import Calibration, check_false_accept, shipped
from hubbub.recognition.recogniser import Recogniser
from hubbub.results import Result
from hubbub.speech.pieces import find_speech


def compare(
    first: Source,
    second: Source,
    *,
    engine: str | None = None,
    sample_rate: int | None = None,
    false_accept: float = DEFAULT_FALSE_ACCEPT,
) -> Result:
    """A match if both hold the same voice, in whichever order they are given.

    The one with more speech stands as the speaker, and the result describes the other.
    """
    check_false_accept(false_accept)
    opened = open_engine(engine) if engine else default_engine()
    recordings = [Recording.of(source, sample_rate) for source in (first, second)]
    return compare_with(opened, shipped(opened.family), recordings, false_accept)


def compare_with(
    engine: Engine, calibration: Calibration | None, recordings: list[Recording], false_accept: float
) -> Result:
    if not engine.embeds:
        cause = f"{engine.spec} judges a voice against a gallery of others, and two recordings are too few"
        raise EngineError(cause, "Compare with builtin or campplus, or enrol speakers and use verify")
    voices = list(in_parallel(lambda recording: Utterance.of(find_speech(recording.blocks()), engine), recordings))
    (probe, voice), (reference, known) = sorted(
        zip(recordings, voices, strict=True), key=lambda pair: pair[1].profile.to_array().tolist()
    )
    result = Recogniser.of_one(engine, calibration, reference.label, known).verify(0, voice, false_accept=false_accept)
    return replace(result, file=probe.label)

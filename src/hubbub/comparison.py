"""Two recordings: the same voice?"""

from dataclasses import replace

from hubbub.audio import Recording, Source
from hubbub.decision import DEFAULT_FALSE_ACCEPT, Calibration, check_false_accept, shipped
from hubbub.engines import Engine, default_engine, open_engine
from hubbub.errors import EngineError
from hubbub.parallel import in_parallel
from hubbub.results import Result
from hubbub.roster import Roster
from hubbub.speech import find_speech
from hubbub.voice import Voice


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
    voices = list(in_parallel(lambda recording: Voice.of(find_speech(recording.blocks()), engine), recordings))
    (probe, voice), (reference, known) = sorted(
        zip(recordings, voices, strict=True), key=lambda pair: pair[1].profile.tolist()
    )
    result = Roster.of_one(engine, calibration, reference.label, known).verify(0, voice, false_accept=false_accept)
    return replace(result, file=probe.label)

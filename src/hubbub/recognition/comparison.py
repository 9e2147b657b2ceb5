"""Two recordings: the same voice?"""

import os
from dataclasses import replace
from functools import partial

from hubbub.audio import Recording, Source
from hubbub.base.limits import DEFAULT_FALSE_ACCEPT
from hubbub.base.parallel import in_parallel
from hubbub.engines import Engine, available_engine, open_engine
from hubbub.errors import EngineError
from hubbub.recognition.analysis import Analysis, refused
from hubbub.recognition.decision import Calibration, check_false_accept, shipped
from hubbub.recognition.recogniser import Recogniser
from hubbub.results import Result

MORE_ALIKE = "give longer recordings, made on the same microphone if you can"


def compare(
    first: Source,
    second: Source,
    *,
    engine: str | os.PathLike[str] | None = None,
    sample_rate: int | None = None,
    channel: int | None = None,
    false_accept: float = DEFAULT_FALSE_ACCEPT,
) -> Result:
    """A match if both hold the same voice, in whichever order they are given.

    The one with more speech stands as the speaker, and the result describes the other.
    """
    check_false_accept(false_accept)
    opened = open_engine(engine) if engine else available_engine()
    recordings = [Recording.of(source, sample_rate, channel) for source in (first, second)]
    return compare_with(opened, shipped(opened.family), recordings, false_accept)


def compare_with(
    engine: Engine, calibration: Calibration | None, recordings: list[Recording], false_accept: float
) -> Result:
    if not engine.embeds:
        cause = f"{engine.spec} judges a voice against a gallery of others, and two recordings are too few"
        raise EngineError(cause, "Compare with builtin or campplus, or enrol speakers and use verify")
    analyses = in_parallel(lambda recording: Analysis.of(recording, engine), recordings)
    probe, reference = sorted(analyses, key=lambda analysis: analysis.utterance.profile.to_array().tolist())
    recogniser = Recogniser.of_one(engine, calibration, reference.file, reference.utterance)
    result = probe.answer(partial(recogniser.verify, 0, false_accept=false_accept))
    for analysis in (probe, reference):
        if analysis.rival:
            return replace(refused(result, f"in {analysis.file}, {analysis.rival}"), several_voices=True)
    return replace(result, advice=result.advice and MORE_ALIKE)

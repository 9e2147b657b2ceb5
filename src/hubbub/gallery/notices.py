"""What to tell the owner of a gallery about an enrolment that went ahead."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from hubbub.engines.utterance import Utterance
from hubbub.gallery.clips import PreparedClip
from hubbub.recognition.recogniser import Recogniser
from hubbub.results import Enrolment

ENOUGH_SECONDS = 10.0
"""Of speech per speaker; less works, with more misses."""
NOISY_DB, NOISY_CLARITY = 10, 0.6
MOST_ROWS = 300  # of a description, to look for a look-alike
LOOKALIKE_RATE = 0.001
LEAST_FOR_LOOKALIKE = 1.5  # seconds of speech


def warnings_for(recogniser: Recogniser, report: Enrolment, added: Sequence[PreparedClip], new: bool) -> Iterator[str]:
    """`recogniser` is the gallery with the added clips in it. A `new` speaker has no others."""
    name = report.speaker
    for clip in added:
        if clip.left_out:
            yield f"{clip.label}: only its main voice was enrolled, without {clip.left_out}"
        if other := _lookalike(recogniser, name, clip.utterance):
            yield f"{clip.label} sounds like {other}, who is enrolled too"
    if not added:
        return
    if new and all(_is_noisy(clip.utterance) for clip in added):
        yield f"{name} has only very noisy recordings; to be named in other places too, add one made in quiet"
    if report.speech_seconds < ENOUGH_SECONDS and not (recogniser.engine.by_word and added[0].word):
        yield f"{name} has {report.speech_seconds:.1f} s of speech; {ENOUGH_SECONDS:.0f} s or more gives fewer misses"


def _lookalike(recogniser: Recogniser, name: str, utterance: Utterance) -> str | None:
    """Who would be named, and firmly, if the speaker of this name were not enrolled."""
    rows = utterance.description
    if rows is None or utterance.quality.speech_seconds < LEAST_FOR_LOOKALIKE:
        return None
    if name not in recogniser.names or len(recogniser) < 2:
        return None
    scores = recogniser.score(replace(utterance, description=rows[:: -(-len(rows) // MOST_ROWS)]))
    own = recogniser.names.index(name)
    scores[own] = np.delete(scores, own).min() - 1e-3  # out of the running, but still a plausible score
    return recogniser.decide(scores[None], utterance.profile[None], top=1, false_accept=LOOKALIKE_RATE)[0].speaker


def _is_noisy(utterance: Utterance) -> bool:
    return (utterance.quality.snr_db or 0) < NOISY_DB and utterance.quality.clarity < NOISY_CLARITY

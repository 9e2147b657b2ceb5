"""Getting recordings ready for a gallery, and what to warn their owner of."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from hubbub.audio import Audio, Recording
from hubbub.base.parallel import in_parallel
from hubbub.base.units import FRAME_RATE, RATE, Array, Seconds
from hubbub.engines import Engine
from hubbub.engines.utterance import Utterance
from hubbub.errors import AudioError
from hubbub.gallery.flac import FlacWriter
from hubbub.recognition.recogniser import Recogniser
from hubbub.recognition.several_voices import has_several_voices
from hubbub.recognition.voiceprints import Description, Voiceprint, train_voiceprints
from hubbub.speech.mask import analyse
from hubbub.speech.pieces import find_speech
from hubbub.speech.quality import Quality

ENOUGH_SECONDS = 10.0
"""Of speech per speaker; less works, with more misses."""
MOST_RECORDED_SECONDS, MOST_SILENT_SECONDS = 120, 20
NOISY_DB, NOISY_CLARITY = 10, 0.6
LEAST_TO_JUDGE = 1.5  # seconds of speech
MOST_COMPARED = 32  # other clips
MOST_ROWS = 300  # of a description, to look for a look-alike
DIFFERENT = 0.15  # the confidence under which a clip is taken for another person's


@dataclass(frozen=True, eq=False)
class PreparedClip:
    label: str
    flac: FlacWriter
    voice: Utterance
    description: Description
    several_voices: bool


@dataclass(eq=False)
class PreparedEnrolment:
    """One speaker's new recordings, as an engine has heard them."""

    name: str
    clips: list[PreparedClip] = field(default_factory=list)
    errors: list[AudioError] = field(default_factory=list)
    voiceprints: list[Voiceprint] = field(default_factory=list)  # from these clips alone


def prepare(engine: Engine, name: str, recordings: Iterable[tuple[Audio, str]]) -> PreparedEnrolment:
    """All the slow work, which needs no lock on the gallery. Each recording comes with its word."""

    def attempt(item: tuple[Audio, str]) -> PreparedClip | AudioError:
        try:
            return _hear(engine, *item)
        except AudioError as error:
            return error

    prepared = PreparedEnrolment(name)
    for heard in in_parallel(attempt, recordings):
        if isinstance(heard, PreparedClip):
            prepared.clips.append(heard)
        else:
            prepared.errors.append(heard)
    if prepared.clips:
        prepared.voiceprints = train_voiceprints(engine, [clip.description for clip in prepared.clips])
    return prepared


def voiceprints_for(engine: Engine, recordings: Iterable[tuple[Audio, str]]) -> list[Voiceprint]:
    """What a gallery would make of one speaker's recordings, each with its word. Those it refuses are passed over."""
    return prepare(engine, "", recordings).voiceprints


def _hear(engine: Engine, audio: Audio, word: str) -> PreparedClip:
    flac = FlacWriter()
    speech = find_speech(flac.record(audio.blocks()))
    voice = Utterance.of(speech, engine)
    if not (seconds := speech.quality.speech_seconds):
        raise AudioError(f"{audio.label}: no speech was found in it", "Check the microphone, and record again")
    if voice.description is None:
        raise AudioError(f"{audio.label}: it has only {seconds:.2f} s of speech, too little to enrol")
    if speech.quality.drowned:
        raise AudioError(f"{audio.label}: it is noise, or any speech in it is drowned", "Record somewhere quieter")
    several = engine.embeds and has_several_voices(engine, speech, voice)
    return PreparedClip(audio.label, flac, voice, Description(word, voice.description, voice.profile), several)


def record_enough(blocks: Iterable[Array], wanted: Seconds, on_progress: Callable[[int, int], None]) -> Recording:
    """Take live audio until it holds `wanted` seconds of speech."""
    kept: list[Array] = []
    heard, seconds = 0.0, 0
    for block in blocks:
        kept.append(block)
        if sum(map(len, kept)) >= (seconds + 1) * RATE:
            seconds, kept = seconds + 1, [np.concatenate(kept)]
            recent = analyse(kept[0][-3 * RATE :])[-FRAME_RATE:]
            heard += 0 if Quality.of(recent).drowned else recent.speech_seconds
            on_progress(round(100 * min(1, heard / wanted)), 100)
            if heard >= wanted or seconds >= MOST_RECORDED_SECONDS or (not heard and seconds >= MOST_SILENT_SECONDS):
                break
    return Recording(np.concatenate([np.zeros(0, np.float32), *kept]), RATE, name="the microphone's recording")


def warnings(
    recogniser: Recogniser,
    name: str,
    new: Sequence[PreparedClip],
    earlier: Sequence[Description],
    speech_seconds: Seconds,
) -> Iterator[str]:
    """`recogniser` is the gallery with the new clips in it; `earlier` are the speaker's clips from before."""
    own = [*(clip.description for clip in new), *earlier]
    for position, clip in enumerate(new):
        quality = clip.voice.quality
        if (quality.snr_db or 0) < NOISY_DB and quality.clarity < NOISY_CLARITY:
            yield f"{clip.label} is very noisy (SNR {quality.snr_db:.0f} dB); a quieter recording would serve better"
        if clip.several_voices:
            yield f"{clip.label} seems to hold more than one voice; `hubbub timeline --enroll` takes one of them"
        if quality.speech_seconds < LEAST_TO_JUDGE:
            continue
        if lookalike := _lookalike(recogniser, name, clip):
            yield f"{clip.label} sounds like {lookalike}, who is enrolled too"
        if _differs(recogniser, clip, (own[:position] + own[position + 1 :])[:MOST_COMPARED]):
            yield f"{clip.label} differs from {name}'s other recordings; is it someone else?"
    if new and speech_seconds < ENOUGH_SECONDS and not (recogniser.engine.by_word and new[0].description.word):
        yield f"{name} has {speech_seconds:.1f} s of speech; {ENOUGH_SECONDS:.0f} s or more gives fewer misses"


def _lookalike(recogniser: Recogniser, name: str, clip: PreparedClip) -> str | None:
    rows = clip.description.rows
    scores = recogniser.scores(rows[:: -(-len(rows) // MOST_ROWS)])
    if name not in recogniser.names or len(scores) < 2:
        return None
    own = recogniser.names.index(name)
    scores[own] = np.delete(scores, own).min() - 1e-3  # out of the running, but still a plausible score
    return recogniser.decide(scores[None], clip.voice.profile[None], top=1, false_accept=0.001)[0].speaker


def _differs(recogniser: Recogniser, clip: PreparedClip, others: Sequence[Description]) -> bool:
    if not recogniser.engine.embeds or sum(other.profile.seconds for other in others) < LEAST_TO_JUDGE:
        return False
    alone = Recogniser.of(recogniser.engine, recogniser.calibration, {"": train_voiceprints(recogniser.engine, others)})
    confidence = alone.verify(0, clip.voice).confidence
    return confidence is not None and confidence < DIFFERENT

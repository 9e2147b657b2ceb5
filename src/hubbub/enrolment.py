"""Getting recordings ready for a gallery, and what to warn their owner of."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from hubbub import profile
from hubbub.audio import Audio, Recording
from hubbub.audio.archive import Take
from hubbub.engines import Engine
from hubbub.errors import AudioError
from hubbub.parallel import in_parallel
from hubbub.roster import Roster, train_voiceprints
from hubbub.speech import Quality, analyse, find_speech
from hubbub.store import Description, Voiceprint
from hubbub.timeline.mixed import has_several_voices
from hubbub.units import FRAME_RATE, RATE, Array, Seconds
from hubbub.voice import Voice

ENOUGH_SECONDS = 10.0
"""Of speech per speaker; less works, with more misses."""
MOST_RECORDED_SECONDS, MOST_SILENT_SECONDS = 120, 20
NOISY_DB, NOISY_CLARITY = 10, 0.6
LEAST_TO_JUDGE = 1.5  # seconds of speech
MOST_COMPARED = 32  # other clips
MOST_ROWS = 300  # of a description, to look for a look-alike
DIFFERENT = 0.15  # the confidence under which a clip is taken for another person's


@dataclass(frozen=True, eq=False)
class Clip:
    label: str
    take: Take
    voice: Voice
    description: Description
    several_voices: bool


@dataclass(eq=False)
class Application:
    """One speaker's new recordings, as an engine has heard them."""

    name: str
    clips: list[Clip] = field(default_factory=list)
    errors: list[AudioError] = field(default_factory=list)
    voiceprints: list[Voiceprint] = field(default_factory=list)  # from these clips alone


def prepare(engine: Engine, name: str, recordings: Iterable[tuple[Audio, str]]) -> Application:
    """All the slow work, which needs no lock on the gallery. Each recording comes with its word."""

    def attempt(item: tuple[Audio, str]) -> Clip | AudioError:
        try:
            return _hear(engine, *item)
        except AudioError as error:
            return error

    application = Application(name)
    for heard in in_parallel(attempt, recordings):
        if isinstance(heard, Clip):
            application.clips.append(heard)
        else:
            application.errors.append(heard)
    if application.clips:
        application.voiceprints = train_voiceprints(engine, [clip.description for clip in application.clips])
    return application


def _hear(engine: Engine, audio: Audio, word: str) -> Clip:
    take = Take()
    speech = find_speech(take.record(audio.blocks()))
    voice = Voice.of(speech, engine)
    if not (seconds := speech.quality.speech_seconds):
        raise AudioError(f"{audio.label}: no speech was found in it", "Check the microphone, and record again")
    if voice.description is None:
        raise AudioError(f"{audio.label}: it has only {seconds:.2f} s of speech, too little to enrol")
    if speech.quality.drowned:
        raise AudioError(f"{audio.label}: it is noise, or any speech in it is drowned", "Record somewhere quieter")
    several = engine.embeds and has_several_voices(engine, speech, voice)
    return Clip(audio.label, take, voice, Description(word, voice.description, voice.profile), several)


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
    roster: Roster, name: str, new: Sequence[Clip], earlier: Sequence[Description], speech_seconds: Seconds
) -> Iterator[str]:
    """`roster` is the gallery with the new clips in it; `earlier` are the speaker's clips from before."""
    own = [*(clip.description for clip in new), *earlier]
    for position, clip in enumerate(new):
        quality = clip.voice.quality
        if (quality.snr_db or 0) < NOISY_DB and quality.clarity < NOISY_CLARITY:
            yield f"{clip.label} is very noisy (SNR {quality.snr_db:.0f} dB); a quieter recording would serve better"
        if clip.several_voices:
            yield f"{clip.label} seems to hold more than one voice; `hubbub timeline --enroll` takes one of them"
        if quality.speech_seconds < LEAST_TO_JUDGE:
            continue
        if lookalike := _lookalike(roster, name, clip):
            yield f"{clip.label} sounds like {lookalike}, who is enrolled too"
        if _differs(roster, clip, (own[:position] + own[position + 1 :])[:MOST_COMPARED]):
            yield f"{clip.label} differs from {name}'s other recordings; is it someone else?"
    if new and speech_seconds < ENOUGH_SECONDS and not (roster.engine.by_word and new[0].description.word):
        yield f"{name} has {speech_seconds:.1f} s of speech; {ENOUGH_SECONDS:.0f} s or more gives fewer misses"


def _lookalike(roster: Roster, name: str, clip: Clip) -> str | None:
    rows = clip.description.rows
    scores = roster.scores(rows[:: -(-len(rows) // MOST_ROWS)])
    if name not in roster.names or len(scores) < 2:
        return None
    own = roster.names.index(name)
    scores[own] = np.delete(scores, own).min() - 1e-3  # out of the running, but still a plausible score
    return roster.decide(scores[None], clip.voice.profile[None], top=1, false_accept=0.001)[0].speaker


def _differs(roster: Roster, clip: Clip, others: Sequence[Description]) -> bool:
    if not roster.engine.embeds or sum(other.profile[profile.SECONDS] for other in others) < LEAST_TO_JUDGE:
        return False
    alone = Roster.of(roster.engine, roster.calibration, {"": train_voiceprints(roster.engine, others)})
    confidence = alone.verify(0, clip.voice).confidence
    return confidence is not None and confidence < DIFFERENT

"""Which part of a recording is its noise. That depends on whose voice, if any, is the one to be identified."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hubbub.audio import Recording
from hubbub.audio.mixing import power
from hubbub.base.units import FRAME_RATE, RATE, Array, Decibels, Seconds
from hubbub.gallery import Gallery
from hubbub.noise.measures import LEAST_SAMPLES
from hubbub.noise.place import Place
from hubbub.noise.room import LEAST_SPEECH_SECONDS, Room
from hubbub.recognition.analysis import Analysis
from hubbub.speech.mask import MARGIN_FRAMES, Frames
from hubbub.speech.profile import Profile
from hubbub.speech.quality import Quality
from hubbub.voices import Voice

GAP_MARGIN = 4  # frames between the words and the noise that is measured
LEAST_SPEECH: Seconds = 0.5
LEAST_SPEECH_SHARE = 0.05
LOWEST_SNR: Decibels = -10
NO_ROOM_DB: Decibels = -21  # speech close to a microphone has no more reverberation than this

AS_NOISE = "The speech in it is counted as noise, as a television's is."
NO_PAUSES = "The speech in it is counted as noise, because it has no pauses in which to measure anything else."
AS_SPEAKER = "The speech in it is taken for the speaker's, and the noise is measured between the words."
ENROLLED = "The gallery knows {}, so the noise is measured between their words."
MAIN_VOICE = "Its main voice is taken for the speaker, and the noise is measured between their words."


@dataclass(frozen=True, eq=False)
class Reading:
    """One way to take a recording."""

    samples: Array
    """The noise."""
    place: Place
    explanation: str | None = None
    """What was made of the speech, if there is any."""
    snr_db: Decibels | None = None
    """Of the speech against the rest."""
    between_words: bool = False


def readings_of(frames: Frames, whole: Reading, gallery: Gallery, signal: bool) -> list[Reading]:
    """One reading; or two if the recording has speech that is neither enrolled nor said to be the `signal`."""
    quality = Quality.of(frames[frames.near_speech()])
    if quality.drowned or quality.speech_seconds < max(LEAST_SPEECH, LEAST_SPEECH_SHARE * len(frames) / FRAME_RATE):
        return [whole]
    if not (signal or gallery.recogniser().names):
        return _both(frames, whole, quality)
    analysis = Analysis.of(Recording(whole.samples, RATE), gallery.recogniser().engine)
    if signal:
        return [_of_speakers(frames, whole, quality, analysis.voices[:1], MAIN_VOICE)]
    heard = analysis.identify(gallery.recogniser(), false_accept=gallery.false_accept).voices
    if not (names := dict.fromkeys(voice.speaker for voice in heard if voice.speaker)):
        return _both(frames, whole, quality)
    enrolled = [voice for voice, answer in zip(analysis.voices, heard, strict=False) if answer.speaker]
    return [_of_speakers(frames, whole, quality, enrolled, ENROLLED.format(" and ".join(names)))]


def _both(frames: Frames, whole: Reading, quality: Quality) -> list[Reading]:
    as_noise = replace(whole, explanation=AS_NOISE, snr_db=quality.snr_db)
    if (pauses := _pauses(frames, frames.near_speech(GAP_MARGIN))) is None:
        return [as_noise]
    return [as_noise, Reading(pauses, whole.place, AS_SPEAKER, quality.snr_db, between_words=True)]


def _of_speakers(
    frames: Frames, whole: Reading, quality: Quality, speakers: Sequence[Voice], explanation: str
) -> Reading:
    """`speakers` is empty if all the speech is one speaker's. Any other voice is part of the noise."""
    speaking, snr_db = frames.near_speech(GAP_MARGIN), quality.snr_db or 0
    if speakers:
        speaking &= _in_turns(speakers, len(frames))
    if (pauses := _pauses(frames, speaking)) is None:
        return replace(whole, explanation=NO_PAUSES, snr_db=snr_db)
    if speakers:  # the mask takes other voices for speech, so its SNR may be too high
        ratio = power(frames.samples[speaking].ravel()) / power(pauses) - 1
        snr_db = min(snr_db, float(10 * np.log10(max(ratio, 10 ** (LOWEST_SNR / 10)))))
        quality = sum((voice.utterance.quality for voice in speakers), Quality.none())
    return Reading(pauses, _as_recorded(whole.place, quality), explanation, snr_db, between_words=True)


def _pauses(frames: Frames, speaking: Array) -> Array | None:
    """None if they are too short or too silent to measure."""
    samples = _without_joins(frames.samples, ~speaking)
    return samples if len(samples) >= LEAST_SAMPLES and samples.std() else None


def _as_recorded(place: Place, quality: Quality) -> Place:
    """The speaker's own speech shows the room and the line, where the user has given none."""
    if not place.room and quality.speech_seconds >= LEAST_SPEECH_SECONDS and quality.reverberation_db > NO_ROOM_DB:
        place = replace(place, room=Room.of_speech(quality))
    return replace(place, telephone=place.telephone or bool(Profile.of(quality).is_narrow))


def _in_turns(voices: Sequence[Voice], frame_count: int) -> Array:
    inside = np.zeros(frame_count, bool)
    for start, end in (turn for voice in voices for turn in voice.turns):
        inside[max(0, round(start * FRAME_RATE) - MARGIN_FRAMES) : round(end * FRAME_RATE) + MARGIN_FRAMES] = True
    return inside


def _without_joins(rows: Array, keep: Array) -> Array:
    """The kept 10 ms rows end to end. Each run fades in and out, as a step would click in every band."""
    runs = np.split(rows, np.flatnonzero(np.diff(keep)) + 1)[int(not keep[:1].any()) :: 2]
    fade = np.sin(np.linspace(0, np.pi / 2, 80, dtype=np.float32)) ** 2
    faded = [
        run.ravel() * np.concatenate([fade, np.ones(run.size - 160, np.float32), fade[::-1]])
        for run in runs
        if len(run) >= 5
    ]
    return np.concatenate([np.zeros(0, np.float32), *faded])

"""From one recording to a clip that a gallery can keep: the audio of one voice, and what an engine makes of it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from hubbub.audio import Audio
from hubbub.base.units import Array, Seconds
from hubbub.engines import Engine
from hubbub.engines.utterance import Utterance, describe
from hubbub.errors import AudioError
from hubbub.gallery.flac import FlacWriter, Spool
from hubbub.gallery.main_voice import main_voice
from hubbub.recognition.analysis import Analysis
from hubbub.speech.pieces import find_speech

LEAST_SECONDS = 0.05  # of speech, under which all that is audible in a stored recording is taken for speech


@dataclass(frozen=True, eq=False)
class PreparedClip:
    label: str
    word: str
    flac: FlacWriter
    utterance: Utterance
    """Of exactly the audio in `flac`, so that a rebuild gives the same voiceprints."""
    left_out: str | None = None

    @property
    def speech_seconds(self) -> Seconds:
        return self.utterance.quality.speech_seconds

    def blocks(self) -> Iterator[Array]:
        return self.flac.blocks()


def prepare_clip(engine: Engine, audio: Audio, word: str, spool: Spool, force: bool = False) -> PreparedClip:
    """An AudioError if the recording cannot serve as an enrolment."""
    flac = FlacWriter(spool)
    speech = find_speech(flac.record(audio.blocks()))
    analysis = Analysis.of(audio, engine, speech)
    utterance, left_out = analysis.utterance, None
    _check_speech(audio.label, utterance)
    if part := main_voice(audio, flac.seconds, analysis, engine, force):
        flac, left_out = FlacWriter(spool), part.left_out
        utterance = Utterance.of(find_speech(flac.record(part.audio.blocks())), engine)
        _check_speech(audio.label, utterance)
    return PreparedClip(audio.label, word, flac, utterance.with_narrow(engine), left_out)


def prepare_stored(engine: Engine, audio: Audio, word: str, spool: Spool) -> PreparedClip:
    """The same for a recording that some gallery has accepted already, which is taken whole."""
    flac = FlacWriter(spool)
    return PreparedClip(audio.label, word, flac, utterance_of_stored(audio, engine, flac.record(audio.blocks())))


def utterance_of_stored(audio: Audio, engine: Engine, blocks: Iterable[Array] | None = None) -> Utterance:
    """A recording that was once accepted always counts, even if this engine or release would refuse it."""
    speech = find_speech(blocks or audio.blocks())
    if speech.quality.speech_seconds < LEAST_SECONDS:
        speech = find_speech(audio.blocks(), assume_speech=True)
    return Utterance.described(describe(speech, engine), speech).with_narrow(engine)


def _check_speech(label: str, utterance: Utterance) -> None:
    if not (seconds := utterance.quality.speech_seconds):
        raise AudioError(f"{label}: no speech was found in it", "Check the microphone, and record again")
    if utterance.description is None:
        raise AudioError(f"{label}: it has only {seconds:.2f} s of speech, too little to enrol")
    if utterance.quality.drowned:
        raise AudioError(f"{label}: it is noise, or any speech in it is drowned", "Record somewhere quieter")

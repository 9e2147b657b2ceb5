"""The voices that `hubbub calibrate` works on: a corpus's, a gallery's own, and those of visitors."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from hubbub.audio import Audio, Excerpts, Recording, first_seconds
from hubbub.base.units import RATE, Seconds
from hubbub.corpus import Entry
from hubbub.gallery import Gallery
from hubbub.lab.calibration.simulation import MOST_SECONDS, SpeakerAudio
from hubbub.lab.trials import split_speakers
from hubbub.recognition.recogniser import Recogniser
from hubbub.voices import diarise

ENROLMENT_SECONDS: Seconds = 24
LEAST_SECONDS: Seconds = 6  # of a speaker's audio, and half of that for a visitor
ENROLLED_SHARE = 2 / 3
SURELY_ENROLLED = 1e-4  # the false-accept rate at which a visitor's voice is taken for a member's


def of_corpus(entries: Sequence[Entry]) -> list[SpeakerAudio]:
    speakers = map(SpeakerAudio.of, split_speakers(entries, ENROLMENT_SECONDS))
    return [
        own for speaker in speakers for own in ([speaker] if speaker.same or speaker.cross else _cut(speaker.enrolled))
    ]


def of_gallery(gallery: Gallery) -> list[SpeakerAudio]:
    return [own for speaker in gallery.speakers() for own in _cut(gallery.recordings(speaker.name))]


def of_visitors(recordings: Iterable[Recording], recogniser: Recogniser) -> tuple[list[SpeakerAudio], list[str]]:
    """Each voice in each recording. Those of enrolled people are left out, and the second list says so."""
    visitors, left_out = [], []
    for recording in recordings:
        for voice in diarise(recording, recogniser.engine).voices:
            if name := recogniser.identify(voice.utterance, false_accept=SURELY_ENROLLED).speaker:
                left_out.append(f"{recording.label}: a voice in it sounds like {name}, and was left out")
            elif sum(end - start for start, end in voice.alone) >= LEAST_SECONDS / 2:
                side = replace(recording, channel=voice.channel) if voice.channel else recording
                visitors.append(SpeakerAudio([Excerpts(side, tuple(voice.alone))]))
    return visitors, left_out


def _cut(recordings: Sequence[Audio]) -> Iterator[SpeakerAudio]:
    """The start of a speaker's audio enrols, and the rest probes. Too little audio gives nothing."""
    samples = first_seconds(recordings, MOST_SECONDS)
    if len(samples) >= LEAST_SECONDS * RATE:
        cut = round(min(ENROLLED_SHARE * len(samples), ENROLMENT_SECONDS * RATE))
        yield SpeakerAudio([Recording(samples[:cut], RATE)], [Recording(samples[cut:], RATE)])

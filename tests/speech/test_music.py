"""Instruments and signal tones are nobody, and speech over them is still speech."""

import numpy as np
import pytest
from scipy.signal import chirp

from helpers import RATE, SHARED, conversation, heard, needs_shared, tune, voice
from hubbub import AudioError, Gallery, Recording, mix
from hubbub.corpus import audio_files
from hubbub.features import kaldi
from hubbub.speech.mask import run_mask
from hubbub.speech.pieces import find_speech

TIME = np.arange(5 * RATE) / RATE
WAIL = 2 * np.pi * np.cumsum(900 + 400 * np.sin(2 * np.pi * 3 * TIME)) / RATE
SOUNDS = {
    "rising sweep": chirp(TIME, 100, 5, 2100),
    "falling sweep": chirp(TIME, 3000, 5, 80, "logarithmic"),
    "siren": np.sin(WAIL) + 0.4 * np.sin(2 * WAIL) + 0.3 * np.sin(3 * WAIL),
    "two-tone horn": np.sign(np.sin(2 * np.pi * np.where(TIME % 1 < 0.5, 440, 587) * TIME)),
    "beeps": np.sin(2 * np.pi * 1000 * TIME) * (TIME % 0.4 < 0.2),
    "busy signal": (np.sin(2 * np.pi * 480 * TIME) + np.sin(2 * np.pi * 620 * TIME)) * (TIME % 1 < 0.5),
    "tune": 3 * tune(5),
}


def test_the_mask_alone_takes_the_tune_for_speech():
    assert run_mask(kaldi.BANKS["povey"](tune(4)))[1].mean() > 0.3


@pytest.mark.parametrize("kind", SOUNDS)
def test_tones_and_instruments_are_no_speech(gallery, kind):
    sound = heard(0.3 * SOUNDS[kind])
    assert gallery.verify("john", sound).outcome == "no_speech"
    with pytest.raises(AudioError, match="no speech"):
        gallery.enroll("nobody", sound)


@needs_shared
def test_the_sweep_that_was_once_verified_is_no_speech(gallery):
    assert gallery.identify(SHARED / "faults/sweep.flac").outcome == "no_speech"


def test_speech_over_a_music_bed_stays_speech(gallery):
    over_music = mix(heard(voice("john")), heard(tune(8)), 10).samples
    assert find_speech([over_music]).quality.speech_seconds > 0.9 * find_speech([voice("john")]).quality.speech_seconds
    assert gallery.identify(heard(over_music)).candidates[0].speaker == "john"


def test_theme_music_is_no_third_speaker(gallery, segmenter):
    talk, _ = conversation("john", "cori", "john", "cori")
    turns = gallery.timeline(heard(np.concatenate([tune(15), talk, tune(10, seed=1)]))).turns
    assert {turn.speaker for turn in turns} == {"john", "cori"}
    assert turns[0].start == pytest.approx(15, abs=0.5)
    # The gate judges 4 s at a time, and lets a voice-like tune through for a moment where it follows straight on.
    assert turns[-1].end == pytest.approx(15 + len(talk) / RATE, abs=2 if segmenter == "mask" else 0.5)


def test_an_intro_is_not_enrolled(segmenter):
    with Gallery(None, engine="builtin") as gallery:
        enrolment = gallery.enroll("john", heard(np.concatenate([tune(30), voice("john", "enrol")])))
        assert enrolment.speech_seconds < len(voice("john", "enrol")) / RATE
        assert not gallery.verify("john", heard(tune(10)))
        assert gallery.verify("john", heard(voice("john")))


@needs_shared
def test_single_words_are_not_taken_for_tones():
    words = audio_files(SHARED / "speech/digits")[::10]
    assert np.mean([bool(find_speech(Recording(word).blocks()).pieces) for word in words]) > 0.99

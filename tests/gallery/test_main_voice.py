"""Only one voice goes into a gallery, and only one may stand behind a claim."""

from dataclasses import replace

import numpy as np
import pytest

from helpers import RATE, conversation, heard, voice
from hubbub import Gallery
from hubbub.gallery import SeveralVoicesError
from hubbub.recognition.analysis import Analysis
from hubbub.voices import Voice

LONG = np.concatenate([voice("norman", clip) for clip in ("enrol", "new1", "new2")])


def melody(seconds):
    """Plucked chords, about as loud as speech."""
    time = np.arange(RATE // 2) / RATE
    roots = 220 * 2 ** (np.random.default_rng(0).choice([0, 3, 5, 7, 10], 2 * seconds) / 12)
    partials = np.array([1, 1.5, 2, 3, 4])[:, None]
    notes = [(np.sin(2 * np.pi * root * partials * time) / partials).sum(0) * np.exp(-4 * time) for root in roots]
    return 0.1 * np.concatenate(notes)


def call():
    samples, turns = conversation("norman", "kristin", "norman", "kristin", "norman")
    sides = np.zeros((len(samples), 2), np.float32)
    for start, end, name in turns:
        turn = slice(round(start * RATE), round(end * RATE))
        sides[turn, int(name == "kristin")] = samples[turn]
    return heard(sides)


def stored_seconds(gallery):
    return gallery.recordings("norman")[0].seconds


def test_a_conversation_is_refused_and_the_error_shows_how_to_choose(gallery):
    talk = heard(conversation("norman", "kristin", "norman", "kristin", "norman")[0])
    with pytest.raises(SeveralVoicesError, match=r"another voice has \d+ %.*hubbub timeline.*--force"):
        gallery.enroll("norman", talk)
    assert len(gallery.speakers()) == 3
    gallery.enroll("norman", talk, force=True)
    assert gallery.verify("norman", heard(voice("norman", "enrol")))
    assert not gallery.verify("norman", heard(voice("kristin", "enrol")))
    assert not gallery.verify("norman", talk)


def test_one_person_who_was_split_into_two_voices_is_not_refused(gallery, monkeypatch):
    voices = [Voice([span], [span], [span], 0) for span in ((0, 12), (12, 20))]
    monkeypatch.setattr(Analysis, "of", lambda *arguments, of=Analysis.of: replace(of(*arguments), voices=voices))
    gallery.enroll("norman", heard(LONG))
    assert stored_seconds(gallery) == 12
    with pytest.raises(SeveralVoicesError):
        gallery.enroll("two", heard(np.concatenate([LONG[: 12 * RATE], voice("kristin", "enrol")])))


def test_a_call_is_enrolled_by_its_side(gallery):
    with pytest.raises(SeveralVoicesError, match="--channel N"):
        gallery.enroll("kristin", call())
    gallery.enroll("kristin", call(), channel=2)
    gallery.enroll("norman", call(), force=True)
    for name in ("kristin", "norman"):
        assert gallery.identify(heard(voice(name, "enrol"))).speaker == name


def test_a_short_remark_by_someone_else_is_left_out(gallery):
    enrolment = gallery.enroll("norman", heard(np.concatenate([LONG, voice("kristin")])))
    assert "another voice" in enrolment.warnings[0]
    assert stored_seconds(gallery) < len(LONG) / RATE + 0.2
    assert stored_seconds(gallery) > 0.7 * len(LONG) / RATE


def test_a_musical_opening_is_left_out(gallery):
    enrolment = gallery.enroll("norman", heard(np.concatenate([melody(20), LONG])))
    assert "music" in enrolment.warnings[0]
    assert stored_seconds(gallery) < len(LONG) / RATE + 1
    assert not gallery.verify("norman", heard(melody(10)))


def test_a_long_pause_is_kept(gallery):
    samples = np.concatenate([np.zeros(6 * RATE), LONG])
    assert gallery.enroll("norman", heard(samples)).warnings == ()
    np.testing.assert_array_equal(gallery.recordings("norman")[0].read(), samples)


def test_a_rebuild_from_the_stored_audio_gives_the_same_voiceprints(gallery, tmp_path):
    gallery.enroll("norman", heard(np.concatenate([melody(5), LONG, voice("kristin")])))
    gallery.export_speakers(tmp_path / "copy.db")
    with Gallery(tmp_path / "copy.db") as copy:
        np.testing.assert_array_equal(copy.recogniser().voiceprints, gallery.recogniser().voiceprints)
        np.testing.assert_array_equal(copy.recogniser().narrow.values, gallery.recogniser().narrow.values)

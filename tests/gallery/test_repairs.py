"""Listing, erasing and merging."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest

from helpers import RATE, heard, voice
from hubbub import InputError, NotEnrolledError
from hubbub.gallery import DifferentVoiceError

JOHN, CORI, NORMAN = (heard(voice(name)) for name in ("john", "cori", "norman"))


def scraps_of(gallery, recording, speaker):
    """Short runs of the bytes that the file holds for one recording, and for its speaker's voiceprints."""
    queries = (
        f"SELECT flac FROM audio WHERE clip = {recording}",
        f"SELECT description FROM clip_descriptions WHERE clip = {recording}",
        f"SELECT voiceprint FROM speaker_voiceprints WHERE speaker = {speaker}",
    )
    with closing(sqlite3.connect(gallery.path)) as db:
        blobs = [blob for query in queries for (blob,) in db.execute(query)]
    scraps = [blob[i : i + 24] for blob in blobs for i in range(200, len(blob) - 24, 1000)]
    assert len(found_of(gallery, scraps)) > 0.9 * len(scraps)
    return scraps


def found_of(gallery, scraps):
    files = b"".join(path.read_bytes() for path in gallery.path.parent.iterdir())
    return [scrap for scrap in scraps if scrap in files]


def test_removing_a_speaker_erases_their_audio_and_name(gallery):
    gallery.enroll("Zebedee", NORMAN)
    gallery.enroll("cori", CORI)
    scraps = [b"Zebedee", *scraps_of(gallery, recording=4, speaker=4)]
    gallery.remove("zebedee")
    assert found_of(gallery, scraps) == []
    assert gallery.identify(NORMAN).outcome == "unknown"


def test_removing_a_wrong_recording_erases_it_and_undoes_its_effect(gallery):
    before = gallery.identify(NORMAN)
    gallery.enroll("john", heard(voice("norman", "enrol")), force=True)
    assert gallery.identify(NORMAN).candidates[0].score > before.candidates[0].score
    scraps = scraps_of(gallery, recording=4, speaker=2)
    gallery.remove_recording("john", gallery.recordings("john")[-1].id)
    assert found_of(gallery, scraps) == []
    assert gallery.identify(NORMAN) == before


def test_recordings_keep_their_numbers_and_give_their_audio(gallery):
    gallery.enroll("john", JOHN, heard(voice("john", "new2")))
    gallery.remove_recording("john", 5)
    gallery.enroll("john", heard(voice("john", "new2")))
    assert [recording.id for recording in gallery.recordings("John")] == [2, 4, 6]
    assert gallery.recording("john", 4).seconds == pytest.approx(len(voice("john")) / RATE, abs=0.01)
    np.testing.assert_array_equal(gallery.recording("john", 4).read(), voice("john"))


@pytest.mark.parametrize("number", [1, 99, 10**30])
def test_only_a_speakers_own_recording_can_be_removed(gallery, number):
    before = gallery.path.read_bytes()
    with pytest.raises(NotEnrolledError, match=f"no recording {number}"):
        gallery.remove_recording("john", number)
    assert gallery.path.read_bytes() == before


def test_a_speaker_goes_with_their_last_recording(gallery):
    gallery.remove_recording("john", 2)
    assert gallery.recogniser().names == ["cori", "ljspeech"]
    gallery.rename("cori", "john")


def test_a_merge_gives_what_one_enrolment_would(gallery):
    gallery.enroll("john", JOHN)
    expected = gallery.identify(heard(voice("john", "new2")))
    gallery.remove_recording("john", 4)
    gallery.enroll("Jack", JOHN, heard(voice("john", "enrol")))
    gallery.merge("jack", "JOHN")
    assert [speaker.clips for speaker in gallery.speakers()] == [1, 2, 1]
    assert gallery.identify(heard(voice("john", "new2"))) == expected


def test_different_people_are_merged_only_by_force(gallery):
    with pytest.raises(DifferentVoiceError, match="cori and john sound like different people"):
        gallery.merge("cori", "john")
    assert len(gallery.speakers()) == 3
    gallery.merge("cori", "john", force=True)
    assert gallery.recogniser().names == ["john", "ljspeech"]


def test_merging_a_speaker_with_themselves_erases_nobody(gallery):
    with pytest.raises(InputError, match="themselves"):
        gallery.merge("john", "JOHN", force=True)
    assert len(gallery.speakers()) == 3

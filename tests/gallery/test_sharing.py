"""A gallery whose file changes under it, and one that two releases share."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from helpers import ROOT, heard, needs_posix, voice
from hubbub import Gallery, NotEnrolledError
from hubbub.gallery import deriving
from hubbub.recognition import voiceprints

JOHN, CORI, NORMAN = (heard(voice(name)) for name in ("john", "cori", "norman"))


def query(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA foreign_keys = ON")
        return db.execute(statement).fetchall()


@pytest.fixture
def described(monkeypatch):
    """The labels of the stored recordings that get analysed again."""
    labels, original = [], deriving.utterance_of_stored

    def describe(recording, engine):
        labels.append(recording.label)
        return original(recording, engine)

    monkeypatch.setattr(deriving, "utterance_of_stored", describe)
    return labels


@needs_posix
@pytest.mark.parametrize("restore", [os.replace, shutil.copyfile, shutil.copy2])
def test_a_restored_backup_is_noticed_at_the_next_question(gallery, tmp_path, restore):
    backup = shutil.copy(gallery.path, tmp_path / "backup.db")
    with Gallery(backup) as other:
        other.remove("john")
    gallery.remove("cori")  # so that SQLite's change counter is the same in both files
    assert gallery.identify(JOHN).speaker == "john"
    restore(backup, gallery.path)
    assert gallery.identify(JOHN).speaker is None
    assert gallery.identify(CORI).speaker == "cori"


@needs_posix
@pytest.mark.parametrize("delete", [os.unlink, lambda path: os.truncate(path, 0)])
def test_a_deleted_gallery_names_nobody_and_can_begin_again(gallery, delete):
    assert gallery.identify(JOHN).speaker == "john"
    recording = gallery.recordings("cori")[0]
    delete(gallery.path)
    assert gallery.identify(JOHN).candidates == ()
    assert gallery.speakers() == []
    gallery.enroll("norman", heard(voice("norman", "enrol")))
    with Gallery(gallery.path) as other:
        assert other.identify(NORMAN).speaker == "norman"
    with pytest.raises(NotEnrolledError, match="erased"):
        recording.read()  # its id is now that of norman's recording


@needs_posix
def test_questions_and_failed_changes_do_not_bring_a_deleted_file_back(gallery):
    gallery.path.unlink()
    gallery.identify(JOHN)
    with pytest.raises(NotEnrolledError):
        gallery.remove("john")
    assert not gallery.path.exists()


@needs_posix
def test_a_replacement_brings_its_own_engine_and_rate(gallery, tmp_path):
    gallery.identify(JOHN)
    with Gallery(tmp_path / "other.db", engine="vq") as other:
        other.enroll("norman", NORMAN)
        other.set_false_accept(0.05)
    other.path.replace(gallery.path)
    assert gallery.recogniser().engine.spec == "vq"
    assert gallery.false_accept == 0.05


def test_two_releases_each_describe_a_recording_once(family, described, monkeypatch):
    version = voiceprints.VERSION
    for release in (version + 1, version, version + 1, version):
        monkeypatch.setattr(voiceprints, "VERSION", release)
        with Gallery(family) as gallery:
            assert gallery.identify(JOHN).speaker == "john"
    assert len(described) == 3
    with Gallery(family) as gallery:
        gallery.enroll("john", JOHN)
    monkeypatch.setattr(voiceprints, "VERSION", version + 1)
    with Gallery(family) as gallery:
        gallery.identify(JOHN)
    assert described[3:] == ["recording 4 of john"]


def test_the_rows_of_old_releases_do_not_pile_up_and_are_erased_with_their_speaker(family, monkeypatch):
    for release in range(100, 104):
        monkeypatch.setattr(voiceprints, "VERSION", release)
        with Gallery(family) as gallery:
            gallery.recogniser()
    for table in ("clip_descriptions", "speaker_voiceprints"):
        assert query(family, f"SELECT count(DISTINCT fingerprint) FROM {table}") == [(2,)]
    with Gallery(family) as gallery:
        gallery.remove("cori")
    assert query(family, "SELECT DISTINCT clip FROM clip_descriptions ORDER BY clip") == [(2,), (3,)]
    assert query(family, "SELECT DISTINCT speaker FROM speaker_voiceprints ORDER BY speaker") == [(2,), (3,)]


@pytest.fixture
def first_release(tmp_path):
    """A gallery with voiceprints in the tables that release 0.2.0 reads."""
    with Gallery(shutil.copy(ROOT / "tests/data/format1.db", tmp_path)) as gallery:
        yield gallery


def test_questions_leave_the_voiceprints_of_the_first_release_alone(first_release):
    statements = [f"SELECT * FROM {table}" for table in ("settings", "descriptions", "voiceprints")]
    before = [query(first_release.path, statement) for statement in statements]
    assert first_release.identify(CORI).speaker == "Cori"
    assert [query(first_release.path, statement) for statement in statements] == before


@pytest.mark.parametrize(
    "change",
    [
        lambda gallery: gallery.enroll("norman", NORMAN),
        lambda gallery: gallery.remove_recording("Jöhn 约翰", gallery.recordings("Jöhn 约翰")[0].id),
        lambda gallery: gallery.merge("Cori", "Jöhn 约翰", force=True),
    ],
)
def test_a_change_of_recordings_makes_the_first_release_rebuild(first_release, change):
    change(first_release)
    assert query(first_release.path, "SELECT value FROM settings WHERE key = 'fingerprint'") == [("",)]
    assert query(first_release.path, "SELECT * FROM voiceprints") == []


def test_a_recording_added_by_a_release_that_knows_only_the_first_tables_is_noticed(gallery, described):
    before = gallery.recogniser().profiles.seconds[1]
    gallery.enroll("twin", JOHN)
    query(gallery.path, "INSERT INTO clips SELECT 5, 2, word, digest, seconds, speech_seconds FROM clips WHERE id = 4")
    query(gallery.path, "INSERT INTO audio SELECT 5, position, exponent, flac FROM audio WHERE clip = 4")
    query(gallery.path, "DELETE FROM speakers WHERE name = 'twin'")
    assert gallery.recogniser().names == ["cori", "john", "ljspeech"]
    assert gallery.recogniser().profiles.seconds[1] > before + 3
    assert described == ["recording 5 of john"]


@needs_posix
def test_a_path_that_begins_with_two_slashes_is_not_taken_for_a_host(family):
    with Gallery(f"/{family}") as gallery:
        assert len(gallery.speakers()) == 3

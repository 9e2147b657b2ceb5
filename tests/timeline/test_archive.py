import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from helpers import conversation, heard, json_lines, needs_posix, run, voice, write
from hubbub import Gallery, InputError
from hubbub.engines import open_engine
from hubbub.engines.neural.backend import unit
from hubbub.engines.utterance import Utterance
from hubbub.speech.pieces import find_speech
from hubbub.timeline import archive as archives
from hubbub.timeline.linking import link
from hubbub.voices import Voice

NO_ANALYSIS = "import hubbub.timeline.archive as archive; archive.diarise = archive.separate = None"


@pytest.fixture(scope="module")
def show(tmp_path_factory):
    """John is the host. Norman comes twice, Kristin once, and one file is no audio."""
    folder = tmp_path_factory.mktemp("archive") / "show"
    write(folder / "1.wav", conversation("john", "norman", "john", "norman")[0])
    write(folder / "2.flac", conversation("kristin", "john", "kristin")[0])
    write(folder / "extra/1.wav", np.concatenate([voice("norman", "enrol"), voice("john")]))
    (folder / "3.mp3").write_bytes(b"not audio")
    return folder


@pytest.fixture(scope="module")
def kept(show, _family):
    folder = show.parent / "kept"
    with Gallery(_family) as gallery:
        gallery.archive(show, keep=folder)
    return folder


def heard_in(archive, show):
    return sorted((each.speaker, Path(each.file).relative_to(show).as_posix()) for each in archive.appearances())


def test_a_stranger_who_returns_has_one_label(gallery, show):
    steps = []
    archive = gallery.archive(show, on_progress=lambda *step: steps.append(step))
    assert heard_in(archive, show) == [
        *[("john", "1.wav"), ("john", "2.flac"), ("john", "extra/1.wav")],
        *[("unknown 1", "1.wav"), ("unknown 1", "extra/1.wav"), ("unknown 2", "2.flac")],
    ]
    assert ["3.mp3" in str(error) for error in archive.errors] == [True]
    assert steps[-1] == (4, 4)
    assert heard_in(archive.only("Unknown 2"), show) == [("unknown 2", "2.flac")]
    gallery.enroll("Norman", *archive.excerpts("unknown 1"))
    assert set(gallery.relabel(archive).talk_time()) == {"john", "Norman", "unknown 2"}


def test_a_label_is_enrolled_from_all_its_files_without_analysing_again(gallery, show):
    done = run("timeline", show, "--gallery", gallery.path, status=2)
    assert "3.mp3" in done.stderr
    assert done.stdout.count("2 recordings") == 1
    options = ("--enroll", "unknown 1=Norman", "--json", "--gallery", gallery.path)
    (enrolment,) = json_lines(run("timeline", show, *options, first=NO_ANALYSIS))
    assert len(enrolment["clips"]) == 2
    assert gallery.identify(heard(voice("norman", "new2"))).speaker == "Norman"


@needs_posix
def test_kept_analyses_are_private_and_spare_the_work(gallery, show, kept, monkeypatch):
    assert [file.stat().st_mode & 0o777 for file in kept.iterdir()] == [0o600] * 3
    files = [show / "1.wav", show / "2.flac"]
    fresh = gallery.archive(files).export("json")
    monkeypatch.setattr(archives, "diarise", None)
    assert gallery.archive(files, keep=kept).export("json") == fresh


def test_a_damaged_analysis_is_made_again(gallery, tmp_path):
    first = gallery.archive(heard(voice("john")), keep=tmp_path / "kept")
    (file,) = (tmp_path / "kept").iterdir()
    file.write_bytes(file.read_bytes()[:500])
    assert gallery.archive(heard(voice("john")), keep=tmp_path / "kept").talk_time() == first.talk_time()


def test_each_recording_gets_a_file_that_replaces_no_transcript(family, show, kept, tmp_path):
    run("timeline", show, "--format", "vtt", "-o", tmp_path / "out", "--keep", kept, "--gallery", family, status=2)
    written = sorted(path.relative_to(tmp_path / "out").as_posix() for path in (tmp_path / "out").rglob("*.vtt"))
    assert written == ["1.speakers.vtt", "2.speakers.vtt", "extra/1.speakers.vtt"]
    assert "holds one recording" in run("timeline", show, "--srt", "--gallery", family, status=2).stderr


def test_rttm_tells_recordings_of_one_name_apart(gallery, show, kept):
    assert len({line.split()[1] for line in gallery.archive(show, keep=kept).export("rttm").splitlines()}) == 3


def test_one_persons_speech_is_cut_out_of_all_files(gallery, show, kept, tmp_path):
    archive = gallery.archive(show, keep=kept)
    archive.extract("unknown 1", tmp_path / "norman.flac")
    assert soundfile.info(tmp_path / "norman.flac").duration == pytest.approx(
        archive.talk_time()["unknown 1"], abs=0.05
    )
    with pytest.raises(InputError, match="one of the inputs"):
        archive.extract("john", show / "1.wav")


def test_copies_of_a_file_share_their_labels(gallery, show, tmp_path):
    archive = gallery.archive([show / "2.flac", shutil.copy(show / "2.flac", tmp_path), tmp_path / "absent.wav"])
    assert set(archive.talk_time()) == {"john", "unknown 1"}
    assert len(archive.errors) == 1


def test_a_cluster_gives_the_same_timelines(gallery, show, kept):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(n_workers=1, processes=False, dashboard_address=None, protocol="tcp") as cluster:
        archive = gallery.archive(show, scheduler=cluster.scheduler_address)
    assert archive.export("json") == gallery.archive(show, keep=kept).export("json")


@pytest.fixture(scope="module")
def voice_like():
    """Makes a voice of a sentence's length from an embedding."""
    utterance = Utterance(None, find_speech([voice("john")]).quality)
    return lambda embedding: Voice([(0, 4)], [], [], utterance=utterance, embedding=unit(embedding))


def test_a_thousand_notes_by_twenty_people_get_twenty_labels(voice_like):
    random = np.random.default_rng(0)
    centres, authors = random.normal(size=(20, 192)), random.integers(20, size=1000)
    notes = [[voice_like(centres[author] + random.normal(0, 0.3, 192))] for author in authors]
    people = link(notes, open_engine("builtin"))
    assert [len(set(authors[list(person)])) for person in people] == [1] * 20


def test_two_voices_of_one_recording_are_never_joined(voice_like):
    twin = voice_like(np.ones(192))
    people = link([[twin, twin], [twin], [twin, twin, Voice([(0, 0.2)], [], [])]], open_engine("builtin"))
    assert sorted(map(len, people)) == [1, 2, 3]

"""What a gallery takes, what it refuses, and what it says."""

import tracemalloc

import numpy as np
import pytest

from helpers import RATE, heard, voice, wav_bytes, write
from hubbub import AudioError, Gallery, Recording, mix
from hubbub.audio.channel import TELEPHONE_RATE, reverberate, telephone
from hubbub.engines import open_engine
from hubbub.gallery import DifferentVoiceError, enroller, flac
from hubbub.gallery.enrolment import voiceprints_for_each

JOHN, CORI, NORMAN = (heard(voice(name)) for name in ("john", "cori", "norman"))
ROOM = np.exp(-np.arange(RATE // 3) / 900) * np.random.default_rng(0).normal(0, 0.06, RATE // 3)
ROOM[0] = 1


def test_enrolment_adds_and_counts_a_recording_once(gallery):
    first = gallery.enroll("John", wav_bytes(voice("john")), wav_bytes(voice("john"), format="FLAC"))
    second = gallery.enroll("john", JOHN)
    assert [clip.added for clip in first.clips + second.clips] == [True, False, False]
    assert first.speaker == "john"
    assert first.speech_seconds == second.speech_seconds
    assert first.warnings == ()
    np.testing.assert_array_equal(gallery.recordings("john")[1].read(), voice("john"))


def test_enrolment_is_all_or_nothing(gallery, tmp_path):
    before = gallery.path.read_bytes()
    with pytest.raises(AudioError, match=r"missing\.wav"):
        gallery.enroll("norman", NORMAN, tmp_path / "missing.wav")
    assert gallery.path.read_bytes() == before


@pytest.mark.parametrize(
    ("clip", "warning"),
    [(mix(heard(voice("norman", "enrol")), "white", 3).recording, "only very noisy"), (NORMAN, "10 s or more")],
)
def test_enrolment_warns(gallery, clip, warning):
    assert warning in " ".join(gallery.enroll("norman", clip).warnings)


@pytest.mark.parametrize("engine", ["builtin", "gmm"])
@pytest.mark.parametrize("other", ["cori", "kristin", "norman"])
def test_another_voice_is_refused_before_anything_is_saved(gallery, engine, other):
    gallery.switch_engine(engine)
    before = gallery.path.read_bytes()
    with pytest.raises(DifferentVoiceError, match=r"wrong\.wav sounds like a different person.*--force"):
        gallery.enroll("john", JOHN, Recording(voice(other), RATE, name="wrong.wav"))
    assert gallery.path.read_bytes() == before
    assert gallery.enroll("john", heard(voice(other)), force=True).clips[0].added


def test_the_clips_of_a_new_speaker_must_agree(gallery):
    kristin = [Recording(voice("kristin", clip), RATE, name=f"kristin {clip}") for clip in ("new1", "new2")]
    with pytest.raises(DifferentVoiceError, match="kristin new1"):
        gallery.enroll("norman", *kristin, heard(voice("norman", "enrol")), NORMAN)
    assert len(gallery.speakers()) == 3


@pytest.mark.parametrize(
    "clip",
    [
        mix(JOHN, "white", 0).recording,
        mix(heard(reverberate(voice("john"), ROOM)), "pink", 5).recording,
        Recording(telephone(voice("john")), TELEPHONE_RATE),
    ],
    ids=["noise", "room", "telephone"],
)
def test_the_same_person_in_a_bad_place_is_enrolled_without_reproach(gallery, clip):
    enrolment = gallery.enroll("john", clip)
    assert enrolment.clips[0].added
    assert enrolment.warnings == ()


def test_a_corpus_goes_on_past_a_bad_file_and_another_voice(tmp_path):
    write(tmp_path / "in/john/a.wav", voice("john", "enrol"))
    (tmp_path / "in/john/b.wav").write_text("not audio")
    write(tmp_path / "in/john/c.wav", voice("cori"))
    write(tmp_path / "in/mute/a.wav", np.zeros(RATE))
    with Gallery(None, engine="builtin") as gallery:
        john, mute = gallery.enroll_from(tmp_path / "in")
        assert [clip.file[-5:] for clip in john.clips] == ["a.wav"]
        assert "b.wav" in john.errors[0]
        assert "c.wav sounds like a different person" in john.errors[1]
        assert "no speech" in mute.errors[0]
        assert [speaker.name for speaker in gallery.speakers()] == ["john"]
        assert len(gallery.enroll_from(tmp_path / "in", force=True)[0].clips) == 2


def test_an_import_keeps_speakers_whole_but_does_not_join_two_people_of_one_name(gallery, tmp_path):
    with Gallery(tmp_path / "other.db", engine="vq") as other:
        other.enroll("cori", CORI)
        other.enroll("John", NORMAN)
        other.enroll("pair", heard(voice("kristin")), heard(voice("norman", "new2")), force=True)
    cori, john, pair = gallery.import_speakers(other.path)
    assert len(cori.clips) == 1
    assert john.clips == ()
    assert "someone other than the John who is enrolled" in john.errors[0]
    assert len(pair.clips) == 2
    assert gallery.import_speakers(other.path, force=True)[1].clips[0].added


def test_the_lab_gets_the_voiceprints_of_a_gallery(tmp_path):
    clips = [voice("john", "enrol"), np.zeros(RATE), voice("cori"), voice("john"), voice("john")]
    files = [write(tmp_path / f"in/john/{number}.wav", samples) for number, samples in enumerate(clips)]
    specs = ["builtin", "vq", "gmm"]
    enrolled = voiceprints_for_each(list(map(open_engine, specs)), [(Recording(file), "") for file in files])
    for spec, (voiceprints, kept) in zip(specs, enrolled, strict=True):
        with Gallery(None, engine=spec) as gallery:
            gallery.enroll_from(tmp_path / "in")
            np.testing.assert_array_equal(gallery.recogniser().voiceprints[0], voiceprints[0].values)
        assert kept == [0, 3, 4]


def test_a_corpus_is_enrolled_in_flat_memory(tmp_path, monkeypatch):
    """One speaker has all the clips, so that they must all wait for one commit."""
    monkeypatch.setattr(flac, "SPOOL_BYTES", 1)
    monkeypatch.setattr("hubbub.base.parallel.WORKERS", 1)
    peaks = []
    for count in (4, 4, 44):
        for number in range(count):
            write(tmp_path / f"{count}/john/{number}.wav", voice("john", "enrol")[1000 * number :][: 2 * RATE])
        with Gallery(tmp_path / f"{len(peaks)}.db", engine="builtin") as gallery:
            tracemalloc.start()
            gallery.enroll_from(tmp_path / str(count))
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
    assert (peaks[2] - peaks[1]) / 40 < 20_000  # a clip's audio takes about 60,000 bytes


def test_a_corpus_is_saved_a_few_speakers_at_a_time(corpus, monkeypatch):
    monkeypatch.setattr(enroller, "CLIPS_PER_COMMIT", 5)
    saved = []
    with Gallery(None, engine="builtin") as gallery:
        gallery.enroll_from(corpus, on_progress=lambda done, total: saved.append(len(gallery.speakers())))
    assert saved == [2, 4, 5]

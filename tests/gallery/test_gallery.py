import shutil
import sqlite3
import unicodedata
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import RATE, ROOT, VOICES, heard, needs_posix, voice, wav_bytes, write
from hubbub import AudioError, EngineError, Gallery, InputError, NotEnrolledError, compare, mix
from hubbub.base import names
from hubbub.engines.neural.engine import NeuralEngine

JOHN, CORI, STRANGER = (heard(voice(name)) for name in ("john", "cori", "norman"))


def audio_of(gallery, name):
    return np.concatenate([block for audio in gallery.recordings(name) for block in audio.blocks()])


def test_enrolled_voices_are_named_and_a_stranger_is_not(gallery):
    for name in VOICES[:3]:
        result = gallery.identify(heard(voice(name, "new2")))
        assert (result.speaker, result.confidence > 0.9, result.several_voices) == (name, True, False)
    result = gallery.identify(STRANGER)
    assert (result.outcome, result.speaker, result.confidence < 0.5) == ("unknown", None, True)
    assert result.threshold > result.candidates[0].score > result.candidates[1].score
    assert "dB SNR" in result.reason


def test_an_empty_gallery_names_nobody_and_makes_no_file(tmp_path):
    with Gallery(tmp_path / "new.db", engine="builtin") as gallery:
        result = gallery.identify(JOHN, closed_set=True)
    assert (result.outcome, result.candidates, list(tmp_path.iterdir())) == ("unknown", (), [])


def test_verify_and_compare(gallery):
    assert gallery.verify("JOHN", JOHN).speaker == "john"
    assert not any([gallery.verify("john", CORI), gallery.verify("john", STRANGER)])
    long = heard(voice("john", "enrol"))
    assert compare(long, JOHN, engine="builtin") == compare(JOHN, long, engine="builtin")
    assert (bool(compare(long, JOHN, engine="builtin")), bool(compare(long, CORI, engine="builtin"))) == (True, False)
    assert compare(long, heard(np.zeros(RATE)), engine="builtin").outcome == "no_speech"
    with pytest.raises(NotEnrolledError):
        gallery.verify("norman", STRANGER)


def test_the_false_accept_rate_moves_the_threshold_but_not_the_score(gallery):
    noisy = mix(JOHN, "white", 3).recording
    results = [gallery.identify(noisy, false_accept=rate) for rate in (0.5, 0.01, 1e-4, 1e-9)]
    assert [result.threshold for result in results] == sorted({result.threshold for result in results})
    assert (results[0].outcome, results[1].threshold, results[-1].outcome) == ("match", 0, "unknown")
    assert len({result.candidates for result in results}) == 1


def test_a_large_gallery_raises_the_threshold(gallery):
    recogniser = gallery.recogniser()
    crowd, probe = recogniser.only(np.arange(5000) % 2), recogniser.profiles[:1]
    assert crowd.decide(np.random.default_rng(0).normal(0, 0.1, (1, 5000)), probe)[0].threshold > 2


def test_one_voice_under_two_names_is_flagged_and_halves_the_confidence(gallery):
    assert "sounds like john" in gallery.enroll("twin", heard(voice("john", "enrol"))).warnings[0]
    assert gallery.identify(JOHN).confidence <= 0.5


def test_a_batch_gives_the_answers_of_single_calls(gallery):
    clips = [heard(voice(name, clip)) for name in VOICES for clip in ("new1", "enrol")]
    *results, bad = gallery.identify_many([*clips, b"no audio"])
    assert results == [gallery.identify(clip) for clip in clips]
    assert (bad.outcome, "not audio" in bad.reason) == ("error", True)


def test_a_long_batch_keeps_each_answer_with_its_clip(gallery, monkeypatch):
    monkeypatch.setattr("hubbub.recognition.batch.WORKERS", 1)  # so that its groups grow as fast on any machine
    clips = [heard(voice("john")[:RATE]), b"no audio", heard(voice("cori", "enrol")), heard(np.zeros(RATE)), STRANGER]
    assert list(gallery.identify_many(clips * 16)) == list(gallery.identify_many(clips)) * 16


def test_identifying_embeds_each_clip_once_and_changes_nothing(gallery, monkeypatch):
    before, calls, embed = gallery.path.read_bytes(), [], NeuralEngine.embed
    monkeypatch.setattr(NeuralEngine, "embed", lambda *arguments: calls.append(1) or embed(*arguments))
    assert all(gallery.verify("john", heard(voice("john")[: 3 * RATE])) for _ in range(5))
    assert (len(calls), gallery.path.read_bytes()) == (5, before)


def test_a_copy_elsewhere_gives_the_same_scores(gallery, tmp_path):
    with Gallery(shutil.copy(gallery.path, tmp_path / "a#b %20é.db")) as copy:
        assert copy.identify(JOHN) == gallery.identify(JOHN)


def test_enrolment_adds_and_counts_a_recording_once(gallery):
    first = gallery.enroll("John", wav_bytes(voice("john")), wav_bytes(voice("john"), format="FLAC"))
    second = gallery.enroll("john", JOHN)
    assert [clip.added for clip in first.clips + second.clips] == [True, False, False]
    assert (first.speaker, first.speech_seconds, first.warnings) == ("john", second.speech_seconds, ())
    np.testing.assert_array_equal(audio_of(gallery, "john"), np.concatenate([voice("john", "enrol"), voice("john")]))


def test_enrolment_is_all_or_nothing(gallery, tmp_path):
    before = gallery.path.read_bytes()
    with pytest.raises(AudioError, match=r"missing\.wav"):
        gallery.enroll("norman", STRANGER, tmp_path / "missing.wav")
    assert gallery.path.read_bytes() == before


@pytest.mark.parametrize(
    ("name", "clips", "warning"),
    [
        ("norman", [mix(heard(voice("norman", "enrol")), "white", 3).recording], "very noisy"),
        ("norman", [STRANGER], "10 s or more"),
    ],
)
def test_enrolment_warns(gallery, name, clips, warning):
    assert warning in " ".join(gallery.enroll(name, *clips).warnings)


def test_removing_a_speaker_erases_their_audio_and_name(gallery):
    gallery.enroll("Zebedee", STRANGER)
    gallery.enroll("cori", CORI)
    with closing(sqlite3.connect(gallery.path)) as db:
        blobs = [
            blob
            for table in ("flac FROM audio WHERE clip", "voiceprint FROM speaker_voiceprints WHERE speaker")
            for (blob,) in db.execute(f"SELECT {table} = 4")
        ]
    scraps = [b"Zebedee", *(blob[i : i + 24] for blob in blobs for i in range(200, len(blob) - 24, 1000))]
    assert sum(scrap in gallery.path.read_bytes() for scrap in scraps) > 0.9 * len(scraps)
    gallery.remove("zebedee")
    left = b"".join(path.read_bytes() for path in gallery.path.parent.iterdir())
    assert not any(scrap in left for scrap in scraps)
    assert gallery.identify(STRANGER).outcome == "unknown"


@needs_posix
def test_only_the_owner_can_read_it(tmp_path):
    (tmp_path / "touched.db").touch(0o644)
    for name in ("new.db", "touched.db"):
        with Gallery(tmp_path / name, engine="vq") as gallery:
            gallery.enroll("john", JOHN)
            gallery.export_speakers(tmp_path / f"copy of {name}")
    assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [0o600] * 4


def test_switching_engine_there_and_back_gives_the_same_scores(gallery):
    before = gallery.identify(JOHN)
    gallery.switch_engine("gmm")
    assert (gallery.engine, gallery.identify(JOHN, closed_set=True).speaker) == ("gmm", "john")
    with pytest.raises(EngineError, match="hubbub engine builtin"), Gallery(gallery.path, engine="builtin") as other:
        other.enroll("norman", STRANGER)
    gallery.switch_engine("builtin")
    assert gallery.identify(JOHN) == before


def test_an_enrolment_during_a_switch_is_rebuilt_too(gallery):
    with Gallery(gallery.path) as other:
        gallery.switch_engine(
            "gmm", on_progress=lambda done, total: (done, total) == (1, 3) and other.enroll("norman", STRANGER)
        )
        assert other.identify(STRANGER, closed_set=True).speaker == "norman"


def test_export_and_import_move_voices_between_engines(gallery, tmp_path):
    assert gallery.export_speakers(tmp_path / "two.db", ["JOHN", "cori"]) == ["john", "cori"]
    with pytest.raises(InputError, match="exists already"):
        gallery.export_speakers(gallery.path)
    with Gallery(None, engine="gmm") as other, Gallery(tmp_path / "two.db") as export:
        assert [enrolment.speaker for enrolment in other.import_speakers(export.path)] == ["cori", "john"]
        assert not any(clip.added for enrolment in other.import_speakers(export.path) for clip in enrolment.clips)
        np.testing.assert_array_equal(audio_of(other, "john"), voice("john", "enrol"))
        assert export.identify(JOHN).speaker == "john"


def test_a_gallery_of_format_1_opens_whole(tmp_path):
    """Never make this file again: it stands for what users have stored."""
    with Gallery(shutil.copy(ROOT / "tests/data/format1.db", tmp_path)) as gallery:
        assert [(s.name, s.clips, s.words) for s in gallery.speakers()] == [
            ("Cori", 1, ()),
            ("Jöhn 约翰", 2, ("ferry",)),
        ]
        assert [len(audio_of(gallery, speaker.name)) for speaker in gallery.speakers()] == [7 * RATE] * 2
        assert [gallery.identify(clip).speaker for clip in (CORI, JOHN, STRANGER)] == ["Cori", "Jöhn 约翰", None]


def test_a_corpus_goes_on_past_a_bad_file(tmp_path):
    write(tmp_path / "in/john/a.wav", voice("john"))
    write(tmp_path / "in/mute/a.wav", np.zeros(RATE))
    (tmp_path / "in/john/b.wav").write_text("not audio")
    with Gallery(None, engine="builtin") as gallery:
        assert [(e.speaker, len(e.clips), len(e.errors)) for e in gallery.enroll_from(tmp_path / "in")] == [
            ("john", 1, 1),
            ("mute", 0, 1),
        ]
        assert [speaker.name for speaker in gallery.speakers()] == ["john"]


@given(st.text(st.characters(exclude_categories=["Cc", "Cs"]), min_size=1, max_size=40).filter(str.strip))
def test_any_name_works_however_it_is_composed(name):
    with Gallery(None, engine="vq") as gallery:
        gallery.enroll(name, heard(voice("john")[:RATE]))
        assert gallery.spelling(unicodedata.normalize("NFD", name)) == names.tidy(name)
        assert gallery.identify(JOHN, closed_set=True).speaker == names.tidy(name)


@pytest.mark.parametrize("name", ["", " \t", "a\x1b[2J", "a\0", "\udcff", "x" * 201])
def test_what_is_no_name_is_refused(gallery, name):
    with pytest.raises(InputError, match="name"):
        gallery.enroll(name, JOHN)


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(st.sampled_from(["enroll", "rename", "remove"]), st.sampled_from("abA"), st.sampled_from("abc")),
        max_size=12,
    )
)
def test_the_gallery_behaves_like_a_dictionary_of_sets(steps):
    expected = {}
    with Gallery(None, engine="vq") as gallery:
        for action, name, other in steps:
            key = name.lower()
            if action == "enroll":
                gallery.enroll(name, heard(voice(VOICES["abc".index(other)])[:RATE]))
                expected.setdefault(key, set()).add(other)
            elif key not in expected or (action == "rename" and other != key and other in expected):
                with pytest.raises(InputError):
                    gallery.rename(name, other)
            elif action == "rename":
                gallery.rename(name, other)
                expected[other] = expected.pop(key)
            else:
                gallery.remove(name)
                del expected[key]
            assert {s.name.lower(): s.clips for s in gallery.speakers()} == {k: len(v) for k, v in expected.items()}
            assert sorted(name.lower() for name in gallery.recogniser().names) == sorted(expected)


def test_one_call_ranks_a_hundred_speakers():
    clips = [heard(voice(name, "enrol")[start:][:RATE]) for name in VOICES for start in range(0, 10 * RATE, RATE // 2)]
    with Gallery(None, engine="vq") as gallery:
        for number, clip in enumerate(clips):
            gallery.enroll(str(number), clip)
        candidates = gallery.identify(clips[77], top=90).candidates
    assert (len(candidates), candidates[0].speaker) == (90, "77")
    assert np.diff([candidate.score for candidate in candidates]).max() <= 0

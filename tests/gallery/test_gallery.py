import io
import shutil
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import RATE, ROOT, VOICES, heard, needs_posix, voice
from hubbub import EngineError, Gallery, InputError, NotEnrolledError, Recording, compare, demo, mix
from hubbub.base import names
from hubbub.engines.neural.engine import NeuralEngine

JOHN, CORI, STRANGER = (heard(voice(name)) for name in ("john", "cori", "norman"))


def audio_of(gallery, name):
    return np.concatenate([recording.read() for recording in gallery.recordings(name)])


def test_enrolled_voices_are_named_and_a_stranger_is_not(gallery):
    for name in VOICES[:3]:
        result = gallery.identify(heard(voice(name, "new2")))
        assert result.speaker == name
        assert result.confidence > 0.9
        assert not result.several_voices
    result = gallery.identify(STRANGER)
    assert result.outcome == "unknown"
    assert result.speaker is None
    assert result.confidence < 0.5
    assert result.threshold > result.candidates[0].score
    assert result.candidates[0].score > result.candidates[1].score
    assert result.reason


def test_an_empty_gallery_names_nobody_and_makes_no_file(tmp_path):
    with Gallery(tmp_path / "new.db", engine="builtin") as gallery:
        result = gallery.identify(JOHN, closed_set=True)
    assert result.outcome == "unknown"
    assert result.candidates == ()
    assert list(tmp_path.iterdir()) == []


def test_verify_and_compare(gallery):
    assert gallery.verify("JOHN", JOHN).speaker == "john"
    assert not gallery.verify("john", CORI)
    assert not gallery.verify("john", STRANGER)
    long = heard(voice("john", "enrol"))
    assert compare(long, JOHN, engine="builtin") == compare(JOHN, long, engine="builtin")
    assert compare(long, JOHN, engine="builtin")
    assert not compare(long, CORI, engine="builtin")
    assert compare(long, heard(np.zeros(RATE)), engine="builtin").outcome == "no_speech"
    with pytest.raises(NotEnrolledError):
        gallery.verify("norman", STRANGER)


def test_the_false_accept_rate_moves_the_threshold_but_not_the_score(gallery):
    noisy = mix(JOHN, "white", 3).recording
    results = [gallery.identify(noisy, false_accept=rate) for rate in (0.5, 0.01, 1e-4, 1e-9)]
    assert [result.threshold for result in results] == sorted({result.threshold for result in results})
    assert results[0].outcome == "match"
    assert results[1].threshold == 0
    assert results[-1].outcome == "unknown"
    assert len({result.candidates for result in results}) == 1


def test_a_stored_rate_applies_wherever_a_question_gives_none(gallery):
    default, lenient = gallery.identify(JOHN), gallery.identify(JOHN, false_accept=0.2)
    with Gallery(gallery.path) as other:
        other.set_false_accept(0.2)
    assert gallery.identify(JOHN) == lenient
    assert list(gallery.identify_many([JOHN])) == [lenient]
    assert gallery.verify("john", JOHN) == gallery.verify("john", JOHN, false_accept=0.2)
    assert gallery.identify(JOHN, false_accept=0.01) == default
    gallery.set_false_accept(None)
    assert gallery.identify(JOHN) == default


@pytest.mark.parametrize("rate", [0, -0.1, 1, float("nan")])
def test_an_impossible_rate_is_neither_stored_nor_taken_for_the_default(gallery, rate):
    with pytest.raises(InputError, match="false-accept rate"):
        gallery.set_false_accept(rate)
    with pytest.raises(InputError, match="false-accept rate"):
        gallery.verify("john", JOHN, false_accept=rate)


def test_a_claim_fails_if_another_speaker_fits_better(gallery):
    """The claimed speaker's voiceprint is mostly john's, so that john passes for them until he is enrolled himself."""
    gallery.remove("john")
    gallery.enroll("near john", heard(voice("john", "new2")), heard(voice("norman")[: 2 * RATE]), force=True)
    assert gallery.verify("near john", JOHN, false_accept=0.2)
    gallery.enroll("john", heard(voice("john", "enrol")))
    result = gallery.verify("near john", JOHN, false_accept=0.2)
    assert not result
    assert "another enrolled speaker" in result.reason
    assert gallery.verify("john", JOHN)


def test_a_channel_can_be_chosen(gallery):
    call = heard(np.stack([voice("john")[: 3 * RATE], voice("cori")[: 3 * RATE]], 1))
    assert gallery.identify(call, channel=1).speaker == "john"
    assert next(gallery.identify_many([call], channel=2)).speaker == "cori"
    assert gallery.verify("cori", call, channel=2)
    assert not gallery.verify("cori", call, channel=1)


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
    assert bad.outcome == "error"
    assert "not audio" in bad.reason


@pytest.mark.parametrize("kind", [str, Path, Path.read_bytes, Recording, lambda path: io.BytesIO(path.read_bytes())])
def test_a_batch_may_be_one_recording(gallery, kind):
    assert [result.speaker for result in gallery.identify_many(kind(demo.clip("john")))] == ["john"]


def test_a_batch_may_be_one_array_or_the_rows_of_one(gallery):
    assert [result.speaker for result in gallery.identify_many(voice("john"), sample_rate=RATE)] == ["john"]
    rows = np.stack([voice("john")[: 3 * RATE], voice("cori")[: 3 * RATE]])
    assert [result.speaker for result in gallery.identify_many(rows, sample_rate=RATE)] == ["john", "cori"]


def test_a_long_batch_keeps_each_answer_with_its_clip(gallery, monkeypatch):
    monkeypatch.setattr("hubbub.recognition.batch.WORKERS", 1)  # so that its groups grow as fast on any machine
    clips = [heard(voice("john")[:RATE]), b"no audio", heard(voice("cori", "enrol")), heard(np.zeros(RATE)), STRANGER]
    assert list(gallery.identify_many(clips * 16)) == list(gallery.identify_many(clips)) * 16


def test_identifying_embeds_each_clip_once_and_changes_nothing(gallery, monkeypatch):
    before, calls, embed = gallery.path.read_bytes(), [], NeuralEngine.embed
    monkeypatch.setattr(NeuralEngine, "embed", lambda *arguments: calls.append(1) or embed(*arguments))
    assert all(gallery.verify("john", heard(voice("john")[: 3 * RATE])) for _ in range(5))
    assert len(calls) == 5
    assert gallery.path.read_bytes() == before


def test_a_copy_elsewhere_gives_the_same_scores(gallery, tmp_path):
    with Gallery(shutil.copy(gallery.path, tmp_path / "a#b %20é.db")) as copy:
        assert copy.identify(JOHN) == gallery.identify(JOHN)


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
    assert gallery.engine == "gmm"
    assert gallery.identify(JOHN, closed_set=True).speaker == "john"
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
                gallery.enroll(name, heard(voice(VOICES["abc".index(other)])[:RATE]), force=True)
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
    assert len(candidates) == 90
    assert candidates[0].speaker == "77"
    assert np.diff([candidate.score for candidate in candidates]).max() <= 0

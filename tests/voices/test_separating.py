import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyannote.core import Annotation, Segment, Timeline
from pyannote.database.util import load_rttm
from pyannote.metrics.diarization import DiarizationErrorRate

from helpers import CAMPPLUS, RATE, SHARED, VOICES, conversation, heard, needs_shared, over, run, voice, write
from hubbub import InputError, Recording
from hubbub.engines import open_engine
from hubbub.voices import SpeakerCount, separate
from hubbub.voices.diarisation import total_seconds
from hubbub.voices.turns import leading_spans

TALK, TRUTH = conversation("john", "cori", "norman", "john", "norman", "cori")


def voices_in(samples, **options):
    return separate(heard(samples), open_engine("builtin"), **options).voices


def shared_seconds(first, second):
    return sum(max(0, min(b, d) - max(a, c)) for a, b in first for c, d in second)


def test_each_person_is_one_voice(segmenter):
    for found, name in zip(voices_in(TALK), ("john", "cori", "norman"), strict=True):
        truth = [(start, end) for start, end, speaker in TRUTH if speaker == name]
        assert shared_seconds(found.turns, truth) > 0.8 * total_seconds(truth)
        assert shared_seconds(found.turns, truth) > 0.95 * found.seconds


@pytest.mark.parametrize("name", VOICES)
def test_one_person_is_not_split(segmenter, name):
    assert len(voices_in(np.concatenate([voice(name, "enrol"), voice(name)]))) == 1


@pytest.mark.parametrize(("speakers", "count"), [(1, 1), (2, 2), (3, 3), (4, 4), ("1-2", 2), ("2-5", 3), ((4, 6), 4)])
def test_a_known_number_of_speakers_is_kept(segmenter, speakers, count):
    assert len(voices_in(TALK, speakers=SpeakerCount.of(speakers))) == count


@pytest.mark.parametrize("speakers", [0, -1, "3-2", "two", "2-", 2.5])
def test_what_is_no_number_of_speakers_is_refused(speakers):
    with pytest.raises(InputError, match="number of speakers"):
        SpeakerCount.of(speakers)


@pytest.mark.parametrize("gain", [1e-4, 1e3])
def test_gain_does_not_matter(segmenter, gain):
    for found, usual in zip(voices_in(TALK * gain), voices_in(TALK), strict=True):
        assert shared_seconds(found.turns, usual.turns) > 0.98 * usual.seconds


@pytest.mark.parametrize("length", [1, 399, 400, 1000, 1100, 5000, 9000])
def test_scraps_do_not_fail(segmenter, length):
    assert len(voices_in(voice("john")[RATE:][:length])) <= 1


def test_progress_is_told_and_can_cancel():
    told = []
    voices_in(np.tile(TALK, 7), on_progress=lambda done, total: told.append(done))
    assert told == [120, round(7 * len(TALK) / RATE)]
    with pytest.raises(ZeroDivisionError):
        voices_in(TALK, on_progress=lambda done, total: 1 / 0)


@pytest.mark.hub
def test_overlap_has_both_talkers_and_is_fit_for_neither():
    first, second = voice("john", "enrol"), voice("cori", "enrol")
    both = [(10, len(first) / RATE)]
    john, cori = voices_in(over(first, second, 10))
    assert shared_seconds(john.turns, cori.turns) > 0.6 * total_seconds(both)
    assert shared_seconds(john.alone + cori.alone, both) < 0.25 * total_seconds(both)
    assert shared_seconds(john.leading, cori.leading) == 0


@pytest.mark.hub
def test_a_short_remark_goes_to_who_made_it():
    john = voice("john", "enrol")
    samples = np.concatenate([voice("cori", "enrol"), john[: 6 * RATE], voice("cori")[4000:15000], john[6 * RATE :]])
    start = len(voice("cori", "enrol")) / RATE + 6
    assert shared_seconds(voices_in(samples)[0].turns, [(start, start + 0.7)]) > 0.45


@needs_shared
@pytest.mark.hub
def test_real_meetings_that_the_fit_left_out():
    metric = DiarizationErrorRate()
    for name in ("dev01", "trn05", "trn06"):
        found = Annotation()
        for number, own in enumerate(
            separate(Recording(SHARED / f"conversation/{name}.flac"), open_engine(CAMPPLUS)).voices
        ):
            for span in own.turns:
                found[Segment(*span), number] = number
        metric(load_rttm(SHARED / f"conversation/{name}.rttm")[name], found, uem=Timeline([Segment(0, 30)]))
    assert abs(metric) < 0.25


def test_without_the_hub_it_says_so_once(tmp_path, monkeypatch):
    monkeypatch.setenv("HUBBUB_CACHE", str(tmp_path / "cache"))
    arguments = "timeline", write(tmp_path / "talk.wav", TALK), "--engine", "builtin"
    assert "overlap is not heard" in run(*arguments).stderr
    assert "overlap is not heard" not in run(*arguments).stderr


@given(st.lists(st.lists(st.integers(0, 50), unique=True, max_size=8), max_size=4))
def test_every_moment_of_speech_has_one_leading_voice(edges):
    turns = [list(zip(sorted(own)[::2], sorted(own)[1::2], strict=False)) for own in edges]
    leading = leading_spans(turns)
    for moment in np.arange(0.5, 50):
        speaking, leads = ([any(a < moment < b for a, b in own) for own in spans] for spans in (turns, leading))
        assert sum(leads) == any(speaking)
        assert np.all(np.greater_equal(speaking, leads))

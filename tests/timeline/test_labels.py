"""A label that has been shown never comes to mean another voice."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import RATE, conversation, heard, json_lines, needs_posix, run, voice, wav_bytes, write
from hubbub import EngineError, Gallery, InputError
from hubbub.timeline import numbering
from hubbub.timeline.numbering import Numbering, VoiceTimes

TALK, TRUTH = conversation("john", "cori", "norman", "john", "norman", "cori")


def first_heard(timeline):
    return list(dict.fromkeys(turn.speaker for turn in timeline.turns))


@pytest.fixture
def empty(tmp_path):
    with Gallery(tmp_path / "empty.db", engine="builtin") as gallery:
        gallery.switch_engine("builtin")
        yield gallery


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HUBBUB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_voices_named_one_at_a_time_are_the_right_ones(empty, tmp_path):
    command = ("timeline", write(tmp_path / "talk.wav", TALK), "--gallery", empty.path)
    run(*command, "--enroll", "unknown 1=A")
    run(*command, "--enroll", "unknown 2=B")
    assert empty.identify(heard(voice("cori", "enrol")), closed_set=True).speaker == "B"
    assert first_heard(empty.timeline(tmp_path / "talk.wav")) == ["A", "B", "unknown 3"]
    assert "has since got the name A" in run(*command, "--enroll", "unknown 1=C", status=2).stderr
    assert [speaker.name for speaker in empty.speakers()] == ["A", "B"]


def test_labels_stay_whatever_is_enrolled_or_removed(empty):
    empty.enroll("John", heard(voice("john", "enrol")))
    timeline = empty.timeline(heard(TALK))
    assert first_heard(timeline) == ["John", "unknown 1", "unknown 2"]
    empty.enroll("Cori", heard(voice("cori", "enrol")))
    assert first_heard(empty.relabel(timeline)) == ["John", "Cori", "unknown 2"]
    with pytest.raises(InputError, match="has since got the name Cori"):
        empty.relabel(timeline).excerpt("unknown 1")
    empty.remove("John")
    empty.remove("Cori")
    with Gallery(empty.path) as later:
        assert first_heard(later.timeline(heard(TALK))) == ["unknown 3", "unknown 1", "unknown 2"]


def test_voices_that_a_speaker_count_joins_get_a_new_label(empty):
    assert first_heard(empty.timeline(heard(TALK))) == ["unknown 1", "unknown 2", "unknown 3"]
    assert first_heard(empty.timeline(heard(TALK), speakers=1)) == ["unknown 4"]
    assert first_heard(empty.timeline(heard(TALK))) == ["unknown 1", "unknown 2", "unknown 3"]


def test_a_timeline_cannot_be_relabelled_by_another_engine(gallery):
    timeline = gallery.timeline(heard(voice("john")))
    gallery.switch_engine("vq")
    with pytest.raises(EngineError, match="engine has changed"):
        gallery.relabel(timeline)


def test_a_voice_is_enrolled_from_a_pipe_by_a_time(empty):
    options = ("--enroll", "0:06=Cori", "--json", "--gallery", empty.path)
    (enrolment,) = json_lines(run("timeline", "-", *options, input=wav_bytes(TALK)))
    assert enrolment["speech_seconds"] > 4
    assert first_heard(empty.timeline(heard(TALK[: 12 * RATE])))[1] == "Cori"


def times(*voices, channel=None):
    """Voice 0 speaks in the first second, voice 1 in the next, and so on."""
    spans = [(voice, voice + 1) for voice in sorted(voices)]
    return VoiceTimes(spans, spans, channel)


def assign(record, digests, people, unnamed):
    return record.assign(digests, people, {person: people[person] for person in unnamed}, ())


def test_people_who_had_one_number_in_different_recordings_do_not_share_it():
    record = Numbering(None)
    assign(record, [b"a"], [{0: times(0)}, {0: times(1)}], {0, 1})
    assign(record, [b"b"], [{0: times(0)}, {0: times(1)}], {0, 1})
    host, first_guest, second_guest = {0: times(0), 1: times(0)}, {0: times(1)}, {1: times(1)}
    assert assign(record, [b"a", b"b"], [host, first_guest, second_guest], {0, 1, 2}) == {0: 1, 1: 3, 2: 4}
    assert record.recall([b"b", b"a"], 2) == {}
    assert list(record.recall([b"b", b"a"], 4)) == [0]


def test_two_channels_that_speak_at_once_are_two_voices():
    record = Numbering(None)
    assert assign(record, [b"a"], [{0: times(0, channel=1)}], {0}) == {0: 1}
    assert assign(record, [b"a"], [{0: times(0, channel=2)}], {0}) == {0: 2}


RUNS = st.tuples(st.permutations("abc"), st.integers(1, 3), st.sets(st.integers(0, 3)))
CASTS = {"a": [0, 1, 2], "b": [2, 0], "c": [3, 1, 0]}


@given(st.lists(RUNS, max_size=12))
def test_no_number_passes_to_another_voice_in_any_order_of_runs(runs):
    record, meanings = Numbering(None), {}
    for order, count, enrolled in runs:
        files = order[:count]
        present = list(dict.fromkeys(person for file in files for person in CASTS[file]))
        people = [
            {n: times(CASTS[f].index(person)) for n, f in enumerate(files) if person in CASTS[f]} for person in present
        ]
        unnamed = {index for index, person in enumerate(present) if person not in enrolled}
        numbers = assign(record, [file.encode() for file in files], people, unnamed)
        assert len({numbers[index] for index in unnamed}) == len(unnamed)
        for index in unnamed:
            for place in people[index]:
                assert meanings.setdefault((files[place], numbers[index]), present[index]) == present[index]


def test_where_nothing_can_be_remembered_named_voices_count_too(cache, tmp_path, caplog):
    cache.write_text("not a folder")
    record, people = Numbering(tmp_path / "gallery.db"), [{0: times(0)}, {0: times(1)}]
    assert assign(record, [b"a"], people, {0, 1}) == {0: 1, 1: 2}
    assert assign(record, [b"a"], people, {1})[1] == 2
    assert "cannot be remembered" in caplog.text


@needs_posix
def test_the_record_is_private_and_forgets_the_oldest_when_full(cache, tmp_path, monkeypatch):
    monkeypatch.setattr(numbering, "MOST_BYTES", 50_000)
    record = Numbering(tmp_path / "gallery.db")
    for number in range(60):
        assign(record, [b"%d" % number], [{0: times(*range(200))}], {0})
    assert (cache / "labels.db").stat().st_mode & 0o777 == 0o600
    assert (cache / "labels.db").stat().st_size < 80_000
    assert not record.recall([b"0"], 1)
    assert record.recall([b"59"], 1)

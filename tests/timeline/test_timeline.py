import re

import numpy as np
import pytest
import soundfile
from pyannote.database.util import load_rttm

from helpers import (
    RATE,
    SHARED,
    conversation,
    heard,
    json_lines,
    needs_shared,
    run,
    voice,
    write,
)
from hubbub import Gallery, InputError, Recording, demo, mix
from hubbub.timeline.scoring import DiarisationError, Reference

TALK, TRUTH = conversation("john", "cori", "norman", "john", "norman", "cori")
NAMED = ["john", "cori", "unknown 1", "john", "unknown 1", "cori"]


@pytest.mark.parametrize("snr", [60, 10])
def test_turns_get_names_and_the_recordings_own_times(gallery, snr):
    turns = gallery.timeline(mix(heard(np.pad(TALK, (5 * RATE, 0))), "pink", snr).recording).exclusive_turns
    assert [turn.speaker for turn in turns] == NAMED
    np.testing.assert_allclose(
        [(turn.start - 5, turn.end - 5) for turn in turns], [turn[:2] for turn in TRUTH], atol=0.5
    )


def test_unknown_voices_stay_apart_over_many_minutes():
    with Gallery(None, engine="builtin") as empty:
        turns = empty.timeline(heard(np.tile(TALK, 9))).exclusive_turns
    assert [turn.speaker for turn in turns] == [f"unknown {number}" for number in (1, 2, 3, 1, 3, 2)] * 9


def test_an_unknown_voice_never_takes_an_enrolled_name(gallery):
    gallery.rename("john", "Unknown 1")
    assert [turn.speaker for turn in gallery.timeline(heard(TALK)).turns][:3] == ["Unknown 1", "cori", "unknown 2"]


@pytest.mark.parametrize(
    "samples", [np.zeros(10), np.zeros(5 * RATE), mix(heard(TALK), demo.NOISES["engine"], 0).noise]
)
def test_without_speech_there_are_no_turns(gallery, samples):
    assert gallery.timeline(heard(samples)).turns == []


def test_the_formats_agree_and_keep_names_as_text(gallery, tmp_path):
    gallery.rename("john", "<b>J $x$</b>")
    file, options = write(tmp_path / "team call.wav", TALK), ("--gallery", gallery.path)
    turns = json_lines(run("timeline", file, "--json", "--plot", tmp_path / "t.png", *options))
    (tmp_path / "t.rttm").write_text(run("timeline", file, "--rttm", *options).stdout, "utf-8")
    tracks = load_rttm(tmp_path / "t.rttm")["team_call"].itertracks(yield_label=True)
    assert [(round(s.start, 2), round(s.end, 2), label) for s, _, label in tracks] == [
        (t["start"], t["end"], t["speaker"].replace(" ", "_")) for t in turns
    ]
    assert re.match(
        r"1\n00:00:00,\d{3} --> 00:00:04,\d{3}\n‹b›J \$x\$‹/b›\n\n2\n", run("timeline", file, "--srt", *options).stdout
    )
    assert (tmp_path / "t.png").read_bytes().startswith(b"\x89PNG")
    assert re.search(r"Talk time[\s\S]*unknown 1 +00:0[67]", run("timeline", file, *options).stdout)


def test_an_unknown_voice_can_be_enrolled(gallery, tmp_path):
    run("timeline", write(tmp_path / "call.wav", TALK), "--enroll", "unknown 1=Norman", "--gallery", gallery.path)
    assert gallery.identify(heard(voice("norman", "enrol"))).speaker == "Norman"


@needs_shared
@pytest.mark.parametrize(("known", "other"), [("dev00", "dev01"), ("dev01", "dev00")])
def test_both_speakers_of_a_real_meeting_are_named(known, other):
    truth = load_rttm(SHARED / f"conversation/{known}.rttm")[known]
    alone, source = truth.extrude(truth.get_overlap()), SHARED / f"conversation/{known}.flac"
    with Gallery(None, engine="builtin") as gallery:
        for name in alone.labels():
            turns = [Recording(source, start=turn.start, end=turn.end).read() for turn in alone.label_timeline(name)]
            gallery.enroll(name, heard(np.concatenate(turns)))
        found = gallery.timeline(SHARED / f"conversation/{other}.flac").turns
    assert {turn.speaker for turn in found} == set(alone.labels())


def test_overlap_counts_for_both_and_subtitles_have_one(made_up):
    timeline = made_up({"Ana": [(0, 4)], "Ben": [(3, 5)]}, leading={"Ana": [(0, 4)], "Ben": [(4, 5)]})
    assert timeline.talk_time() == {"Ana": 4, "Ben": 2}
    assert [(turn.start, turn.end) for turn in timeline.exclusive_turns] == [(0, 4), (4, 5)]


@pytest.mark.parametrize("who", ["BEN", "1:23", "0:01:23.0", "83s", "83,5", 83, 90.5])
def test_a_voice_is_found_by_its_label_or_a_time(made_up, who):
    assert made_up({"Ana": [(0, 81)], "Ben": [(80, 90)]}).speaker(who) == "Ben"


@pytest.mark.parametrize(
    ("who", "cause"), [("1:20", "Ana and Ben are both heard"), ("5:00", "Nobody speaks"), ("Cy", "are: Ana, Ben")]
)
def test_a_label_or_time_that_points_at_no_one_voice_is_refused(made_up, who, cause):
    with pytest.raises(InputError, match=cause):
        made_up({"Ana": [(0, 81)], "Ben": [(80, 90)]}).speaker(who)


def test_an_excerpt_has_no_overlap_and_comes_from_the_persons_own_channel(made_up):
    samples = np.zeros((10 * RATE, 2), np.float32)
    samples[: 6 * RATE, 0], samples[: 6 * RATE, 1], samples[6 * RATE :, 1] = 0.9, 0.5, 0.25
    turns, alone = {"Ana": [(0, 6)], "Ben": [(4, 10)]}, {"Ana": [], "Ben": [(6, 10)]}
    timeline = made_up(turns, alone=alone, channels={"Ana": 1, "Ben": 2}, recording=Recording(samples, RATE))
    assert set(timeline.excerpt("Ben").read()) == {0.25}
    with pytest.raises(InputError, match="Ana is never heard alone"):
        timeline.excerpt("Ana")


def test_a_persons_speech_is_cut_out_whole_at_its_own_rate(made_up, tmp_path):
    samples = np.arange(200 * 8000, dtype=np.int16)
    timeline = made_up({"Ana": [(0, 100), (150, 200)], "Ben": [(100, 150)]}, recording=Recording(samples, 8000))
    timeline.extract("Ana", tmp_path / "ana.wav")
    written, rate = soundfile.read(tmp_path / "ana.wav", dtype="int16")
    assert rate == 8000
    np.testing.assert_allclose(written, np.concatenate([samples[:800_000], samples[1_200_000:]]), atol=1)


def test_the_diarisation_error_can_be_checked_on_paper(made_up, tmp_path):
    rows = [("a", 0, 4), ("b", 3, 3), ("a", 8, 1)]
    (tmp_path / "truth.rttm").write_text("".join(f"SPEAKER x 1 {s} {n} <NA> <NA> {w} <NA> <NA>\n" for w, s, n in rows))
    timeline = made_up({"Ana": [(0, 4)], "Ben": [(4, 6.5), (8, 9)]})
    (error,) = Reference.read(tmp_path / "truth.rttm").score([timeline])
    assert error == DiarisationError("team call.wav", speech=8, missed=1, false_alarm=0.5, confused=1)
    assert error.der == 31.25


def test_the_command_scores_a_recording_and_names_a_bad_line(family, tmp_path):
    lines = [f"SPEAKER talk 1 {start} {end - start} <NA> <NA> {name} <NA> <NA>\n" for start, end, name in TRUTH]
    (tmp_path / "truth.rttm").write_text("".join(lines))
    command = ("timeline", write(tmp_path / "talk.wav", TALK), "--reference", tmp_path / "truth.rttm")
    assert json_lines(run(*command, "--json", "--gallery", family))[0]["der"] < 10
    (tmp_path / "truth.rttm").write_text(f"{lines[0]}SPEAKER talk 1 soon\n")
    assert "line 2" in run(*command, "--gallery", family, status=2).stderr


def test_the_command_takes_a_channel_and_a_number_of_speakers(family, tmp_path):
    file = write(tmp_path / "call.wav", np.stack([np.resize(voice("ljspeech"), len(TALK)), TALK], 1))
    command = ("timeline", file, "--json", "--gallery", family)
    assert {line["speaker"] for line in json_lines(run(*command, "--channel", "1"))} == {"ljspeech"}
    assert len({line["speaker"] for line in json_lines(run(*command, "--channel", "2", "--speakers", "1-2"))}) == 2


def test_no_output_replaces_the_transcript(family, tmp_path):
    (subtitles := tmp_path / "talk.srt").write_text("1\n00:00:00,000 --> 00:00:04,000\nHello.\n")
    command = ("timeline", write(tmp_path / "talk.wav", voice("john")), "--transcript", subtitles, "--gallery", family)
    assert "one of the inputs" in run(*command, "-o", subtitles, status=2).stderr
    run(*command, "-o", tmp_path / "talk.txt")
    assert (tmp_path / "talk.txt").read_text() == "[00:00:00] john: Hello.\n\n"

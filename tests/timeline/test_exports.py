"""Each format is read back by a parser that shares no code with ours."""

import csv
import io
import json

import av
import parselmouth
import pympi
import pytest
import srt
import webvtt
from parselmouth.praat import call
from pyannote.database.util import load_rttm

from hubbub import InputError
from hubbub.timeline.exports import FORMATS, export
from hubbub.timeline.transcripts import Segment, Transcript

ODD = '=<b>"Zoë" & {J}, \\ --> 李'
TURNS = {"Ana": [(0.5, 4.0), (3700.0, 3701.25)], ODD: [(3.0, 6.0)]}
LEADING = {"Ana": [(0.5, 3.5), (3700.0, 3701.25)], ODD: [(3.5, 6.0)]}
WITH_OVERLAP = [(0.5, 4.0, "Ana"), (3.0, 6.0, ODD), (3700.0, 3701.25, "Ana")]
ONE_AT_A_TIME = [(0.5, 3.5, "Ana"), (3.5, 6.0, ODD), (3700.0, 3701.25, "Ana")]
WORDS = 'She said "1 < 2 & 3", I think.'


@pytest.fixture
def timeline(made_up):
    return made_up(TURNS, LEADING)


@pytest.fixture
def worded(timeline):
    segments = [Segment(0.5, 2.0, WORDS), Segment(1.5, 2.5, "Yes."), Segment(2.5, 2.5, "Oh."), Segment(4.5, 6, "No.")]
    return timeline.with_transcript(Transcript("", segments))


def saved(timeline, name, folder):
    path = folder / f"out{FORMATS[name].suffix}"
    path.write_text(timeline.export(name), "utf-8")
    return str(path)


def praat_intervals(path):
    grid = parselmouth.read(path)
    return [
        (
            call(grid, "Get start time of interval", tier, interval),
            call(grid, "Get end time of interval", tier, interval),
            call(grid, "Get tier name", tier),
            text,
        )
        for tier in range(1, call(grid, "Get number of tiers") + 1)
        for interval in range(1, call(grid, "Get number of intervals", tier) + 1)
        if (text := call(grid, "Get label of interval", tier, interval))
    ]


def elan_annotations(path):
    document = pympi.Elan.Eaf(path)
    return [
        (start / 1000, end / 1000, tier, text)
        for tier in document.get_tier_names()
        for start, end, text in document.get_annotation_data_for_tier(tier)
    ]


def test_json_lines_have_the_file_and_the_overlap(timeline):
    lines = [json.loads(line) for line in timeline.export("json").splitlines()]
    assert [(line["start"], line["end"], line["speaker"]) for line in lines] == WITH_OVERLAP
    assert {line["file"] for line in lines} == {"team call.wav"}
    assert "text" not in lines[0]


def test_csv_keeps_a_name_from_running_as_a_formula(timeline, worded):
    rows = list(csv.DictReader(io.StringIO(timeline.export("csv"))))
    assert [(float(row["start"]), float(row["end"]), row["speaker"].lstrip("'")) for row in rows] == WITH_OVERLAP
    assert rows[1]["speaker"] == f"'{ODD}"
    assert next(csv.DictReader(io.StringIO(worded.export("csv"))))["text"] == WORDS


def test_rttm_has_the_overlap_and_keeps_similar_names_apart(made_up, tmp_path):
    timeline = made_up({"A B": [(0, 2)], "A_B": [(1, 3)], "<NA>": [(4, 5)]})
    tracks = load_rttm(saved(timeline, "rttm", tmp_path))["team_call"].itertracks(yield_label=True)
    assert [(span.start, span.end, name) for span, _, name in tracks] == [
        (0, 2, "A_B"),
        (1, 3, "A_B_2"),
        (4, 5, "<NA>_3"),
    ]


def test_srt_has_one_speaker_at_a_time_and_no_markup(timeline, worded):
    cues = list(srt.parse(timeline.to_srt()))
    assert [(cue.start.total_seconds(), cue.end.total_seconds()) for cue in cues] == [t[:2] for t in ONE_AT_A_TIME]
    assert cues[1].content == '=‹b›"Zoë" & ｛J｝, ⧵ --› 李'
    assert next(srt.parse(worded.to_srt())).content == 'Ana: She said "1 ‹ 2 & 3", I think.'


def test_webvtt_has_voice_tags(timeline, worded):
    cues = webvtt.from_string(timeline.export("vtt"), strict=True)
    assert [(c.start_in_milliseconds / 1000, c.end_in_milliseconds / 1000, c.voice) for c in cues] == ONE_AT_A_TIME
    assert cues[1].text == ODD
    assert webvtt.from_string(worded.export("vtt"), strict=True)[0].text == WORDS


@pytest.mark.parametrize("name", ["srt", "vtt"])
def test_ffmpeg_reads_the_subtitles(timeline, name, tmp_path):
    with av.open(saved(timeline, name, tmp_path)) as container:
        assert [packet.pts for packet in container.demux() if packet.size] == [500, 3500, 3_700_000]


def test_audacity_labels_are_three_columns_between_tabs(timeline):
    rows = csv.reader(io.StringIO(timeline.export("audacity")), delimiter="\t", quoting=csv.QUOTE_NONE)
    assert [(float(start), float(end), label) for start, end, label in rows] == WITH_OVERLAP


@pytest.mark.parametrize(("name", "read"), [("elan", elan_annotations), ("textgrid", praat_intervals)])
class TestTiers:
    def test_each_speaker_has_a_tier(self, timeline, name, read, tmp_path):
        assert sorted(row[:3] for row in read(saved(timeline, name, tmp_path))) == WITH_OVERLAP

    def test_segments_that_overlap_or_have_no_length_keep_their_words(self, worded, name, read, tmp_path):
        expected = [(0.5, 2, "Ana", WORDS), (2, 2.5, "Ana", "Yes."), (2.5, 2.51, "Ana", "Oh."), (4.5, 6, ODD, "No.")]
        assert read(saved(worded, name, tmp_path)) == expected

    def test_a_timeline_without_speech_still_opens(self, made_up, name, read, tmp_path):
        assert read(saved(made_up({}), name, tmp_path)) == []


def test_text_has_a_paragraph_for_each_speaker(timeline, worded):
    assert timeline.export("text").splitlines()[2] == "[01:01:40.0 - 01:01:41.2] Ana"
    assert worded.export("text") == f"[00:00:00] Ana: {WORDS} Yes. Oh.\n\n[00:00:04] {ODD}: No.\n\n"


def test_a_format_that_cannot_serve_is_refused(timeline):
    with pytest.raises(InputError, match="Choose from: text, json"):
        timeline.export("docx")
    with pytest.raises(InputError, match="holds one recording"):
        export([timeline, timeline], "srt")

"""The files in data/ are what openai/whisper-tiny wrote, through transformers, for ten of the demo's sentences."""

import json
from itertools import groupby
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import VOICES, conversation, heard, json_lines, run, voice, write
from hubbub import Gallery, InputError, Recording
from hubbub.timeline.sidecars import find_transcripts
from hubbub.timeline.transcripts import Segment, Transcript, Word

DATA = Path(__file__).parent / "data"
SPEAKERS = ("john", "cori", "norman", "john", "norman", "cori", "ljspeech", "kristin", "ljspeech", "kristin")
TURNS = {"Ana": [(0.0, 2.0)], "Ben": [(2.2, 4.0)]}
TEXT = " It costs 20 euros. Far too much."
TIMED = [(0, 0.3, " It"), (0.3, 0.9, " costs"), (0.9, 1.4, " 20"), (1.4, 2, " euros.")]
TIMED += [(2.2, 2.8, " Far"), (2.8, 3.2, " too"), (3.2, 4, " much.")]
SPLIT = [("Ana", "It costs 20 euros."), ("Ben", "Far too much.")]

WHISPER_WORDS = [{"word": word, "start": start, "end": end, "probability": 0.9} for start, end, word in TIMED]
WHISPER = {"id": 0, "seek": 0, "start": 0.0, "end": 4.0, "text": TEXT, "tokens": [50364, 467], "temperature": 0.0}
WHISPERX_WORDS = [{"word": "20"} if "20" in w else {"word": w.strip(), "start": a, "end": b} for a, b, w in TIMED]


def offsets(start, end, text):
    return {"timestamps": {}, "offsets": {"from": round(1000 * start), "to": round(1000 * end)}, "text": text}


CPP_TOKENS = [
    (0, 0, "[_BEG_]"),
    *TIMED[:3],
    (1.4, 1.6, " e"),
    (1.6, 2, "uros"),
    (2, 2, "."),
    *TIMED[4:],
    (4, 4, "[_TT_200]"),
]
FILES = {
    "whisper": {"text": TEXT, "segments": [WHISPER], "language": "en"},
    "whisper, word times": {"text": TEXT, "segments": [WHISPER | {"words": WHISPER_WORDS}], "language": "en"},
    "faster-whisper": [WHISPER | {"words": None}],
    "faster-whisper, word times": [WHISPER | {"words": WHISPER_WORDS}],
    "faster-whisper 1.0": [WHISPER | {"words": [[*word, 0.9] for word in TIMED]}],
    "faster-whisper, lines": "\n".join(
        json.dumps({"start": a, "end": b, "text": text}) for a, b, text in [(0, 2, SPLIT[0][1]), (2, 4, SPLIT[1][1])]
    ),
    "whisperx": {
        "segments": [{"start": 0, "end": 4, "text": TEXT, "words": WHISPERX_WORDS, "speaker": "SPEAKER_00"}],
        "word_segments": WHISPERX_WORDS,
    },
    "whisper.cpp": {"systeminfo": "", "transcription": [offsets(0, 4, TEXT)]},
    "whisper.cpp, full": {"transcription": [offsets(0, 4, TEXT) | {"tokens": [offsets(*t) for t in CPP_TOKENS]}]},
    "whisper.cpp, a token each": {"transcription": [offsets(0, 0, ""), *(offsets(*t) for t in CPP_TOKENS[1:-1])]},
    "srt": "1\n00:00:00,000 --> 00:00:04,000\n It costs <i>20</i> euros.\nFar too much.\n\n",
    "srt of whisperx": f"1\n00:00:00,000 --> 00:00:04,000\n[SPEAKER_00]:{TEXT}\n\n",
    "vtt": f"WEBVTT\n\nNOTE made today\n\nintro\n00:00.000 --> 00:04.000 align:start\n<v Speaker0>{TEXT}\n",
    "vtt, highlighted": "WEBVTT\n\n"
    + "".join(
        f"00:0{start:.3f} --> 00:0{end:.3f}\n{TEXT.replace(word, f' <u>{word[1:]}</u>').strip()}\n\n"
        for start, end, word in [*TIMED[:4], (2, 2.2, "a pause"), *TIMED[4:]]
    ),
}


def parsed(content, encoding="utf-8"):
    return Transcript.parse((content if isinstance(content, str) else json.dumps(content)).encode(encoding), "t.json")


def said(timeline, *segments):
    return [(part.speaker, part.text) for part in timeline.with_transcript(Transcript("", segments)).passages]


def timed(*words):
    return Segment(words[0][0], words[-1][1], " ".join(word[2] for word in words), [Word(*word) for word in words])


@pytest.mark.parametrize("kind", FILES)
def test_a_segment_is_split_where_the_speaker_changes(made_up, kind):
    passages = made_up(TURNS).with_transcript(parsed(FILES[kind])).passages
    assert [(passage.speaker, passage.text) for passage in passages] == SPLIT
    assert passages[0].end == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(encoding):
    text = FILES["srt"].replace("euros", "€")
    assert parsed(text.replace("\n", "\r\n"), encoding) == parsed(text)


def test_half_a_character_in_a_token_of_whisper_cpp_does_no_harm():
    segment = offsets(0, 1, "猫") | {"tokens": [offsets(0, 0.5, "FIRST"), offsets(0.5, 1, "REST")]}
    data = json.dumps({"transcription": [segment]}, ensure_ascii=False).encode()
    data = data.replace(b"FIRST", "猫".encode()[:2]).replace(b"REST", "猫".encode()[2:])
    assert Transcript.parse(data, "t.json").segments[0].text == "猫"


def test_a_line_that_is_said_twice_is_kept_twice():
    cues = "".join(f"00:0{n}.000 --> 00:0{n + 1}.000\n{text}\n\n" for n, text in enumerate(["No.", "<u>No.</u>"] * 2))
    assert len(parsed(f"WEBVTT\n\n{cues.replace('<u>', '').replace('</u>', '')}").segments) == 4
    assert len(parsed(f"WEBVTT\n\n{cues}").segments) == 3  # the third cue is the pause after the second


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Just words.", "not a transcript with times"),
        ('{"segments": [', "not valid JSON"),
        ({"title": "An episode"}, "does not list segments"),
        ({"segments": [{"text": "Hi"}]}, "does not list segments"),
        ("1\n00:00:00,000 --> 00:00:01,000\nHi\n\n2\n00:01 --> 00:02\nLost\n", "line 5"),
    ],
)
def test_a_bad_transcript_names_its_fault(content, cause):
    with pytest.raises(InputError, match=f"(?i){cause}"):
        parsed(content)


def test_another_recordings_transcript_is_refused(made_up):
    with pytest.raises(InputError, match="has words at 900 s"):
        said(made_up(TURNS), Segment(900, 902, "Goodbye."))


@pytest.mark.parametrize("word", ["then.", "then"])
def test_a_word_whose_end_is_seconds_late_stays_with_who_said_it(made_up, word):
    timeline = made_up({"Ana": [(0, 1.0)], "Ben": [(2.5, 8)]})
    segment = timed((0, 0.7, "Until"), (0.7, 6.0, word), (6.0, 7, "Right"), (7, 8, "ho."))
    assert said(timeline, segment) == [("Ana", f"Until {word}"), ("Ben", "Right ho.")]
    assert timeline.with_transcript(Transcript("", [segment])).passages[0].end < 2.5


def test_a_word_whose_start_is_seconds_early_goes_to_who_said_it(made_up):
    timeline = made_up({"Ana": [(0, 1.1)], "Ben": [(5.5, 8)]})
    segment = timed((0, 1, "Well?"), (1, 6.0, "Right"), (6, 7, "ho."))
    assert said(timeline, segment) == [("Ana", "Well?"), ("Ben", "Right ho.")]


def test_a_sentence_is_not_split_by_a_remark_over_it(made_up):
    leading = {"Ana": [(0, 2), (2.6, 4)], "Ben": [(2, 2.6)]}
    timeline = made_up({"Ana": [(0, 4)], "Ben": [(2, 2.6)]}, leading)
    assert said(timeline, Segment(0, 4, "So we went down to the river and had a swim.")) == [
        ("Ana", "So we went down to the river and had a swim.")
    ]


def test_words_far_from_all_speech_are_nobodys(made_up):
    assert said(made_up(TURNS), Segment(20, 22, "Thanks for watching!")) == [("unknown", "Thanks for watching!")]
    assert said(made_up({}), Segment(0, 1, "Hello.")) == [("unknown", "Hello.")]


def test_a_language_without_spaces_is_split_after_its_punctuation(made_up):
    assert said(made_up(TURNS), Segment(0, 4, "这个要20欧元。「太贵了吧。」")) == [
        ("Ana", "这个要20欧元。"),
        ("Ben", "「太贵了吧。」"),
    ]


def test_one_person_alone_keeps_only_their_words(made_up):
    timeline = made_up(TURNS).with_transcript(parsed(FILES["whisper"]))
    assert [passage.text for passage in timeline.only("ben").passages] == ["Far too much."]


TIMES = st.floats(0, 12)
TEXTS = st.text(st.sampled_from("ab1 .,?-'<&这个。「」ก้ำéא🙂"), min_size=1, max_size=30)


@given(st.lists(st.tuples(TIMES, TIMES, TEXTS, st.lists(st.tuples(TIMES, TIMES, TEXTS), max_size=4)), max_size=5))
def test_no_word_is_lost_doubled_or_reordered(made_up, items):
    timeline = made_up({"Ana": [(0, 2), (5, 6)], "Ben": [(1.5, 4)], "Cy": [(6, 6.4), (9, 11)]})
    segments = [
        {"start": a, "end": b, "text": f"{text} x", "words": [{"start": c, "end": d, "word": w} for c, d, w in words]}
        for a, b, text, words in items
    ]
    passages = timeline.with_transcript(parsed({"segments": segments})).passages
    assert "".join(p.text for p in passages).replace(" ", "") == "".join(s["text"] for s in segments).replace(" ", "")
    assert all(0 <= passage.start < passage.end for passage in passages)


@given(st.lists(st.text("abé1.'-", min_size=1, max_size=9), min_size=1, max_size=40))
def test_a_word_is_never_cut_in_two(made_up, words):
    timeline = made_up({"Ana": [(0, 1), (2, 3)], "Ben": [(1, 2), (3, 4)]})
    assert " ".join(text for _, text in said(timeline, Segment(0, 4, " ".join(words)))).split() == words


@pytest.fixture(scope="module")
def whispered():
    with Gallery(None, engine="builtin") as gallery:
        for name in VOICES:
            gallery.enroll(name, heard(voice(name, "enrol")))
        return gallery.timeline(heard(conversation(*SPEAKERS)[0]))


def in_threes(transcript):
    """Segments of about 11 s, each with three speakers in it."""
    groups = [transcript.segments[first : first + 3] for first in range(0, len(transcript.segments), 3)]
    return Transcript("", [Segment(g[0].start, g[-1].end, " ".join(part.text for part in g)) for g in groups])


@pytest.mark.parametrize(("kind", "change"), [("words", None), ("segments", None), ("segments", in_threes)])
def test_whispers_own_output_gets_the_right_names(whispered, kind, change):
    transcript = Transcript.read(DATA / f"whisper-tiny-{kind}.json")
    transcript = change(transcript) if change else transcript
    groups = groupby(whispered.with_transcript(transcript).passages, lambda passage: passage.speaker)
    spoken = [(speaker, " ".join(passage.text for passage in group).split()) for speaker, group in groups]
    assert [(speaker, len(words)) for speaker, words in spoken] == list(
        zip(SPEAKERS, [12, 12, 12, 13, 13, 13, 12, 12, 14, 13], strict=True)
    )


def test_the_transcript_beside_a_recording_is_found(tmp_path):
    for name in ("A.SRT", "b.mp3.vtt", "c.en-GB.srt", "d.srt", "e.srt"):
        (tmp_path / name).write_text(FILES["srt"])
    (tmp_path / "d.json").write_text(json.dumps(FILES["whisper"]))
    (tmp_path / "e.json").write_text('{"title": "An episode"}')
    found = find_transcripts([Recording(tmp_path / f"{stem}.mp3") for stem in "abcdef"])
    assert [path and path.name for path in found] == ["A.SRT", "b.mp3.vtt", "c.en-GB.srt", "d.json", "e.srt", None]
    assert find_transcripts([Recording(tmp_path / "d.mp3")], suffix="srt") == [tmp_path / "d.srt"]


def test_recordings_of_one_name_do_not_share_a_transcript(tmp_path):
    files = [tmp_path / "text" / name for name in ("2024/1.srt", "1.srt", "2.srt")]
    files[0].parent.mkdir(parents=True)
    for file in files:
        file.touch()
    recordings = [Recording(tmp_path / "audio" / name) for name in ("2024/1.mp3", "2025/1.mp3", "2025/2.mp3")]
    assert find_transcripts(recordings, tmp_path / "text") == [files[0], None, files[2]]


def test_the_command_puts_names_on_each_transcript_of_a_folder(family, tmp_path):
    for name in ("one", "two", "three"):
        write(tmp_path / f"show/{name}.wav", conversation("john", "cori")[0])
    (tmp_path / "show/one.srt").write_text("1\n00:00:00,000 --> 00:00:08,100\nIs the oven on? It is off now.\n")
    (tmp_path / "show/two.srt").write_text("No times.")
    done = run("timeline", tmp_path / "show", "--transcript", "beside", "--json", "--gallery", family, status=2)
    assert [(Path(line["file"]).stem, line["speaker"], line.get("text")) for line in json_lines(done)][:3] == [
        ("one", "john", "Is the oven on?"),
        ("one", "cori", "It is off now."),
        ("three", "john", None),
    ]
    assert "three.wav has no transcript" in done.stderr
    assert "two.srt is not a transcript" in done.stderr

import csv
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import needs_posix
from hubbub import InputError
from hubbub.base import names
from hubbub.base.text import write_csv
from hubbub.corpus import Entry, expand, read_corpus


def tree(root, *paths):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).touch()
    return root


def seen(corpus):
    return [(entry.speaker, entry.session, entry.word, entry.file.name) for entry in read_corpus(corpus)]


def test_speaker_folders_as_people_keep_them(tmp_path):
    zoe = unicodedata.normalize("NFD", "Zoë")
    junk = ("Ana/._a.wav", "Ana/.DS_Store", "Ana/a.txt", ".git/x/y.wav", "__MACOSX/Ana/a.wav", "notes.pdf")
    tree(tmp_path, "Ana/take10.WAV", "Ana/take2.m4a", f"{zoe}/day 1/b.Flac", "李 明/c.mp3", *junk)
    assert seen(tmp_path) == [
        ("Ana", "", "", "take2.m4a"),
        ("Ana", "", "", "take10.WAV"),
        ("Zoë", "day 1", "", "b.Flac"),
        ("李 明", "", "", "c.mp3"),
    ]


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["dev/84/121/84-121-0001.flac"], [("84", "121", "", "84-121-0001.flac")]),
        (
            ["TRAIN/DR1/FCJF0/SA1.WAV", "TRAIN/DR1/FCJF0/SA1.WAV.wav", "TRAIN/DR1/FCJF0/SA1.PHN"],
            [("FCJF0", "", "", "SA1.WAV")],
        ),
        (["test/dr2/mabc0/si1027.wav"], [("MABC0", "", "", "si1027.wav")]),
        (["7_theo_0.wav"], [("theo", "", "7", "7_theo_0.wav")]),
        (["theo/Seven_theo_0.wav"], [("theo", "", "seven", "Seven_theo_0.wav")]),
        (["Ana/REC_20240101_001.wav"], [("Ana", "", "", "REC_20240101_001.wav")]),
        (["Ana/my_voice_1.wav"], [("Ana", "", "", "my_voice_1.wav")]),
    ],
)
def test_known_layouts(tmp_path, paths, expected):
    assert seen(tree(tmp_path, *paths)) == expected


@pytest.mark.parametrize("name", ["stray.wav", "REC_20240101_001.wav"])
def test_a_file_in_nobodys_folder_is_not_guessed_at(tmp_path, name):
    with pytest.raises(InputError, match="no speaker's folder"):
        read_corpus(tree(tmp_path, name))


@needs_posix
def test_links_neither_drop_a_speaker_nor_lend_their_voice_to_another(tmp_path, caplog):
    voices = tree(tmp_path, "voices/Ana/a.wav", "voices/Ben/b.wav", "elsewhere/c.wav") / "voices"
    links = {"Alias": "Ben", "Ana/friend": "../Ben", "Ana/up": "..", "Ana/out": "../..", "Cy": "../elsewhere"}
    for link, target in links.items():
        (voices / link).symlink_to(target)
    assert seen(voices) == [("Ana", "", "", "a.wav"), ("Ben", "", "", "b.wav"), ("Cy", "", "", "c.wav")]
    assert "Alias is passed over" in caplog.text


def test_an_empty_folder_is_an_error(tmp_path):
    with pytest.raises(InputError, match="no audio"):
        list(expand([tree(tmp_path, "notes.txt")]))


def test_kaldi_folders(tmp_path):
    data = tree(tmp_path, "audio/r 1.wav", "data/wav.scp") / "data"
    (data / "wav.scp").write_text("r1 audio/r 1.wav\r\n\n")
    (data / "utt2spk").write_text("u1 ana\nu2\tben\n")
    (data / "segments").write_text("u1 r1 0.5 2\nu2 r1 2 -1\n")
    file = tmp_path.resolve() / "audio/r 1.wav"
    assert read_corpus(data) == [Entry("ana", file, start=0.5, end=2), Entry("ben", file, start=2)]
    (data / "wav.scp").write_text(f"r1 touch {tmp_path}/ran |\n")
    with pytest.raises(InputError, match="runs none"):
        read_corpus(data)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("speaker,file,start,end\nZoë,clips/é.wav,1.5,90\n", "utf-8"),
        ("Speaker;FILE;Start (s);End\r\nZoë;clips\\é.wav;1,5;1:30\r\n;;;\r\n", "utf-8-sig"),
        ("file\tspeaker\tend\tstart\nCLIPS/É.WAV\tZoë\t0:01:30\t1.50\n", "utf-16"),
        ('Voices, 2026\n\n notes , speaker , file ,start,end,\n"a, b", Zoë , "clips/é.wav", 1.5 ,90,\n\n', "utf-8"),
        ("sep=;\rspeaker;file;start;end\rZoe\u0308;clips/e\u0301.wav;1,500;90", "utf-8"),
    ],
)
def test_tables_as_spreadsheets_save_them(tmp_path, text, encoding):
    tree(tmp_path, "clips/é.wav")
    (tmp_path / "list.csv").write_bytes(text.encode(encoding))
    (entry,) = read_corpus(tmp_path / "list.csv")
    assert entry == Entry("Zoë", entry.file, start=1.5, end=90)
    assert entry.file.samefile(tmp_path / "clips/é.wav")


@pytest.mark.parametrize(
    ("cells", "expected"), [("2,,1.0", [2, 3, 1]), ("Left,B,", [1, 2, 3]), ("telephone,mic,", [3, 3, 3])]
)
def test_a_table_may_name_channels(tmp_path, cells, expected):
    rows = [f"Ana,{number}.wav,{cell}" for number, cell in enumerate(cells.split(","))]
    (tmp_path / "list.csv").write_text("\n".join(["speaker,file,Channel", *rows]))
    assert [entry.recording.channel for entry in read_corpus(tmp_path / "list.csv", channel=3)] == expected


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"name,path\nAna,a.wav", "speaker and file"),
        (b"speaker,file\nAna,a.wav\n,b.wav", "line 3: the speaker is missing"),
        (b"speaker,file\nSmith, Ana,a.wav", "line 2.*more cells"),
        (b"speaker,file,file\nAna,a.wav,b.wav", "two columns"),
        (b"speaker,file,start (ms)\nAna,a.wav,5", "not in seconds"),
        (b'speaker,file,start\nAna,a.wav,"1,234"', "thousands or a decimal"),
        (b"speaker,file,start,end\nAna,a.wav,5,2", "not after the start"),
        (b"speaker,file,channel\nAna,a.wav,0", "Write 1 for the first"),
        (b"speaker,file,channel\nAna,a.wav,left\nBen,a.wav,rihgt", "line 3.*not the number of a channel"),
        (b"speaker,file,start\nAna,a.wav,soon", "not a time"),
        ("speaker,file\nZoë,a.wav".encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_an_ambiguous_table_names_the_cause(tmp_path, data, cause):
    (tmp_path / "list.csv").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_corpus(tmp_path / "list.csv")


@given(st.text(st.sampled_from('=+-@,;"|é李 aB1'), min_size=1).filter(str.strip))
def test_names_stay_text_in_a_table_and_come_back(tmp_path, name):
    with (tmp_path / "list.csv").open("w", encoding="utf-8", newline="") as file:
        write_csv(file, ["speaker", "file"], [[names.tidy(name), "a.wav"]])
    assert list(csv.reader((tmp_path / "list.csv").read_text("utf-8").splitlines()))[1][0][0] not in "=+-@"
    assert read_corpus(tmp_path / "list.csv")[0].speaker == names.tidy(name)


@given(
    st.sampled_from(["list.csv", "wav.scp", "utt2spk", "segments"]), st.text(st.sampled_from('ua1.:,;-"\n \0|/\\~e'))
)
def test_any_text_gives_entries_or_a_clear_error(tmp_path, name, text):
    files = {
        "list.csv": "speaker,file,start,end\n",
        "wav.scp": "a a.wav\n",
        "utt2spk": "u s\n",
        "segments": "u a 0 1\n",
    }
    for file, content in files.items():
        (tmp_path / file).write_text(content + text * (file == name))
    try:
        assert all(entry.speaker for entry in read_corpus(tmp_path / name if name == "list.csv" else tmp_path))
    except InputError as error:
        assert str(tmp_path) in str(error) or "name" in str(error)

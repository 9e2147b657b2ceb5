import csv
import shutil
import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from clusters import cluster_of
from scipy.interpolate import interp1d
from scipy.optimize import brentq
from sklearn.metrics import roc_curve

import hubbub
from helpers import RATE, VOICES, json_lines, run, voice, write
from hubbub import InputError
from hubbub.lab.research import embedding
from hubbub.lab.research.trial_lists import read_trials

FILES = [f"{name}/later/{file}" for name in VOICES for file in ("1.wav", "2.flac")]
TRIALS = [(a, b, a.split("/")[0] == b.split("/")[0]) for a, b in combinations(FILES, 2)]
KALDI = {True: "target", False: "nontarget"}


def listed(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def score(trials, **options):
    return hubbub.score(trials, **{"engine": "builtin", **options})


@pytest.fixture(scope="module")
def voxceleb(tmp_path_factory):
    return listed(tmp_path_factory.mktemp("lists") / "veri.txt", (f"{int(same)} {a} {b}" for a, b, same in TRIALS))


@pytest.fixture(scope="module")
def scored(voxceleb, corpus):
    return score(voxceleb, root=corpus)


@pytest.mark.parametrize(
    "text",
    [
        "1 a.wav b.wav\n0 a.wav c.wav\n",
        "a.wav b.wav target\na.wav c.wav nontarget",
        "a.wav b.wav 1\r\n\r\na.wav  c.wav 0 \r\n",
        "\ufeff1\ta.wav b.wav\n0\ta.wav c.wav\n",
        "# dev trials\na.wav\tb.wav\ttgt\na.wav\tc.wav\timp\n",
        "My trials\n\nlabel,enroll,test\n1,a.wav,b.wav\n,,\n0,a.wav,c.wav\n",
        'File 1;File 2;Same speaker;\n"a.wav";"b.wav";TRUE;\n"a.wav";"c.wav";FALSE;\n',
        "modelid segmentid targettype\na.wav b.wav Target\na.wav c.wav NonTarget\n",
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(text, tmp_path):
    (tmp_path / "trials").write_bytes(text.encode())
    trials = read_trials(tmp_path / "trials")
    assert trials.names == ["a.wav", "b.wav", "c.wav"]
    assert trials.pairs.tolist() == [[0, 1], [0, 2]]
    assert trials.is_target.tolist() == [True, False]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("utt1 utt2 target\nutt3 utt4 nontarget", ["utt1", "utt2", "utt3", "utt4"]),
        ("enroll1 test1\nenroll7 test9", ["enroll1", "test1", "enroll7", "test9"]),
        ("1 a,b.wav c.wav", ["a,b.wav", "c.wav"]),
        ('1 "a b.wav" c.wav', ["a b.wav", "c.wav"]),
        ("a b.wav\tc d.wav", ["a b.wav", "c d.wav"]),
        ("1 0 target\n1 2 nontarget", ["1", "0", "2"]),
    ],
)
def test_names_are_not_taken_for_headings_labels_or_separators(text, names, tmp_path):
    assert read_trials(listed(tmp_path / "trials", [text])).names == names


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no trials"),
        ("1 a b\n0 a c\n1 a", "line 3 is not a trial"),
        ("1 a b\n0 a c\n2 a d", "line 3: '2' is not a label"),
        ("1,a,b\n#N/A,a,c", "line 2: '#N/A' is not a label"),
        ("a b 0.73", "'0.73' is not a label"),
    ],
)
def test_a_line_that_is_no_trial_is_named(text, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read_trials(listed(tmp_path / "trials", [text]))


def test_scores_are_the_cosines_of_the_embeddings(scored, corpus):
    embedded = hubbub.embed([corpus], engine="builtin")
    np.testing.assert_allclose(scored.scores, [embedded[a] @ embedded[b] for a, b, _ in TRIALS], atol=2e-6)
    assert scored.eer < 5


def test_the_command_agrees_with_scikit_learn_in_noise(voxceleb, corpus, scored, tmp_path):
    options = ("--root", corpus, "--engine", "builtin", "--noise", "white", "--snr", "-22", "--json")
    files = ("-o", tmp_path / "scores.csv", "--plot", tmp_path / "det.png")
    *trials, summary = json_lines(run("score", voxceleb, *options, *files))
    assert [(trial["enrolment"], trial["test"], trial["target"]) for trial in trials] == TRIALS
    scores = [trial["score"] for trial in trials]
    false_accepts, hits, _ = roc_curve([same for _, _, same in TRIALS], scores)
    eer = brentq(lambda rate: 1 - rate - interp1d(false_accepts, hits)(rate), 0, 1)
    assert summary["eer"] == pytest.approx(100 * eer, abs=1e-6)
    assert summary["eer"] > scored.eer
    assert summary["min_dcf"] == pytest.approx(min(1 - hits + 99 * false_accepts))
    with (tmp_path / "scores.csv").open() as file:
        assert [float(row["score"]) for row in csv.DictReader(file)] == scores
    assert (tmp_path / "det.png").read_bytes().startswith(b"\x89PNG")


def test_a_cluster_adds_the_same_noise(voxceleb, corpus):
    with cluster_of(1) as cluster:
        there = score(voxceleb, root=corpus, noise=["white", "pink"], snr=0, scheduler=cluster.scheduler_address)
    np.testing.assert_array_equal(there.scores, score(voxceleb, root=corpus, noise=["white", "pink"], snr=0).scores)


def test_a_list_without_labels_gets_its_scores(corpus, scored, tmp_path):
    trials = listed(tmp_path / "trials", [" ".join(TRIALS[0][:2])])
    done = run("score", trials, "--engine", "builtin", cwd=corpus)
    assert done.stdout.split() == [*TRIALS[0][:2], f"{scored.scores[0]:.6f}"]


@pytest.mark.parametrize(
    "spell",
    [
        lambda name: name.replace("/", "\\"),
        str.upper,
        lambda name: name.rpartition(".")[0] + ".m4a",
        lambda name: name.rpartition(".")[0].replace("/", "-"),
    ],
)
def test_names_are_found_as_lists_spell_them(spell, corpus, scored, tmp_path):
    trials = listed(tmp_path / "trials", (f"{spell(a)} {spell(b)}" for a, b, _ in TRIALS[:3]))
    np.testing.assert_array_equal(score(trials, root=corpus).scores, scored.scores[:3])


def test_kaldi_ids_and_speakers_come_from_data_folders(corpus, tmp_path):
    for folder, files in (("enrol", ["first/enrol.wav", "later/1.wav"]), ("test", ["later/2.flac"])):
        (tmp_path / folder).mkdir()
        ids = {f"{name}-{folder}{n}": (name, file) for name in VOICES[:2] for n, file in enumerate(files)}
        listed(tmp_path / folder / "wav.scp", (f"{key} {corpus / name / file}" for key, (name, file) in ids.items()))
        listed(tmp_path / folder / "utt2spk", (f"{key} {name}" for key, (name, _) in ids.items()))
    trials = listed(tmp_path / "test/trials", (f"cori {name}-test0 {KALDI[name == 'cori']}" for name in VOICES[:2]))
    own = hubbub.embed(corpus / "cori", engine="builtin")
    mean = own["first/enrol.wav"] + own["later/1.wav"]
    scores = score(trials, root=[tmp_path / "enrol", tmp_path / "test/wav.scp"])
    assert scores.scores[0] == pytest.approx(mean @ own["later/2.flac"] / np.linalg.norm(mean), abs=2e-6)
    with pytest.raises(InputError, match="on both sides"):
        score(trials)


def test_a_bad_file_costs_only_its_own_trials(voxceleb, corpus, scored, tmp_path):
    root = shutil.copytree(corpus, tmp_path / "root")
    (root / FILES[0]).write_text("not audio")
    (root / FILES[2]).unlink()
    done = run("score", voxceleb, "--root", root, "--engine", "builtin", "--json", status=2)
    *trials, summary = json_lines(done)
    assert [name for name in FILES if name in done.stderr] == [FILES[0], FILES[2]]
    assert summary["unscored"] == 17
    assert trials[-1]["score"] == scored.scores[-1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"root": ()}, "10 of the list's 10 names"),
        ({"root": "absent"}, "neither a folder"),
        ({"snr": 5}, "go together"),
        ({"snr": 500, "noise": "white"}, "within ±100"),
        ({"target_prior": 1}, "prior"),
        ({"output": f"{__file__}/scores.txt"}, "cannot be written"),
        ({"plot": "det.txt"}, "picture"),
    ],
)
def test_bad_options_are_refused(voxceleb, corpus, options, cause):
    with pytest.raises(InputError, match=cause):
        score(voxceleb, **{"root": corpus, **options})


def test_the_list_is_never_overwritten(voxceleb, corpus):
    with pytest.raises(InputError, match="one of the inputs"):
        score(voxceleb, root=corpus, output=voxceleb)


def test_many_trials_embed_each_file_once_in_little_memory(tmp_path, monkeypatch):
    for number in range(20):
        write(tmp_path / f"{number}.wav", voice(VOICES[number % 5], "enrol")[number * 9000 :][:RATE])
    pairs = np.random.default_rng(0).integers(20, size=(100_000, 2))
    trials = listed(tmp_path / "trials", (f"{int(a % 5 == b % 5)} {a}.wav ./{b}.wav" for a, b in pairs))
    calls, embed_one = [], embedding._embed
    monkeypatch.setattr(embedding, "_embed", lambda *arguments: calls.append(1) or embed_one(*arguments))
    tracemalloc.start()
    scores = score(trials)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(scores) == 100_000
    assert len(calls) == 20
    assert peak < 40e6  # both sides of all trials at once would take 150 MB

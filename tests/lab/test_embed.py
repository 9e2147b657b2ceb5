import os
import shutil

import kaldiio
import numpy as np
import pytest
from clusters import cluster_of

import hubbub
from helpers import RATE, VOICES, run, voice, write
from hubbub import AudioError, EngineError, InputError
from hubbub.lab.research.keys import keyed_recordings


def embed(*sources, **options):
    return hubbub.embed(list(sources), engine="builtin", **options)


@pytest.fixture(scope="module")
def embedded(corpus):
    return hubbub.embed(corpus, engine="builtin")


def test_each_voice_is_nearest_to_itself(embedded):
    enrolled = np.array([embedded[f"{name}/first/enrol.wav"] for name in VOICES])
    assert [VOICES[(enrolled @ embedded[f"{name}/later/1.wav"]).argmax()] for name in VOICES] == list(VOICES)
    np.testing.assert_allclose(np.linalg.norm(embedded.vectors, axis=1), 1, atol=1e-5)


def test_an_array_gives_the_embedding_of_its_file(embedded):
    (vector,) = hubbub.embed(voice("john"), sample_rate=RATE, engine="builtin").values()
    np.testing.assert_allclose(vector, embedded["john/later/1.wav"], atol=1e-5)


def test_the_command_writes_an_npz_and_passes_over_bad_files(corpus, embedded, tmp_path):
    folder = shutil.copytree(corpus / "john", tmp_path / "john")
    (folder / "bad.wav").write_text("not audio")
    write(folder / "silent.wav", np.zeros(RATE))
    done = run("embed", folder, "-o", tmp_path / "out.npz", "--engine", "builtin", status=2)
    assert "bad.wav" in done.stderr
    assert "silent.wav: it is silent" in done.stderr
    with np.load(tmp_path / "out.npz") as saved:
        assert list(saved) == ["first/enrol.wav", "later/1.wav", "later/2.flac"]
        np.testing.assert_array_equal(saved["later/2.flac"], embedded["john/later/2.flac"])


def test_kaldiio_reads_the_ark_and_its_scp_from_any_folder(corpus, embedded, tmp_path):
    (tmp_path / "wav.scp").write_text("".join(f"{name}-1 {corpus / name}/later/1.wav\n" for name in VOICES))
    run("embed", "wav.scp", "-o", "out/x.ark", "--engine", "builtin", cwd=tmp_path)
    for read in (dict(kaldiio.load_ark(str(tmp_path / "out/x.ark"))), kaldiio.load_scp(str(tmp_path / "out/x.scp"))):
        assert list(read) == [f"{name}-1" for name in VOICES]
        np.testing.assert_array_equal(read["norman-1"], embedded["norman/later/1.wav"])


def test_the_wav_scp_is_never_overwritten(corpus, tmp_path):
    (tmp_path / "wav.scp").write_text(f"a {corpus}/john/later/1.wav\n")
    assert "one of the inputs" in run("embed", tmp_path, "-o", tmp_path / "wav.ark", status=2).stderr


def test_awkward_names_keep_their_own_keys(tmp_path):
    names = ["a b.wav", "a%20b.wav", "a_b.wav", "file.wav", "é.wav"]
    for name in names:
        write(tmp_path / "in" / name, voice("cori")[:RATE])
    embeddings = embed(tmp_path / "in")
    embeddings.save(tmp_path / "x.ark")
    embeddings.save(tmp_path / "x.npz")
    assert list(kaldiio.load_scp(str(tmp_path / "x.scp"))) == ["a%20b.wav", "a%2520b.wav", *names[2:]]
    with np.load(tmp_path / "x.npz") as saved:
        assert list(saved) == names


def test_keys_grow_only_where_they_would_clash(corpus, monkeypatch):
    monkeypatch.chdir(corpus)
    assert list(keyed_recordings(["john/later/1.wav", "cori/later/2.flac"])) == ["1.wav", "2.flac"]
    assert list(keyed_recordings(["john/later/1.wav", "cori/later/1.wav"])) == ["john/later/1.wav", "cori/later/1.wav"]
    assert list(keyed_recordings(["john/later", "./john/later/1.wav"])) == ["1.wav", "2.flac"]


def test_kaldi_segments_are_embedded_one_by_one(embedded, tmp_path):
    write(tmp_path / "both.wav", np.concatenate([voice("cori")[: 3 * RATE], voice("john")]))
    (tmp_path / "wav.scp").write_text("rec both.wav\n")
    (tmp_path / "segments").write_text("first rec 0 3\nsecond rec 3 -1\n")
    np.testing.assert_allclose(embed(tmp_path)["second"], embedded["john/later/1.wav"], atol=1e-5)


def test_a_channel_is_embedded_alone(embedded, tmp_path):
    john = voice("john")
    path = write(tmp_path / "call.wav", np.stack([np.resize(voice("cori"), len(john)), john], 1))
    np.testing.assert_allclose(embed(path, channel=2)["call.wav"], embedded["john/later/1.wav"], atol=1e-5)


def test_a_clip_in_which_no_speech_is_found_is_embedded_whole(caplog):
    hiss = np.random.default_rng(0).normal(0, 0.1, 2 * RATE)
    assert len(embed(hiss, sample_rate=RATE)) == 1
    assert "embedded whole" in caplog.text


def test_what_cannot_give_embeddings_is_refused(corpus, tmp_path):
    with pytest.raises(EngineError, match="gmm makes no embeddings"):
        hubbub.embed(corpus, engine="gmm")
    with pytest.raises(AudioError, match="absent"):
        embed(tmp_path / "absent.wav")
    with pytest.raises(InputError, match="No recordings"):
        embed()
    assert ".npz or .ark" in run("embed", corpus, "-o", tmp_path / "x.txt", status=2).stderr
    run("embed", "absent.wav", "-o", tmp_path / "x.npz", "--engine", "builtin", status=2)
    assert not list(tmp_path.iterdir())


def test_a_cluster_that_cannot_see_the_files_gives_the_same_embeddings(corpus, embedded, monkeypatch):
    with cluster_of(1) as cluster:
        monkeypatch.chdir(corpus)  # the worker stays where it was, so these relative paths mean nothing to it
        there = embed(os.curdir, scheduler=cluster.scheduler_address)
        own = hubbub.embed("john", engine=lambda samples: samples[:4], scheduler=cluster.scheduler_address)
    np.testing.assert_array_equal(there.vectors, embedded.vectors)
    assert own.vectors.shape == (3, 4)

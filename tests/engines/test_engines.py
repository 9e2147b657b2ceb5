import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

from helpers import CAMPPLUS, RATE, SHARED, VOICES, heard, json_lines, kaldi_fbank, needs_shared, run, voice
from hubbub import EngineError, Gallery, InputError, Recording, compare
from hubbub.base.checksums import checksum
from hubbub.base.folders import DATA
from hubbub.base.networks import open_network, open_prepared
from hubbub.engines import open_engine
from hubbub.engines.neural.backend import unit
from hubbub.engines.neural.front_ends import WESPEAKER
from hubbub.engines.neural.known_models import KNOWN_MODELS, KnownModel
from hubbub.engines.neural.loading import open_as_it_is, recognise
from hubbub.engines.neural.rewrite import gate_per_segment
from hubbub.features import mfcc
from hubbub.speech.mask import analyse


def reference_features(samples, window="povey"):
    log = kaldi_fbank(samples, window)
    return (log - log.mean(0))[None]


def toy_model(path, input_name="feats", bands=80, seed=0):
    """An export whose embedding is a mixture of each band's mean magnitude."""
    weights = numpy_helper.from_array(np.random.default_rng(seed).normal(size=(bands, 16)).astype(np.float32), "w")
    nodes = [
        helper.make_node("Abs", [input_name], ["size"]),
        helper.make_node("ReduceMean", ["size"], ["mean"], axes=[1], keepdims=0),
        helper.make_node("MatMul", ["mean", "w"], ["embs"]),
    ]
    ends = [
        helper.make_tensor_value_info(n, TensorProto.FLOAT, s)
        for n, s in ((input_name, ["B", "T", bands]), ("embs", ["B", 16]))
    ]
    graph = helper.make_graph(nodes, "toy", ends[:1], ends[1:], [weights])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8), path)
    return str(path)


@pytest.mark.parametrize(("input_name", "window", "scale"), [("feats", "hamming", 32768), ("feature", "povey", 1)])
def test_each_family_of_export_gets_the_features_it_was_trained_on(tmp_path, input_name, window, scale):
    samples = voice("john")[:RATE] + np.random.default_rng(0).normal(0, 0.01, RATE).astype(np.float32)
    feed = open_engine(toy_model(tmp_path / "toy.onnx", input_name)).feed(analyse(samples))[input_name]
    assert np.abs(feed - reference_features(samples * scale, window))[:, 1:-1].mean() < 0.02


def test_an_uncalibrated_model_ranks_but_names_nobody(tmp_path):
    with Gallery(None, engine=toy_model(tmp_path / "toy.onnx")) as gallery:
        for name in VOICES[:3]:
            gallery.enroll(name, heard(voice(name)))
        result = gallery.identify(heard(voice("john")))
        assert result.outcome == "unknown"
        assert result.confidence is None
        assert result.candidates[0].speaker == "john"
        assert re.search("calibrate.*--closed-set", result.reason)
        assert not gallery.verify("john", heard(voice("john")))
        assert gallery.identify(heard(voice("john")), closed_set=True).speaker == "john"


def test_a_gallery_refuses_a_model_that_was_swapped_under_it(tmp_path):
    model, path = toy_model(tmp_path / "toy.onnx"), tmp_path / "g.db"
    with Gallery(path, engine=model) as gallery:
        gallery.enroll("john", heard(voice("john")))
    toy_model(tmp_path / "toy.onnx", seed=1)
    with Gallery(path) as gallery:
        with pytest.raises(EngineError, match="no longer the model"):
            gallery.identify(heard(voice("john")))
        gallery.switch_engine(model)
        assert gallery.identify(heard(voice("john"))).candidates[0].score == pytest.approx(1)


def test_files_that_are_no_speaker_model_are_refused(tmp_path):
    (tmp_path / "text.onnx").write_text("hello")
    for spec in (
        tmp_path / "text.onnx",
        tmp_path / "missing.onnx",
        toy_model(tmp_path / "40.onnx", bands=40),
        DATA / "speech_mask.onnx",
    ):
        with pytest.raises(EngineError, match=re.escape(str(spec))):
            open_engine(str(spec))


def test_a_copy_of_a_known_model_gets_its_calibration(tmp_path):
    assert open_engine(Path(shutil.copy(DATA / "voiceprint.onnx", tmp_path / "mine"))).family == "builtin"


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("ecapa", "No engine"),
        ("vq:size=12", "power of two"),
        ("vq:colour=red", "features, size, offset"),
        ("vq:offset=nan", "offset"),
        ("gmm:deltas=yes", "whole number"),
        ("gmm:covariance=round", "diagonal or full"),
        ("builtin:size=2", "no options"),
    ],
)
def test_bad_engine_names_say_what_is_allowed(spec, cause):
    with pytest.raises(EngineError, match=cause):
        open_engine(spec)


def test_options_have_one_spelling():
    assert open_engine("VQ: offset=1e3, Features=PLP, size=8").spec == "vq:features=plp,offset=1000"


@needs_shared
@pytest.mark.parametrize("seconds", [1, 2.5, 4])
def test_campplus_agrees_with_the_reference_pipeline(seconds):
    samples = Recording(SHARED / "formats/lhotse_2412-153948-0001.flac", start=1, end=1 + seconds).read()
    features = reference_features(samples)
    expected = unit(open_network(CAMPPLUS).run(None, {"x": features})[0][0])
    rewritten = unit(open_network(gate_per_segment(CAMPPLUS.read_bytes())).run(None, {"x": features})[0][0])
    np.testing.assert_allclose(rewritten, expected, atol=1e-4)
    assert open_as_it_is(CAMPPLUS).embed(analyse(samples)) @ expected > 0.999
    fast = open_engine(str(CAMPPLUS))
    assert fast.family == "campplus"
    assert fast.embed(analyse(samples)) @ expected > 0.975


@needs_shared
def test_tuning_leaves_a_model_in_eight_bits_that_the_engine_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("HUBBUB_CACHE", str(tmp_path))
    engine = recognise(CAMPPLUS, None)
    (tuned,) = tmp_path.glob("*-fast*.onnx")
    operators = Counter(node.op_type for node in onnx.load(tuned).graph.node)
    assert operators["AveragePool"] == 0  # the gates are computed once per segment
    assert operators["QLinearConv"] > 10 * operators["Conv"]
    piece = analyse(voice("john"))
    np.testing.assert_array_equal(engine.embed(piece), open_as_it_is(tuned).embed(piece))
    np.testing.assert_array_equal(recognise(CAMPPLUS, None).embed(piece), engine.embed(piece))


def test_a_prepared_graph_gives_the_same_answers_and_is_replaced_if_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("HUBBUB_CACHE", str(tmp_path))
    model, feed = DATA / "voiceprint.onnx", open_engine("builtin").feed(analyse(voice("john")))
    expected = open_network(model).run(None, feed)
    open_prepared(model)
    (prepared,) = (tmp_path / "prepared").glob(f"{checksum(model)[:32]}*")
    np.testing.assert_array_equal(open_prepared(model).run(None, feed), expected)
    prepared.write_bytes(b"")
    np.testing.assert_array_equal(open_prepared(model).run(None, feed), expected)
    assert prepared.stat().st_size > 0
    monkeypatch.setenv("HUBBUB_CACHE", str(prepared / "cannot be made"))
    np.testing.assert_array_equal(open_prepared(model).run(None, feed), expected)


def test_a_new_model_is_one_row(tmp_path):
    KNOWN_MODELS.append(KnownModel(("toy",), Path(toy_model(tmp_path / "toy.onnx", "x")), WESPEAKER))
    try:
        with Gallery(tmp_path / "g.db", engine="Toy") as gallery:
            for name in VOICES[:2]:
                gallery.enroll(name, heard(voice(name)))
        with Gallery(tmp_path / "g.db") as gallery:
            assert gallery.engine == "toy"
            assert gallery.identify(heard(voice("john")), closed_set=True).speaker == "john"
        assert open_engine("toy").front_end == WESPEAKER
        with pytest.raises(EngineError, match="builtin, toy, gmm"):
            open_engine("another")
    finally:
        KNOWN_MODELS.pop()


@pytest.mark.parametrize("module", ["hubbub.speech.mask", "hubbub.engines", "hubbub.gallery"])
def test_telemetry_is_off_before_onnxruntime_loads(module):
    program = f"""
import os, sys
def stop_at_onnxruntime(event, details):
    if event == "import" and details[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
        os._exit(0)
sys.addaudithook(stop_at_onnxruntime)
import {module}
"""
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment, text=True) == "1\n"


@pytest.mark.parametrize("covariance", ["diagonal", "full"])
def test_gmm_scores_are_log_likelihoods_as_good_as_scikit_learns(covariance):
    engine, frames = open_engine(f"gmm:components=8,covariance={covariance}"), mfcc(voice("cori", "enrol"))
    theirs = GaussianMixture(8, covariance_type=covariance[:4], random_state=0).fit(frames).score(frames)
    assert engine.score(engine.train(frames)[None], frames)[0] == pytest.approx(theirs, abs=0.4)


def test_gmm_recovers_a_known_mixture():
    random, means = np.random.default_rng(0), [[-6, 0], [6, 3]]
    frames = np.concatenate([random.normal(means[0], 1, (3000, 2)), random.normal(means[1], 2, (1000, 2))]).astype("f")
    parts = [
        np.log(w) + multivariate_normal(m, v).logpdf(frames)
        for w, m, v in zip((0.75, 0.25), means, (1, 4), strict=True)
    ]
    engine = open_engine("gmm:components=2")
    assert engine.score(engine.train(frames)[None], frames)[0] == pytest.approx(logsumexp(parts, 0).mean(), abs=0.01)


def test_lbg_finds_four_points_and_scores_by_distance():
    points, engine = np.array([[0, 0], [1, 1], [10, 10], [11, 11]], np.float32), open_engine("vq:size=4")
    codebook = engine.train(np.repeat(points, 5, 0))
    np.testing.assert_allclose(sorted(codebook.tolist()), points)
    assert engine.score(codebook[None], np.array([[-3, -4], [11, 12]], np.float32))[0] == pytest.approx(-np.log(13))


@pytest.mark.parametrize(
    "spec", ["gmm", "gmm:deltas=2,covariance=full,components=8", "vq:size=32", "vq:features=plp,size=64"]
)
def test_the_papers_engines_work_through_the_gallery(spec):
    with Gallery(None, engine=spec) as gallery, Gallery(None, engine=spec) as twin:
        for name in VOICES:
            small = gallery.identify(heard(voice("cori"))) if name == VOICES[-1] else None
            for each in (gallery, twin):
                each.enroll(name, heard(voice(name, "enrol")))
        assert small.outcome == "unknown"
        assert "too small" in small.reason
        results = [gallery.identify(heard(voice(name))) for name in VOICES]
        assert [result.candidates[0].speaker for result in results] == list(VOICES)
        assert results == [twin.identify(heard(voice(name))) for name in VOICES]
        assert any(results)
        assert not gallery.verify("john", heard(voice("cori")))


@pytest.mark.parametrize("spec", ["gmm", "vq:size=32", "vq:features=plp,size=64"])
def test_the_papers_engines_name_the_voice_in_a_timeline(spec):
    """Not so a gmm of few components: its scores lie closer together than those that the rule was fitted to."""
    with Gallery(None, engine=spec) as gallery:
        for name in VOICES:
            gallery.enroll(name, heard(voice(name, "enrol")))
        assert {turn.speaker for turn in gallery.timeline(heard(voice("john", "enrol"))).turns} == {"john"}


def test_the_papers_engines_cannot_compare_two_files():
    with pytest.raises(EngineError, match="too few"):
        compare(heard(voice("john")), heard(voice("john")), engine="gmm")


@needs_shared
def test_vq_identifies_half_second_words(tmp_path):
    digits, gallery = SHARED / "speech/digits", ("--gallery", tmp_path / "g.db")
    speakers = [folder.name for folder in sorted(digits.iterdir())]
    rows = [f"{s},{digits / s / f'{word}_{s}_{n}.wav'},{word}" for s in speakers for word in (3, 7) for n in range(5)]
    (tmp_path / "words.csv").write_text("\n".join(["speaker,file,word", *rows]))
    run("enroll", "--from", tmp_path / "words.csv", "--engine", "vq", *gallery)
    probes = {str(digits / s / f"7_{s}_{n}.wav"): s for s in speakers for n in range(10, 20)}
    results = json_lines(run("identify", *probes, "--word", "7", "--closed-set", "--json", *gallery))
    assert np.mean([result["speaker"] == probes[result["file"]] for result in results]) >= 0.9
    with Gallery(gallery[1]) as opened, pytest.raises(InputError, match="word"):
        opened.identify(next(iter(probes)), word="9")

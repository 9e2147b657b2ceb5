import json
import time

import numpy as np
import pytest
from clusters import cluster_of
from scipy.signal import butter, sosfilt, welch

from helpers import RATE, write
from hubbub import EngineError, InputError, evaluate


def spectrum(samples):
    level = np.log(welch(samples, nperseg=256)[1] + 1e-12)
    return np.diff(level)


def high_pass(samples):
    return sosfilt(butter(8, 150, "highpass", fs=RATE, output="sos"), samples)


def test_a_function_is_an_engine_like_any_other(corpus, tmp_path):
    study = evaluate(corpus, engine=[spectrum, "builtin"], probe_seconds=1.5, output=tmp_path)
    assert study.metric("error", spectrum).value < 40  # guessing would err 75 %
    assert study.metric("eer", "spectrum").value < 30
    assert np.isnan(study.metric("missed", spectrum).value)
    assert "spectrum (at its best threshold) misses" in (tmp_path / "report.html").read_text("utf-8")
    assert json.loads((tmp_path / "settings.json").read_text())["command"] is None


def test_a_denoiser_runs_in_front_of_an_engine(corpus, tmp_path):
    rumble = sosfilt(butter(8, 80, fs=RATE, output="sos"), np.random.default_rng(0).normal(0, 0.3, 8 * RATE))
    options = {"noise": write(tmp_path / "rumble.wav", rumble, subtype="FLOAT"), "snr": -25, "engine": "gmm"}
    study = evaluate(corpus, preprocess=[None, high_pass], probe_seconds=1.5, **options)
    assert study.metric("error", "high_pass + gmm", -25).value < study.metric("error", "gmm", -25).value - 20


def test_a_function_may_keep_state_and_change_its_input(corpus):
    busy, kinds = [], set()

    def careless(samples):
        busy.append(1)
        time.sleep(0.001)
        kinds.add((len(busy), samples.dtype.name, samples.ndim))
        result, samples[:] = samples.copy(), 0
        busy.pop()
        return result

    study = evaluate(corpus, noise="white", snr=["clean", 10], preprocess=[careless, None])
    assert kinds == {(1, "float32", 1)}
    assert (study.metric("cllr", "careless + builtin", 10) - study.metric("cllr", "builtin", 10)).value == 0
    with pytest.raises(InputError, match="Choose from careless"):
        study.metric("eer", spectrum)


def test_lambdas_are_told_apart_and_reach_a_cluster(corpus):
    engines = [lambda samples: np.abs(np.fft.rfft(samples, 64)), lambda samples: np.abs(np.fft.rfft(samples, 256))]
    with cluster_of(1) as cluster:
        there = evaluate(corpus, engine=engines, preprocess=np.tanh, scheduler=cluster.scheduler_address)
    assert there.scores.engines == ["tanh + <lambda>", "tanh + <lambda> 2"]
    assert there.scores.trials == evaluate(corpus, engine=engines, preprocess=np.tanh).scores.trials


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda samples: None, "NoneType"),
        (lambda samples: np.ones((3, 4)), r"shape \(3, 4\)"),
        (lambda samples: "text", "no array of numbers"),
        (lambda samples: [np.nan, 1], "NaN"),
        (lambda samples: samples, "for one clip and"),
    ],
)
def test_a_function_that_gives_no_embedding_is_told_so(corpus, function, cause):
    with pytest.raises(EngineError, match=cause):
        evaluate(corpus, engine=function)

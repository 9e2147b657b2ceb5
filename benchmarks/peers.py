"""Search, features and the papers' methods beside other tools, in one run."""

import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from corpora import read_joined
from identifiers import paper_cepstra
from inputs import Inputs
from timing import seconds, show

import hubbub
from hubbub.audio.mixing import Noise, SnrRule, mix_samples
from hubbub.base.units import RATE, Array
from hubbub.base.workers import Cores
from hubbub.corpus import read_corpus
from hubbub.engines.neural.backend import unit
from hubbub.engines.utterance import Utterance
from hubbub.features import mfcc, plp
from hubbub.gallery.derived import DerivedTables
from hubbub.gallery.store import Store
from hubbub.lab.conditions import CLEAN, Mixer, conditions_for
from hubbub.lab.grid import Cell, Setup
from hubbub.lab.running import run
from hubbub.lab.scores import Scores
from hubbub.lab.trials import Plan, Probe, group, make_plan
from hubbub.recognition.recogniser import Recogniser
from hubbub.recognition.voiceprints import WIDE, Voiceprint
from hubbub.speech.pieces import find_speech


def fill(path: Path, engine: str, count: int, clip: Array) -> None:
    """A gallery of one real speaker, and random voiceprints with no audio."""
    with hubbub.Gallery(path, engine=engine) as gallery:
        gallery.enroll("real", clip, sample_rate=RATE)
        opened = gallery.recogniser().engine
    store, random = Store(path), np.random.default_rng(0)
    tables = DerivedTables(store, opened)
    with store.writing():
        real = tables.stacks("")
        vectors = unit(random.standard_normal((count - 1, real[WIDE].values.shape[1]), np.float32))
        for number, vector in enumerate(vectors):
            voiceprints = [Voiceprint("", vector, stack.profiles[0], band) for band, stack in real.items()]
            tables.add_voiceprints(store.add_speaker(f"speaker {number}")[0], voiceprints)
    store.close()


def _open(path: Path) -> Recogniser:
    return hubbub.Gallery(path).recogniser()


def search(inputs: Inputs, work: Path) -> None:
    """100,000 voiceprints. sherpa-onnx's manager copies its matrix at each addition, so filling it takes minutes."""
    import sherpa_onnx

    clip = hubbub.Recording(inputs.speech_files()[0], end=3).read()
    for name, engine in reversed(inputs.engines().items()):
        fill(path := work / f"large-{name}.db", engine, 100_000, clip)
        opening = seconds(partial(_open, path))
        recogniser = _open(path)
        utterance = Utterance.of(find_speech([clip]), recogniser.engine)
        searching = seconds(partial(recogniser.identify, utterance))
        print(f"{name}: opens in {show(opening)}, searches in {show(searching)}")
    manager, query = (
        sherpa_onnx.SpeakerEmbeddingManager(recogniser.voiceprints.shape[1]),
        recogniser.voiceprints[0].tolist(),
    )
    start = time.perf_counter()
    for name, vector in zip(recogniser.names, recogniser.voiceprints, strict=True):
        manager.add(name, vector.tolist())
        if time.perf_counter() - start > 90:
            break
    print(f"sherpa-onnx, {manager.num_speakers} voiceprints: {show(seconds(lambda: manager.search(query, 0.6)))}")


def cepstra(inputs: Inputs, work: Path) -> None:
    import librosa
    import python_speech_features as psf
    from spafe.features import mfcc as spafe_mfcc
    from spafe.features import rplp as spafe_plp
    from spafe.utils.preprocessing import SlidingWindow

    speech = read_joined(inputs.speech_files()[:20])
    speech += np.random.default_rng(0).normal(0, 1e-5, len(speech))  # spafe's PLP fails on digital silence
    window = SlidingWindow(0.02, 0.01, "hamming")
    sizes: dict[str, Any] = {"n_fft": 512, "win_length": 320, "hop_length": 160}
    jobs: dict[str, Any] = {
        "MFCC, hubbub": mfcc,
        "MFCC, librosa": lambda x: librosa.feature.mfcc(y=x, sr=RATE, n_mfcc=13, n_mels=26, window="hamming", **sizes),
        "MFCC, python_speech_features": lambda x: psf.mfcc(x, RATE, 0.02, 0.01, 13, 26, winfunc=np.hamming),
        "MFCC, spafe": lambda x: spafe_mfcc.mfcc(x, RATE, 13, window=window, nfilts=26),
        "PLP, hubbub": plp,
        "PLP, spafe": lambda x: spafe_plp.plp(x, RATE, 13, window=window),
    }
    for name, job in jobs.items():
        job(speech[:RATE])
        times = [seconds(partial(job, np.resize(speech, length * RATE)), 1) for length in (1, 3600)]
        print(f"{name}: 1 s in {show(times[0])}, an hour in {show(times[1])}", flush=True)


def grid(inputs: Inputs, work: Path) -> None:
    """The first paper's grid: 5 noises, 3 SNRs and clean, with and without deltas."""
    from sklearn.mixture import GaussianMixture

    corpus, sizes = inputs.table(work), {"probes": 1, "strangers": 0}
    noises = inputs.paper_noises()
    options: dict[str, Any] = {
        "noise": noises,
        "snr": ["clean", 10, 15, 20],
        "engine": ["gmm", "gmm:deltas=2"],
        **sizes,
    }
    print(f"hubbub, with its report: {show(seconds(lambda: hubbub.evaluate(corpus, output=work / 'grid', **options)))}")

    def features(samples: Array) -> list[Array]:
        plain = paper_cepstra(samples)
        return [plain, np.hstack([plain[2:], plain[2:] - plain[:-2]])]

    def usual_way() -> list[int]:
        plan = make_plan(read_corpus(corpus), enrol_seconds=24, probe_seconds=3, seed=0, **sizes)
        enrolled = [features(np.concatenate([e.recording.read() for e in own])) for own in plan.enrolment.values()]
        models = [[GaussianMixture(32, covariance_type="diag", random_state=0).fit(x) for x in own] for own in enrolled]
        conditions = [(None, 0), *((noise, snr) for noise in map(Noise.load, noises) for snr in (10, 15, 20))]
        return [
            int(np.argmax([own[kind].score(x) for own in models]))
            for clip in (probe.entry.recording.read() for probe in plan.probes)
            for condition in conditions
            for kind, x in enumerate(features(mix_samples(clip, *condition).samples))
        ]

    print(f"python_speech_features and scikit-learn: {show(seconds(usual_way))}")


def words(inputs: Inputs, work: Path) -> None:
    """`vq` at size 8 on three repetitions, clean and at 14 dB. The later repetitions are the probes."""
    noises = {path.stem: str(path) for path in inputs.noises()}
    conditions = conditions_for(noises, [CLEAN.snr_db, 14])
    for corpus in inputs.words:
        tokens = [
            own for said in group(read_corpus(corpus), "speaker").values() for own in group(said, "word").values()
        ]
        probes = [Probe(entry, "same") for own in tokens for entry in own[3:]]
        plan = Plan(group((entry for own in tokens for entry in own[:3]), "speaker"), probes, [])
        cells = [Cell(engine, condition) for engine in ("vq", "vq:offset=1000") for condition in conditions]
        setup = Setup(cells, Mixer.load(noises, [], plan.rates(), True, SnrRule.LONG_TERM, 0))
        scores = Scores(*run(plan, setup, Cores()), 0)
        for engine in scores.engines:
            print(corpus.name, engine, {c.noise: round(scores.error(engine, c).value, 1) for c in conditions})

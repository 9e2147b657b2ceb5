"""hubbub and its peers as speaker identifiers, each at its default settings.

Each takes its option, a folder with enrol/NAME/voice.wav and probes/, and the probes' paths.
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from corpora import RATE, Array, read
from timing import HUBBUB

os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}  # for the peers

SHERPA_THRESHOLD = 0.6  # that of its identification example
RESEMBLYZER_THRESHOLD = 0.75  # what its diarisation demo calls confident


@dataclass(frozen=True)
class Answer:
    best: str | None
    score: float
    is_named: bool


def run_hubbub(*arguments: object) -> str:
    return subprocess.check_output([*HUBBUB, *map(str, arguments)], text=True)


def new_gallery(folder: Path) -> Path:
    return Path(tempfile.mkdtemp(dir=folder), "voices.db")


def hubbub(engine: str, folder: Path, probes: list[Path]) -> list[Answer]:
    """Through the command line, so its start-up counts."""
    gallery = new_gallery(folder)
    run_hubbub("enroll", "--from", folder / "enrol", "--engine", engine, "--gallery", gallery)
    lines = run_hubbub("identify", folder / "probes", "--json", "--gallery", gallery).splitlines()
    answers = {}
    for result in map(json.loads, lines):
        best: dict[str, Any] = result["candidates"][0] if result["candidates"] else {"speaker": None, "score": -np.inf}
        answers[Path(result["file"]).name] = Answer(best["speaker"], best["score"], result["outcome"] == "match")
    return [answers[probe.name] for probe in probes]


def sherpa(model: str, folder: Path, probes: list[Path]) -> list[Answer]:
    """sherpa-onnx on two threads."""
    return _by_cosine(_sherpa_embedder(model, threads=2), SHERPA_THRESHOLD, folder, probes)


def sherpa_workers(model: str, folder: Path, probes: list[Path]) -> list[Answer]:
    """sherpa-onnx as two workers of one thread each, which is faster."""
    return _by_cosine(_sherpa_embedder(model, threads=1), SHERPA_THRESHOLD, folder, probes, workers=2)


def plain(model: str, folder: Path, probes: list[Path]) -> list[Answer]:
    """Cosine scores on the features that the model was trained with, at sherpa-onnx's threshold."""
    import kaldi_native_fbank
    import onnxruntime

    session, options = onnxruntime.InferenceSession(model), kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither = 0
    options.mel_opts.num_bins = 80

    def embed(samples: Array) -> Array:
        bank = kaldi_native_fbank.OnlineFbank(options)
        bank.accept_waveform(RATE, samples)
        features = np.stack([bank.get_frame(frame) for frame in range(bank.num_frames_ready)])
        return session.run(None, {"x": (features - features.mean(0))[None]})[0][0]

    return _by_cosine(embed, SHERPA_THRESHOLD, folder, probes)


def resemblyzer(_: str, folder: Path, probes: list[Path]) -> list[Answer]:
    from resemblyzer import VoiceEncoder, preprocess_wav

    encoder = VoiceEncoder("cpu", verbose=False)

    def embed(samples: Array) -> Array:
        return encoder.embed_utterance(preprocess_wav(samples))

    return _by_cosine(embed, RESEMBLYZER_THRESHOLD, folder, probes)


def paper_gmm(_: str, folder: Path, probes: list[Path]) -> list[Answer]:
    """Santana et al., on python_speech_features and scikit-learn. It always names someone."""
    from sklearn.mixture import GaussianMixture

    enrolments = _enrolments(folder)
    models = [
        GaussianMixture(32, covariance_type="diag", random_state=0).fit(paper_cepstra(read(path)))
        for path in enrolments
    ]
    answers = []
    for probe in probes:
        cepstra = paper_cepstra(read(probe))
        scores = np.array([model.score(cepstra) for model in models])
        answers.append(Answer(enrolments[scores.argmax()].parent.name, scores.max() - np.median(scores), True))
    return answers


def paper_cepstra(samples: Array) -> Array:
    from python_speech_features import mfcc

    return mfcc(samples, RATE, 0.02, 0.01, 13, 26, ceplifter=0, winfunc=np.hamming)[:, 1:]


IDENTIFIERS: dict[str, Callable[[str, Path, list[Path]], list[Answer]]] = {
    "hubbub": hubbub,
    "sherpa": sherpa,
    "sherpa-workers": sherpa_workers,
    "plain": plain,
    "resemblyzer": resemblyzer,
    "paper-gmm": paper_gmm,
}


def _enrolments(folder: Path) -> list[Path]:
    return sorted(folder.glob("enrol/*/voice.wav"))


def _sherpa_embedder(model: str, threads: int) -> Callable[[Array], Array]:
    import sherpa_onnx

    extractor = sherpa_onnx.SpeakerEmbeddingExtractor(sherpa_onnx.SpeakerEmbeddingExtractorConfig(model, threads))

    def embed(samples: Array) -> Array:
        stream = extractor.create_stream()
        stream.accept_waveform(RATE, samples)
        stream.input_finished()
        return np.array(extractor.compute(stream))

    return embed


def _by_cosine(
    embed: Callable[[Array], Array], threshold: float, folder: Path, probes: list[Path], workers: int = 1
) -> list[Answer]:
    enrolments = _enrolments(folder)
    with ThreadPoolExecutor(workers) as pool:
        embeddings = np.array(list(pool.map(lambda path: embed(read(path)), [*enrolments, *probes])))
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    scores = embeddings[len(enrolments) :] @ embeddings[: len(enrolments)].T
    return [Answer(enrolments[row.argmax()].parent.name, row.max(), row.max() >= threshold) for row in scores]

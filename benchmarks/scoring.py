"""`hubbub score` on a long trial list, beside `hubbub embed` on its files and sherpa-onnx with the same model.

python benchmarks/scoring.py LIBRISPEECH CAMPPLUS.onnx
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import soundfile
from scipy.interpolate import interp1d
from scipy.optimize import brentq
from sklearn.metrics import roc_curve
from timing import process, show

from hubbub.base.units import RATE, Array
from hubbub.corpus import read_corpus

SECONDS = 4  # of each file, at most
SHIFT = 0.05  # seconds, by which each further copy of a recording starts later


def write_list(corpus: Path, work: Path, files: int, trials: int) -> tuple[list[Path], Array, Array]:
    """Clips and a VoxCeleb list of them. Half of the trials are targets, and none has one recording on both sides."""
    entries, random = read_corpus(corpus), np.random.default_rng(0)
    sources = np.array(list(islice(cycle(range(len(entries))), files)))
    paths = [work / f"clips/{number}.wav" for number in range(files)]
    (work / "clips").mkdir()
    for number, (path, source) in enumerate(zip(paths, sources, strict=True)):
        start = round(number // len(entries) * SHIFT * RATE)
        soundfile.write(path, entries[source].recording.read()[start:][: SECONDS * RATE], RATE)
    speakers = np.unique([entries[source].speaker for source in sources], return_inverse=True)[1]
    pairs: list[tuple[int, int]] = []
    while len(pairs) < trials:
        first, wanted = random.integers(files), len(pairs) % 2
        if len(others := np.flatnonzero(((speakers == speakers[first]) == wanted) & (sources != sources[first]))):
            pairs.append((first, random.choice(others)))
    targets = np.arange(trials) % 2
    lines = [f"{target} {paths[a].name} {paths[b].name}\n" for target, (a, b) in zip(targets, pairs, strict=True)]
    (work / "trials.txt").write_text("".join(lines))
    return paths, np.array(pairs), targets


def equal_error_rate(targets: Array, scores: Array) -> float:
    false_accepts, hits, _ = roc_curve(targets, scores)
    return 100 * brentq(lambda rate: 1 - rate - interp1d(false_accepts, hits)(rate), 0, 1)


def sherpa_scores(model: Path, paths: list[Path], pairs: Array, workers: int, threads: int) -> Array:
    import sherpa_onnx

    extractor = sherpa_onnx.SpeakerEmbeddingExtractor(sherpa_onnx.SpeakerEmbeddingExtractorConfig(str(model), threads))

    def embed(path: Path) -> list[float]:
        stream = extractor.create_stream()
        stream.accept_waveform(RATE, soundfile.read(path, dtype="float32")[0])
        stream.input_finished()
        return extractor.compute(stream)

    with ThreadPoolExecutor(workers) as pool:
        vectors = np.array(list(pool.map(embed, paths)), np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return (vectors[pairs[:, 0]] * vectors[pairs[:, 1]]).sum(1)


def compare(corpus: Path, model: Path, work: Path, files: int = 5000, trials: int = 40_000) -> None:
    paths, pairs, targets = write_list(corpus, work, files, trials)
    scoring = ["score", work / "trials.txt", "--root", work / "clips", "--engine", model, "--json"]
    *lines, summary = map(json.loads, subprocess.check_output(["hubbub", *map(str, scoring)]).splitlines())
    theirs = equal_error_rate(targets, np.array([line["score"] for line in lines]))
    print(f"{trials} trials over {files} files: EER {summary['eer']:.4f} %, and by scikit-learn {theirs:.4f} %")
    for arguments in (["embed", work / "clips", "-o", work / "clips.npz", "--engine", model], scoring):
        seconds, megabytes = process(*arguments)
        print(f"hubbub {arguments[0]}: {show(seconds)}, {megabytes:.0f} MB")
    cores = os.cpu_count() or 1
    for workers, threads in ((1, cores), (cores, 1)):
        start = time.perf_counter()
        scores = sherpa_scores(model, paths, pairs, workers, threads)
        taken = time.perf_counter() - start
        print(
            f"sherpa-onnx, {workers} × {threads} threads: {show(taken)}, {taken / seconds:.1f} times hubbub score's;"
            f" EER {equal_error_rate(targets, scores):.4f} %"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="speech in any layout that `hubbub evaluate` reads")
    parser.add_argument("model", type=Path, help="CAM++, as an ONNX file")
    parser.add_argument("--files", type=int, default=5000)
    parser.add_argument("--trials", type=int, default=40_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        compare(args.corpus, args.model, Path(work), args.files, args.trials)


if __name__ == "__main__":
    main()

"""Write an engine's cohort: 128 kinds of voice in noise, from the corpora behind the built-in networks."""

import argparse
from pathlib import Path

import numpy as np
from calibrate import WEIGHTS_FOLDER, open_without_backend
from sklearn.cluster import KMeans

from hubbub.audio import Recording
from hubbub.audio.mixing import Noise, SnrRule, mix_samples
from hubbub.base.parallel import in_parallel
from hubbub.base.units import RATE, Array
from hubbub.engines import Engine
from hubbub.engines.neural.backend import unit
from hubbub.engines.utterance import Utterance
from hubbub.speech.pieces import find_speech

CLIP = 3 * RATE
KINDS_OF_VOICE = 128


def embed_voices(engine: Engine, data: Path) -> Array:
    """Embeddings of clips from the training corpora at about 0 dB. CREMA-D's actors are kept for training and tests."""
    paths = [path for path in sorted(data.glob("speech/*")) if not path.name.startswith("crema")]
    voices = [Recording(path, end=40).read() for path in paths]
    noises = [Noise.load(source) for source in (*sorted(data.glob("noise/*")), *["white", "pink"] * 4)]
    for talkers in (1, 1, 1, 1, 1, 4, 4, 4, 8, 8, 8, 20, 20, 20):
        crowd = voices[len(noises) :: len(voices) // 22][:talkers]
        noises.append(Noise(np.sum([np.resize(voice, 20 * RATE) for voice in crowd], axis=0)))

    def embed(job: tuple[int, Array]) -> Array | None:
        seed, voice = job
        random = np.random.default_rng(seed)
        clip, noise = voice[random.integers(len(voice) - CLIP) :][:CLIP], noises[seed % len(noises)]
        noisy = mix_samples(clip, noise, random.uniform(-3, 3), rule=SnrRule.LONG_TERM, seed=seed).samples
        return Utterance.of(find_speech([noisy]), engine).description

    # The many speakers of single words get one clip each.
    jobs = [v for path, v in zip(paths, voices, strict=True) for _ in range(1 if "commands" in path.name else 8)]
    return unit(np.array([rows.sum(0) for rows in in_parallel(embed, enumerate(jobs)) if rows is not None]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the engine's ONNX file")
    parser.add_argument("family", choices=["builtin", "campplus"])
    parser.add_argument("data", type=Path, help="what pack.py wrote")
    args = parser.parse_args()
    embeddings = embed_voices(open_without_backend(args.family, args.model), args.data)
    clusters = KMeans(KINDS_OF_VOICE, n_init=1, random_state=0).fit(embeddings)
    np.save(WEIGHTS_FOLDER / f"cohort_{args.family}.npy", clusters.cluster_centers_.astype(np.float16))


if __name__ == "__main__":
    main()

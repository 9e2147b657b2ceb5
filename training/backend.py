"""Fitting an engine's backend: a projection (within-class covariance normalisation) and a cohort."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans

from hubbub.audio import Recording
from hubbub.audio.mixing import Noise, SnrRule, mix_samples
from hubbub.base.parallel import in_parallel
from hubbub.base.units import RATE, Array
from hubbub.engines import Engine
from hubbub.engines.neural.backend import Backend, unit
from hubbub.engines.utterance import Utterance
from hubbub.lab.calibration.simulation import Simulation
from hubbub.speech.pieces import find_speech

CLIP = 3 * RATE
KINDS_OF_VOICE = 128
# How far to play down each kind of direction, beside a weight of 1 for all directions alike.
WEIGHTS = {
    "campplus": {"readers": 0.2, "actors": 0.15, "mean": 0.02},
    "builtin": {"readers": 0.2, "actors": 0.1, "mean": 0},
}


def hear_cohort(engine: Engine, data: Path) -> Array:
    """Embeddings of clips from the training corpora at about 0 dB. CREMA-D's actors are kept for training and tests."""
    paths = [path for path in sorted(data.glob("speech/*")) if not path.name.startswith("crema")]
    voices = [Recording(path, end=40).read() for path in paths]
    noises = [Noise.load(source) for source in (*sorted(data.glob("noise/*")), *["white", "pink"] * 4)]
    for talkers in (1, 1, 1, 1, 1, 4, 4, 4, 8, 8, 8, 20, 20, 20):
        crowd = voices[len(noises) :: len(voices) // 22][:talkers]
        noises.append(Noise(np.sum([np.resize(voice, 20 * RATE) for voice in crowd], axis=0)))

    def hear(job: tuple[int, Array]) -> Array | None:
        seed, voice = job
        random = np.random.default_rng(seed)
        clip, noise = voice[random.integers(len(voice) - CLIP) :][:CLIP], noises[seed % len(noises)]
        noisy = mix_samples(clip, noise, random.uniform(-3, 3), rule=SnrRule.LONG_TERM, seed=seed).samples
        return Utterance.of(find_speech([noisy]), engine).description

    # The many speakers of single words get one clip each.
    jobs = [v for path, v in zip(paths, voices, strict=True) for _ in range(1 if "commands" in path.name else 8)]
    return unit(np.array([rows.sum(0) for rows in in_parallel(hear, enumerate(jobs)) if rows is not None]))


def session_shifts(simulation: Simulation, allowed: Array) -> Array:
    """From each speaker's mean embedding in each setting. Single clips would mostly show their words."""
    embeddings = unit(np.array([probe.voice.description.sum(0) for probe in simulation.probes]))
    settings = np.array([f"{probe.cross} {probe.channel.split()[0]}" for probe in simulation.probes])
    shifts = []
    for speaker in np.flatnonzero(allowed):
        enrolled, own = simulation.voiceprints[speaker]["plain", 24][0].values, simulation.speaker == speaker
        for setting in np.unique(settings[own]):
            if (chosen := own & (settings == setting)).sum() > 2:
                mean = embeddings[chosen].mean(0)
                shifts.append(mean - enrolled * (mean @ enrolled))
    return np.array(shifts)


def fit_backend(cohort: Array, simulation: Simulation, actors: Array, allowed: Array) -> Backend:
    """Of the simulation's speakers, `actors` share a microphone, and it learns from those `allowed`."""
    nuisances = {
        "readers": session_shifts(simulation, allowed & ~actors),
        "actors": session_shifts(simulation, allowed & actors),
        "mean": cohort.mean(0)[None],
    }
    scatter = sum(weight * _scatter(nuisances[kind]) for kind, weight in WEIGHTS[simulation.engine.family].items())
    variances, directions = np.linalg.eigh(scatter + np.eye(len(scatter)))
    projection = (directions / np.sqrt(variances)).astype(np.float32)
    clusters = KMeans(KINDS_OF_VOICE, n_init=1, random_state=0).fit(unit(cohort @ projection))
    return Backend(projection, clusters.cluster_centers_)


def _scatter(rows: Array) -> Array:
    """With a mean variance of 1."""
    return rows.T @ rows / np.square(rows).mean(1).sum()


def through(backend: Backend, simulation: Simulation) -> Simulation:
    """The simulation as an engine with this backend would have made it."""
    voiceprints = [
        {
            key: [item._replace(values=backend.weigh(backend.project(item.values))) for item in items]
            for key, items in own.items()
        }
        for own in simulation.voiceprints
    ]
    probes = [
        replace(probe, voice=replace(probe.voice, description=probe.voice.description @ backend.projection))
        for probe in simulation.probes
    ]
    return Simulation(simulation.engine, voiceprints, probes)

"""Fitting an engine's backend: a projection (within-class covariance normalisation) and a cohort."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from settings import DEVICE, PLAIN, ROOM, SITE, TELEPHONE

from hubbub.base.units import Array
from hubbub.engines.neural.backend import Backend, unit
from hubbub.engines.utterance import Utterance
from hubbub.lab.calibration.galleries import Population
from hubbub.lab.calibration.simulation import SimulatedProbe, SimulatedSpeaker
from hubbub.recognition.voiceprints import Voiceprint

# How far to play down each kind of direction, beside a weight of 1 for all directions alike.
WEIGHTS = {
    "campplus": {"session": 0.12, "mood": 0.12, ROOM: 0.1, SITE: 0.1, TELEPHONE: 0.1, "clip": 0.3, "mean": 0.02},
    "builtin": {
        **{"session": 0.25, "mood": 0.18, ROOM: 0.3, SITE: 0.3, TELEPHONE: 0.05},
        **{"clip": 1, "mean": 0.05, "cohort": 0.2},
    },
}
LEAST_CLIPS = 3  # to average, as single clips mostly show their words


def fit_backend(population: Population, cohort: Array, own_microphone: Array, allowed: Array) -> Backend:
    """`own_microphone` tells of each speaker whether they have one; it learns from the probes that are `allowed`."""
    shifts = defaultdict(list, mean=[cohort.mean(0)], cohort=list(cohort - cohort.mean(0)))
    for number in np.unique(population.speaker[allowed]):
        probes = [population.probes[index] for index in np.flatnonzero(allowed & (population.speaker == number))]
        speaker = population.speakers[number]
        enrolled = speaker.voiceprints[PLAIN, 24][0].values
        for kind, embedding in _moved(speaker, probes, "session" if own_microphone[number] else "mood"):
            shifts[kind].append(embedding - enrolled * (embedding @ enrolled))
    scatter = sum(
        weight * _scatter(np.array(shifts[kind])) for kind, weight in WEIGHTS[population.engine.family].items()
    )
    variances, directions = np.linalg.eigh(scatter + np.eye(len(scatter)))
    projection = (directions / np.sqrt(variances)).astype(np.float32)
    return Backend(projection, unit(cohort @ projection) * np.linalg.norm(cohort, axis=1, keepdims=True))


def _moved(speaker: SimulatedSpeaker, probes: list[SimulatedProbe], later: str) -> Iterator[tuple[str, Array]]:
    """The speaker's embeddings, each with what has moved it from their enrolment. `later` names another session."""
    groups = defaultdict(list)
    for probe in probes:
        embedding = unit(probe.utterance.description.sum(0))
        if probe.seconds >= 2:
            yield "clip", embedding
        if probe.source == "cross" and probe.setting in (PLAIN, DEVICE):
            groups[later].append(embedding)
        elif probe.source != "cross" and probe.setting in (ROOM, TELEPHONE):
            groups[probe.setting].append(embedding)
    yield from ((kind, np.mean(own, axis=0)) for kind, own in groups.items() if len(own) >= LEAST_CLIPS)
    for (setting, seconds), (wide, _) in speaker.voiceprints.items():
        if setting.startswith(SITE) and seconds == 24:
            yield SITE, wide.values


def _scatter(rows: Array) -> Array:
    """With a mean variance of 1."""
    return rows.T @ rows / np.square(rows).mean(1).sum()


def project_utterance(backend: Backend, utterance: Utterance) -> Utterance:
    wide, narrow = (
        None if rows is None else rows @ backend.projection for rows in (utterance.description, utterance.narrow)
    )
    return replace(utterance, description=wide, narrow=narrow)


def project_voiceprints(backend: Backend, voiceprints: list[Voiceprint]) -> list[Voiceprint]:
    return [own._replace(values=backend.weigh(backend.project(own.values))) for own in voiceprints]


def project_population(backend: Backend, population: Population) -> Population:
    """The population as an engine with this backend would have described it."""
    speakers = [
        SimulatedSpeaker(
            {kind: project_voiceprints(backend, own) for kind, own in speaker.voiceprints.items()},
            [probe._replace(utterance=project_utterance(backend, probe.utterance)) for probe in speaker.probes],
        )
        for speaker in population.speakers
    ]
    return Population(population.engine, speakers)

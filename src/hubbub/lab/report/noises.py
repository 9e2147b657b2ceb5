"""The measures of an experiment's noises."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hubbub.audio import Recording
from hubbub.audio.mixing import is_generated
from hubbub.base.units import Array, Decibels
from hubbub.lab.conditions import CLEAN, Condition, Mixer, conditions_for
from hubbub.lab.trials import Plan
from hubbub.noise import kurtosis
from hubbub.noise.distance import Distances, pick_utterances, speaker_distances
from hubbub.noise.measures import LEAST_SAMPLES, Measures


@dataclass(frozen=True, eq=False)
class NoiseFacts:
    kurtosis: dict[str, float]
    measures: dict[str, Measures]
    distances: dict[Condition, Distances]
    utterances: list[Array]


def describe_noises(mixer: Mixer, plan: Plan, snrs: Sequence[Decibels]) -> NoiseFacts:
    """Kurtosis is of each file at its own rate, as `hubbub noise` gives it."""
    utterances = pick_utterances([entry for own in plan.enrolment.values() for entry in own])
    kurtoses, measures = {}, {}
    for name, file in mixer.noises.items():
        samples, recording = mixer.noise(name).samples, Recording(file)
        kurtoses[name] = kurtosis(samples if is_generated(file) else recording.read(recording.own_rate()))
        measures[name] = Measures.of(np.resize(samples, max(len(samples), LEAST_SAMPLES)))
    distances = {
        condition: speaker_distances(
            utterances, None if condition == CLEAN else mixer.noise(condition.noise), condition.snr_db
        )
        for condition in conditions_for(mixer.noises, [CLEAN.snr_db, *snrs])
    }
    return NoiseFacts(kurtoses, measures, distances, utterances)

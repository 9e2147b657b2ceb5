"""A linear map that plays down how one speaker's embeddings move between sessions, rooms and lines (WCCN)."""

from dataclasses import replace

import numpy as np

from hubbub.engines.neural import unit
from hubbub.lab.sites import Simulation
from hubbub.units import Array

SHRINKAGE = {"campplus": 1.2, "builtin": 4}  # of the mean variance, added to each direction's


def fit_projection(simulation: Simulation, allowed: Array) -> Array:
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
    shrinkage = SHRINKAGE[simulation.engine.family]
    variances, directions = np.linalg.eigh(np.transpose(shifts) @ shifts)
    return (directions / np.sqrt(variances.clip(0) / variances.mean() + shrinkage)).astype(np.float32)


def projected(simulation: Simulation, projection: Array) -> Simulation:
    voiceprints = [
        {key: [item._replace(values=unit(item.values @ projection)) for item in items] for key, items in own.items()}
        for own in simulation.voiceprints
    ]
    probes = [
        replace(probe, voice=replace(probe.voice, description=probe.voice.description @ projection))
        for probe in simulation.probes
    ]
    return Simulation(simulation.engine, voiceprints, probes)

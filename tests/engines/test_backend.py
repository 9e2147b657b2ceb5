import numpy as np
import pytest

from helpers import VOICES, heard, voice
from hubbub import Gallery
from hubbub.engines.neural.backend import Backend, unit
from hubbub.engines.utterance import Utterance
from hubbub.speech.pieces import find_speech


def test_a_common_voice_loses_a_tie_to_a_rare_one():
    common, rare, _ = axes = np.eye(3, dtype=np.float32)
    backend = Backend(axes, cohort=np.tile(0.5 * common, (8, 1)))
    between = unit(common + rare)
    assert backend.weigh(common) @ between < backend.weigh(rare) @ between
    np.testing.assert_allclose(unit(backend.weigh(between)), between)


def test_weights_count_only_against_each_other():
    with Gallery(None, engine="builtin") as gallery:
        for name in VOICES:
            gallery.enroll(name, heard(voice(name, "enrol")))
        recogniser = gallery.recogniser()
    probe = Utterance.of(find_speech([voice("john")]), recogniser.engine)
    directions = unit(recogniser.voiceprints)
    cosines = directions @ unit(probe.description.sum(0))
    alone = [recogniser.only(np.array([index])).score(probe)[0] for index in range(len(recogniser))]
    assert alone == pytest.approx(cosines, abs=1e-5)
    weights = recogniser.score(probe) / cosines
    assert weights.mean() == pytest.approx(1, abs=1e-3)
    assert weights.std() > 0.005
    assert recogniser.likeness == pytest.approx(
        (directions @ directions.T)[np.triu_indices(len(recogniser), 1)].mean(), 1e-4
    )

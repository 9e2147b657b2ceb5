from dataclasses import replace

import numpy as np
import pytest

from helpers import RATE, VOICES, heard, voice
from hubbub import mix
from hubbub.audio.channel import resample, telephone
from hubbub.engines.utterance import Utterance
from hubbub.recognition.explanation import under_threshold
from hubbub.recognition.recogniser import MOST_CONFIDENT_MISS
from hubbub.speech.pieces import find_speech
from hubbub.speech.profile import Profile

STRICT = 1e-9


def utterance_of(samples, recogniser):
    return Utterance.of(find_speech([samples]), recogniser.engine)


def test_many_claims_at_once_get_the_verdicts_of_verify(gallery):
    recogniser = gallery.recogniser()
    clips = [voice(name) for name in VOICES] + [resample(telephone(voice("john")), 8000, RATE)]
    claims = [(claimed, utterance_of(clip, recogniser)) for clip in clips for claimed in range(len(recogniser))]
    scores = np.array([recogniser.score(utterance) for _, utterance in claims])
    profiles = Profile.stack(utterance.profile for _, utterance in claims)
    judged = recogniser.judge_claims(scores, np.array([claimed for claimed, _ in claims]), profiles)
    results = [recogniser.verify(*claim) for claim in claims]
    assert judged.scores == pytest.approx([result.candidates[0].score for result in results], abs=1e-3)
    assert judged.accepted.tolist() == [result.accepted for result in results]
    assert judged.accepted.sum() == 4


def test_a_claim_fails_if_someone_else_would_be_named(gallery):
    gallery.enroll("twin", heard(voice("john", "new2")), force=True)
    recogniser = gallery.recogniser()
    probe, twin = utterance_of(voice("john", "enrol"), recogniser), recogniser.names.index("twin")
    without_john = recogniser.only(np.array([twin, recogniser.names.index("cori")]))
    result = recogniser.verify(twin, probe)
    assert without_john.verify(0, probe)
    assert not result
    assert result.reason == "it sounds more like another enrolled speaker"
    assert result.candidates[0].score < result.threshold
    assert result.confidence < 0.5


def test_a_pair_gets_the_score_of_a_claim_in_either_order(gallery):
    recogniser = gallery.recogniser().only(np.array([0]))
    probe = utterance_of(voice(recogniser.names[0]), recogniser)
    expected = pytest.approx([recogniser.verify(0, probe).candidates[0].score], abs=1e-3)
    assert recogniser.calibration.same_voice(recogniser.score(probe), probe.profile, recogniser.profiles)[0] == expected
    assert recogniser.calibration.same_voice(recogniser.score(probe), recogniser.profiles, probe.profile)[0] == expected


def test_a_stranger_sounds_like_nobody(gallery):
    assert gallery.identify(heard(voice("norman"))).reason == "it sounds like nobody who is enrolled"
    assert gallery.verify("cori", heard(voice("norman"))).reason == "it does not sound like cori"


def test_a_near_miss_says_whom_it_sounds_like_and_claims_no_certainty(gallery):
    result = gallery.identify(mix(heard(voice("john")), "pink", 5).recording, false_accept=STRICT)
    assert result.reason == "it sounds like john, but not surely enough"
    assert result.advice.startswith("if it is john, enrol a few recordings of them from this room")
    assert result.confidence == MOST_CONFIDENT_MISS


def test_a_match_needs_no_advice(gallery):
    result = gallery.identify(heard(voice("john")))
    assert result.confidence > 0.99
    assert result.advice is None


@pytest.mark.parametrize(
    ("of_probe", "of_enrolment", "remedy"),
    [
        ({"seconds": 0.8}, {}, "give more speech: 3 s"),
        ({"narrowness": 1}, {}, "from this telephone line"),
        ({}, {"narrowness": 1}, "did not come by telephone"),
        ({"reverberation_db": -10}, {}, "from this room"),
        ({"snr_db": 5}, {}, "from this room"),
        ({}, {"seconds": 4}, "enrol more of their speech"),
        ({}, {}, "from this microphone"),
    ],
)
def test_the_advice_names_what_differs(of_probe, of_enrolment, remedy):
    good = Profile(seconds=20, clarity=0.9, snr_db=30, narrowness=0, reverberation_db=-25, noise_spectrum=np.zeros(10))
    assert remedy in under_threshold("Ana", 0.5, replace(good, **of_probe), replace(good, **of_enrolment), False).advice

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import butter, sosfilt

from helpers import VOICES, heard, voice, wav_bytes
from hubbub import Gallery, Recording, compare
from hubbub.audio.channel import resample
from hubbub.engines import open_engine
from hubbub.engines.neural.engine import NeuralEngine
from hubbub.engines.utterance import MOST_NARROWED, Utterance
from hubbub.recognition.decision import Calibration
from hubbub.recognition.voiceprints import NARROW, WIDE, describe_clip
from hubbub.speech.pieces import find_speech


def call(samples, subtype="ULAW"):
    line = sosfilt(butter(4, (300, 3400), "bandpass", fs=8000, output="sos"), resample(samples, 16_000, 8000))
    return wav_bytes(0.7 * line / np.abs(line).max(), 8000, subtype=subtype)


def utterance_of(samples, engine):
    return Utterance.of(find_speech([samples]), engine)


@pytest.fixture
def embedded(monkeypatch):
    """The pieces that go through the network."""
    pieces, embed = [], NeuralEngine.embed
    monkeypatch.setattr(NeuralEngine, "embed", lambda engine, piece: pieces.append(piece) or embed(engine, piece))
    return pieces


def test_a_call_is_named_from_a_wide_enrolment(gallery):
    assert [gallery.identify(call(voice(name))).speaker for name in VOICES] == [*VOICES[:3], None, None]


def test_a_gsm_call_is_ranked_rightly_and_gives_strangers_no_name(gallery):
    """builtin is often too unsure of one to give the name."""
    results = [gallery.identify(call(voice(name), "GSM610")) for name in VOICES]
    assert [result.candidates[0].speaker for result in results[:3]] == list(VOICES[:3])
    assert not any(results[3:])


def test_a_call_scores_higher_against_the_narrow_voiceprint(gallery):
    recogniser = gallery.recogniser()
    probe, john = utterance_of(Recording(call(voice("john"))).read(), recogniser.engine), recogniser.names.index("john")
    assert recogniser.score(probe)[john] > replace(recogniser, narrow=None).score(probe)[john] + 0.03


def test_some_may_enrol_by_telephone_and_some_not():
    with Gallery(None, engine="builtin") as gallery:
        gallery.enroll("cori", call(voice("cori", "enrol")))
        gallery.enroll("john", call(voice("john", "enrol")))
        gallery.enroll("ljspeech", heard(voice("ljspeech", "enrol")))
        assert [gallery.identify(heard(voice(name))).speaker for name in VOICES] == [*VOICES[:3], None, None]
        calls = [gallery.identify(call(voice(name))) for name in VOICES]
    assert [result.candidates[0].speaker for result in calls[:3]] == list(VOICES[:3])
    assert not any(calls[3:])


def test_enrolling_a_call_leaves_the_wide_voiceprint_alone(gallery):
    before = gallery.recogniser()
    gallery.enroll("john", call(voice("john", "new2")))
    after, john = gallery.recogniser(), before.names.index("john")
    np.testing.assert_allclose(after.voiceprints[john], before.voiceprints[john], atol=1e-6)
    assert not np.allclose(after.narrow.values[john], before.narrow.values[john], atol=1e-3)


def test_compare_bridges_the_bands_whichever_side_is_longer():
    assert compare(call(voice("john", "enrol")), heard(voice("john")), engine="builtin")
    assert compare(heard(voice("john", "enrol")), call(voice("john")), engine="builtin")
    assert not compare(call(voice("john", "enrol")), heard(voice("norman")), engine="builtin")


def test_a_wide_probe_among_wide_enrolments_is_embedded_once(gallery, embedded):
    recogniser, speech = gallery.recogniser(), find_speech([voice("john")])
    embedded.clear()
    recogniser.identify(Utterance.of(speech, recogniser.engine))
    assert len(embedded) == len(speech.pieces)


def test_only_a_few_pieces_of_a_long_enrolment_are_narrowed(embedded):
    engine, speech = open_engine("builtin"), find_speech([np.tile(voice("john", "enrol"), 4)])
    embedded.clear()
    assert [description.band for description in describe_clip(speech, engine)] == [WIDE, NARROW]
    assert len(embedded) == len(speech.pieces) + MOST_NARROWED


def test_the_papers_engines_keep_to_one_band():
    assert [description.band for description in describe_clip(find_speech([voice("john")]), open_engine("gmm"))] == [
        WIDE
    ]


def test_a_calibration_from_before_the_bands_is_used_as_it_was_fitted(gallery):
    rules = json.loads(gallery.recogniser().calibration.to_json())
    del rules["narrow_band"]
    for terms in (rule[part] for rule in rules.values() for part in ("weights", "bar")):
        for term in [term for term in terms if "reverberation" in term or "noise_distance" in term]:
            del terms[term]
    gallery.set_calibration(Calibration.from_json(json.dumps(rules)))
    assert gallery.recogniser().narrow is None
    assert gallery.identify(heard(voice("john"))).speaker == "john"

"""Every question tells the voices apart first."""

import numpy as np
import pytest

from helpers import CAMPPLUS, RATE, SHARED, heard, needs_shared, over, voice
from hubbub import Gallery, Recording, compare

JOHN, NORMAN = voice("john", "enrol"), voice("norman", "enrol")


def test_identify_names_the_main_voice_and_lists_each(gallery, segmenter):
    result = gallery.identify(heard(np.concatenate([voice("cori"), JOHN, voice("norman")])))
    assert result.speaker == "john"
    assert result.several_voices
    assert {found.speaker: round(found.start) for found in result.voices[1:]} == {
        "cori": 0,
        None: pytest.approx(17, abs=2),
    }
    assert result.voices[0].seconds == pytest.approx(len(JOHN) / RATE, rel=0.15)


def test_one_voice_is_listed_too(gallery):
    result = gallery.identify(heard(voice("john")))
    assert [(found.speaker, found.seconds) for found in result.voices] == [("john", result.speech_seconds)]


def test_a_claim_fails_where_another_voice_has_a_large_share(gallery, segmenter):
    both = heard(np.concatenate([JOHN, NORMAN[: 8 * RATE]]))
    for result in (gallery.verify("john", both), compare(both, heard(JOHN), engine="builtin")):
        assert result.outcome == "unknown"
        assert "another voice has" in result.reason


def test_a_claim_stands_beside_a_brief_remark(gallery, segmenter):
    assert gallery.verify("john", heard(np.concatenate([JOHN, NORMAN[: 2 * RATE]])))


def test_a_claim_stands_over_a_television(gallery, segmenter):
    assert gallery.verify("john", heard(over(0.15 * NORMAN, voice("john"), 4)))


def test_a_call_verifies_nobody_until_a_side_is_chosen(gallery):
    silence = np.zeros(2 * RATE)
    call = np.array([np.r_[JOHN, silence], np.r_[0 * JOHN, NORMAN[: 2 * RATE]]], np.float32)
    assert "channels" in gallery.verify("john", call, sample_rate=RATE).reason
    assert gallery.verify("john", call, sample_rate=RATE, channel=1)
    assert not gallery.verify("john", call, sample_rate=RATE, channel=2)


@needs_shared
@pytest.mark.parametrize("engine", ["builtin", CAMPPLUS])
def test_a_stranger_after_three_seconds_is_a_second_voice(engine, segmenter):
    with Gallery(None, engine=engine) as gallery:
        gallery.enroll("A", Recording(SHARED / "faults/crashed.wav"))
        result = gallery.identify(SHARED / "faults/then-a-stranger.flac")
    assert [found.speaker for found in result.voices] == ["A", None]


def test_a_moment_of_shouting_is_not_the_main_voice(gallery, segmenter):
    shout = 8 * NORMAN[4000:][: round(1.6 * RATE)]
    assert (
        gallery.identify(heard(np.concatenate([JOHN, shout, voice("john"), voice("john", "new2")]))).speaker == "john"
    )

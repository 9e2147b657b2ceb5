"""Which part of a recording counts as its noise."""

import numpy as np
import pytest

from helpers import RATE, conversation, heard, voice
from hubbub import InputError, analyse_noise, mix
from hubbub.audio.channel import reverberate, telephone
from hubbub.audio.mixing import generate
from hubbub.noise.room import Room


def with_hum(speech):
    padded = np.pad(speech, RATE)
    return heard(padded + 0.003 * np.sin(2 * np.pi * 50 * np.arange(len(padded)) / RATE))


def in_white_noise(name, clip="enrol", snr_db=10):
    return mix(heard(np.pad(voice(name, clip), RATE)), "white", snr_db, rule="active")


@pytest.fixture(scope="module")
def television():
    """Two people who are not enrolled, with a harmless hum in their pauses."""
    return with_hum(conversation("norman", "kristin", "norman")[0])


@pytest.mark.parametrize("enrolled", [False, True])
def test_a_television_is_noise_first(television, gallery, enrolled):
    report = analyse_noise(television, gallery=gallery if enrolled else None)
    assert not report.between_words
    assert report.errors == analyse_noise(television, gallery=gallery if enrolled else None, whole=True).errors
    assert report.other_reading.between_words
    assert report.errors[0] > report.other_reading.errors[0] + 0.1


def test_the_pauses_come_first_where_they_are_worse():
    report = analyse_noise(in_white_noise("john", snr_db=25).recording)
    assert report.forecast.severity >= report.other_reading.forecast.severity
    assert {reading.between_words for reading in report.readings} == {False, True}
    assert report.snr_db == pytest.approx(25, abs=4)


def test_whole_gives_one_reading_and_no_snr(television):
    report = analyse_noise(television, whole=True)
    assert report.other_reading is None
    assert report.snr_db is None


def test_the_noise_is_measured_between_the_words_of_the_signal():
    mixture = in_white_noise("john")
    report = analyse_noise(mixture.recording, signal=True)
    assert report.between_words
    assert report.other_reading is None
    assert report.snr_db == pytest.approx(10, abs=3)
    assert report.measures.level_db == pytest.approx(20 * np.log10(mixture.noise.std()), abs=0.7)
    assert report.measures.flatness > 0.9
    assert analyse_noise(mixture.recording, whole=True).measures.flatness < 0.9
    assert f"SNR of {round(report.snr_db)} dB" in report.verdict


def test_an_enrolled_voice_is_the_signal(gallery):
    report = analyse_noise(in_white_noise("john", "new1", 25).recording, gallery=gallery)
    assert report.between_words
    assert report.other_reading is None
    assert "john" in report.reading


def test_a_stranger_beside_an_enrolled_voice_is_noise(gallery):
    stranger = voice("norman", "enrol") / voice("norman", "enrol").std() * voice("john").std() / 2
    report = analyse_noise(with_hum(np.concatenate([voice("john"), stranger, voice("john", "new2")])), gallery=gallery)
    assert report.between_words
    assert report.measures.level_db == pytest.approx(20 * np.log10(stranger.std()), abs=3)
    assert report.snr_db == pytest.approx(6, abs=3)


def test_the_signal_shows_its_room_and_its_line():
    speech = np.pad(voice("john", "enrol"), RATE)
    hiss = generate("pink", len(speech)) / 100
    close = analyse_noise(heard(speech + hiss), signal=True).summary()
    distant = analyse_noise(heard(reverberate(speech, Room.simulated(-8).response) + hiss), signal=True).summary()
    call = analyse_noise(telephone(speech + hiss), sample_rate=8000, signal=True).summary()
    assert close.reverberation_db is None
    assert not close.telephone
    assert distant.reverberation_db == pytest.approx(-8, abs=4)
    assert call.telephone


def test_speech_cannot_be_both_noise_and_signal(television):
    with pytest.raises(InputError, match="both"):
        analyse_noise(television, whole=True, signal=True)

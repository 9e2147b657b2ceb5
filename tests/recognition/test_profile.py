import numpy as np
import pytest

from helpers import RATE, VOICES, heard, transcode, voice, write
from hubbub import Recording, mix
from hubbub.audio.channel import resample, reverberate, telephone
from hubbub.speech.pieces import find_speech
from hubbub.speech.profile import PROFILE_SIZE, Profile


def profile_of(samples):
    return Profile.of(find_speech([np.asarray(samples, np.float32)]).quality)


def room(seconds):
    """Its sound falls by 60 dB in so many seconds."""
    time = np.arange(RATE) / RATE
    return np.append(1, np.random.default_rng(0).normal(0, 0.04, RATE) * 10 ** (-3 * time / seconds))


CALLS = {
    "mu-law": lambda path, call: write(path / "call.wav", call, 8000, subtype="ULAW"),
    "GSM": lambda path, call: write(path / "call.wav", call, 8000, subtype="GSM610"),
    "mu-law at 16 kHz": lambda path, call: write(path / "call.wav", resample(call, 8000, RATE), subtype="ULAW"),
    "faint, at 16 kHz": lambda path, call: write(path / "call.wav", 0.03 * resample(call, 8000, RATE)),
    "Opus": lambda path, call: transcode(path / "call.ogg", resample(call, 8000, RATE), "libopus"),
    "MP3": lambda path, call: transcode(path / "call.mp3", resample(call, 8000, RATE), "libmp3lame", rate=8000),
}


@pytest.mark.parametrize("codec", CALLS)
def test_a_call_is_narrow_whatever_noise_its_codec_adds(codec, tmp_path):
    path = CALLS[codec](tmp_path, telephone(voice("john")))
    assert profile_of(Recording(path).read()).is_narrow


@pytest.mark.parametrize("name", VOICES)
def test_a_room_with_a_rumble_is_not_narrow(name):
    assert not profile_of(mix(heard(voice(name)), "pink", 0, room=heard(room(0.8))).samples).is_narrow


@pytest.mark.parametrize("name", VOICES[:3])
def test_reverberation_follows_the_room(name):
    dry = voice(name, "enrol")
    measured = [profile_of(clip).reverberation_db for clip in (dry, *(reverberate(dry, room(s)) for s in (0.3, 1)))]
    assert np.diff(measured).min() > 3


def test_noise_and_a_line_are_not_taken_for_reverberation():
    dry = voice("john", "enrol")
    expected = pytest.approx(profile_of(dry).reverberation_db, abs=4)
    assert profile_of(mix(heard(dry), "pink", 15).samples).reverberation_db == expected
    assert profile_of(resample(telephone(dry), 8000, RATE)).reverberation_db == expected


def test_the_noise_distance_goes_by_the_noise_and_not_the_voice():
    john, cori, elsewhere = (
        profile_of(mix(heard(voice(name)), noise, 15).samples)
        for name, noise in (("john", "pink"), ("cori", "pink"), ("john", "white"))
    )
    assert john.noise_distance(cori) < john.noise_distance(elsewhere) / 2


def test_profiles_keep_their_values_in_a_stack_and_merge_by_their_seconds():
    short, long = profile_of(voice("john")), profile_of(voice("cori", "enrol"))
    stack, merged = Profile.stack([short, long]), Profile.merged([short, long])
    assert stack.to_array().shape == (2, PROFILE_SIZE)
    np.testing.assert_array_equal(stack[1].to_array(), long.to_array())
    assert merged.seconds == pytest.approx(short.seconds + long.seconds)
    assert merged.snr_db == pytest.approx(np.average(stack.snr_db, weights=stack.seconds))

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import welch

from helpers import RATE, heard, run, voice, write
from hubbub import AudioError, InputError, mix
from hubbub.audio.mixing import Noise

SPEECH = heard(voice("john"))


def snr(speech, noise):
    return 10 * np.log10(np.mean(np.square(speech, dtype=float)) / np.mean(np.square(noise, dtype=float)))


@given(st.floats(-40, 60), st.integers(0, 2**32), st.integers(200, 90_000), st.booleans())
def test_the_snr_is_exact_and_nothing_clips(wanted, seed, length, telephone):
    noise = np.random.default_rng(length).laplace(size=length) * np.linspace(0.1, 1, length)
    mixture = mix(SPEECH, heard(noise), wanted, seed=seed, telephone=telephone)
    assert snr(mixture.speech, mixture.noise) == pytest.approx(wanted, abs=0.01)
    assert np.abs(mixture.samples).max() <= 1
    assert mixture.rate == (8000 if telephone else RATE)


def test_the_long_term_rule_goes_by_the_whole_noise():
    noise = np.repeat([0.1, 0.3], 40 * RATE) * np.tile([1, -1], 40 * RATE)
    mixtures = [mix(SPEECH, heard(noise), 10, rule="long-term", seed=seed) for seed in range(12)]
    snrs = [snr(mixture.speech, mixture.noise) for mixture in mixtures]
    assert max(snrs) == pytest.approx(10 + 10 * np.log10(0.05 / 0.01), abs=0.01)
    assert min(snrs) == pytest.approx(10 + 10 * np.log10(0.05 / 0.09), abs=0.01)


def test_the_active_rule_ignores_pauses():
    tone = 0.1 * np.sin(np.arange(RATE))
    mixture = mix(heard(np.pad(tone, (0, 3 * RATE))), "white", 10, rule="active")
    assert snr(tone, mixture.noise) == pytest.approx(10, abs=0.01)


def test_short_noise_loops_without_clicks():
    hum = np.sin(2 * np.pi * 51.3 * np.arange(7777) / RATE).astype(np.float32)
    assert np.abs(np.diff(Noise(hum).stretch(5 * RATE, seed=0))).max() < 1.6 * np.abs(np.diff(hum)).max()


@pytest.mark.parametrize(("kind", "slope"), [("white", 0), ("pink", -1)])
def test_generated_noise_has_its_slope(kind, slope):
    hertz, power = welch(Noise.load(kind).samples, RATE, nperseg=1024)
    assert np.polyfit(np.log(hertz[5:-5]), np.log(power[5:-5]), 1)[0] == pytest.approx(slope, abs=0.02)


def test_a_room_adds_its_echo_without_delay():
    click, response = np.zeros(RATE), np.zeros(2000)
    click[100], response[[40, 1040]] = 0.5, (1, 0.5)
    wet = mix(heard(click), "white", 20, room=heard(response)).speech
    assert wet.argmax() == 100
    assert wet[1100] / wet[100] == pytest.approx(0.5)


def test_what_has_no_snr_is_refused():
    silence = heard(np.zeros(RATE))
    for speech, noise in ((silence, "white"), (SPEECH, silence)):
        with pytest.raises(AudioError, match="silent"):
            mix(speech, noise, 10)
    with pytest.raises(InputError, match="SNR"):
        mix(SPEECH, "white", float("nan"))


def test_the_command_is_seeded_and_keeps_the_rate(tmp_path):
    speech = write(tmp_path / "speech.wav", voice("john") / 2, rate=22_050)
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        run("mix", speech, "pink", "--snr", "7.5", "--seed", seed, "-o", tmp_path / f"{name}.wav")
    a, b, c = ((tmp_path / f"{name}.wav").read_bytes() for name in "abc")
    assert a == b != c
    (mixed, rate), (clean, _) = soundfile.read(tmp_path / "a.wav"), soundfile.read(speech)
    assert rate == 22_050
    assert snr(clean, mixed - clean) == pytest.approx(7.5, abs=0.01)

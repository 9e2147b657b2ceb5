import numpy as np
import pytest
import scipy.stats
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from helpers import RATE, SHARED, heard, json_lines, needs_shared, run, voice
from hubbub import AudioError, analyse_noise, mix
from hubbub.audio.mixing import generate
from hubbub.noise import amplitude_distance, cepstral_distance, gaussian_distance, kurtosis, kurtosis_class
from hubbub.noise.kurtosis import Moments

WHITE = generate("white", 5 * RATE)
HUM = 0.1 * np.sin(2 * np.pi * 50 * np.arange(5 * RATE) / RATE)


@given(st.integers(0, 99), st.floats(-100, 100), st.integers(1, 20))
def test_kurtosis_agrees_with_scipy_in_any_blocks(seed, offset, blocks):
    samples, moments = np.random.default_rng(seed).gamma(2, size=2000) + offset, Moments()
    for block in np.array_split(samples, blocks):
        moments.add(block)
    expected = pytest.approx(scipy.stats.kurtosis(samples, fisher=False))
    assert moments.kurtosis == expected
    assert kurtosis(samples) == expected


def test_the_papers_noises_fall_in_its_classes():
    classes = [kurtosis_class(value) for value in (3.445, 3.097, 2.959, 2.984, 2.870)]
    assert classes == ["super-gaussian", "gaussian", "gaussian", "gaussian", "sub-gaussian"]


@pytest.mark.parametrize(("mean", "deviation"), [(0, 1), (1, 1), (0, 2), (2, 0.5)])
def test_the_distance_agrees_with_the_closed_form(mean, deviation):
    expected = mean**2 / (4 * (1 + deviation**2)) + 0.5 * np.log((1 + deviation**2) / (2 * deviation))
    assert gaussian_distance((0, 1), (mean, deviation**2)) == pytest.approx(expected)
    first, second = np.random.default_rng(0).normal([[0], [mean]], [[1], [deviation]], (2, 400_000))
    assert amplitude_distance(first, second) == pytest.approx(expected, rel=0.02, abs=0.001)


def test_noise_draws_speakers_together():
    clean = [voice(name) for name in ("john", "cori")]
    noisy = [mix(heard(clip), "white", 0, seed=seed).samples for seed, clip in enumerate(clean)]
    assert cepstral_distance(*noisy) < cepstral_distance(*clean) / 2


def test_white_noise_is_described():
    report = analyse_noise(heard(WHITE))
    assert report.kurtosis_class == "gaussian"
    assert report.measures.level_db == pytest.approx(-20, abs=0.01)
    assert report.measures.flatness == pytest.approx(1, abs=0.02)
    assert report.measures.speech_band_share == pytest.approx(3100 / 8000, abs=0.01)
    assert report.measures.fluctuation_db < 0.5
    assert report.snr_db is None
    assert report.reading is None


def test_a_hum_is_described():
    report = analyse_noise(heard(HUM))
    assert report.kurtosis == pytest.approx(1.5)
    assert report.measures.level_db == pytest.approx(-23.01, abs=0.01)
    assert report.measures.flatness == pytest.approx(0, abs=0.02)
    assert report.measures.speech_band_share == pytest.approx(0, abs=0.01)


def test_white_noise_costs_more_than_a_hum():
    white, hum = (analyse_noise(heard(samples)) for samples in (WHITE, HUM))
    assert white.masking > 5 * hum.masking
    assert white.errors[0] > hum.errors[0]
    assert list(white.errors.values()) == sorted(white.errors.values())


@pytest.mark.parametrize("samples", [np.zeros(RATE), np.full(RATE, 0.1), WHITE[:100]])
def test_silence_and_scraps_are_refused(samples):
    with pytest.raises(AudioError, match=r"silent|too little"):
        analyse_noise(heard(samples))


@needs_shared
def test_kurtosis_is_of_the_whole_file_at_its_own_rate():
    for row in json_lines(run("noise", SHARED / "noise/test", "--json")):
        assert row["kurtosis"] == pytest.approx(scipy.stats.kurtosis(soundfile.read(row["file"])[0], fisher=False))

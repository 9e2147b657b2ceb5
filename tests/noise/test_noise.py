import math

import numpy as np
import pytest
import scipy.stats
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from helpers import RATE, SHARED, heard, json_lines, needs_shared, run, voice, write
from hubbub import AudioError, analyse_noise, demo, mix
from hubbub.audio.mixing import generate
from hubbub.noise import amplitude_distance, cepstral_distance, gaussian_distance, kurtosis, kurtosis_class
from hubbub.noise.expected import snr_needed
from hubbub.noise.kurtosis import Moments

WHITE = generate("white", 5 * RATE)
HUM = 0.1 * np.sin(2 * np.pi * 50 * np.arange(5 * RATE) / RATE)


@given(st.integers(0, 99), st.floats(-100, 100), st.integers(1, 20))
def test_kurtosis_agrees_with_scipy_in_any_blocks(seed, offset, blocks):
    samples, moments = np.random.default_rng(seed).gamma(2, size=2000) + offset, Moments()
    for block in np.array_split(samples, blocks):
        moments.add(block)
    assert moments.kurtosis == pytest.approx(scipy.stats.kurtosis(samples, fisher=False)) == kurtosis(samples)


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


def test_white_noise_and_a_hum_are_described():
    white, hum = (analyse_noise(heard(samples)) for samples in (WHITE, HUM))
    assert (white.kurtosis_class, hum.kurtosis) == ("gaussian", pytest.approx(1.5))
    assert (white.measures.level_db, hum.measures.level_db) == pytest.approx((-20, -23.01), abs=0.01)
    assert (white.measures.flatness, hum.measures.flatness) == pytest.approx((1, 0), abs=0.02)
    assert (white.measures.speech_band_share, hum.measures.speech_band_share) == pytest.approx(
        (3100 / 8000, 0), abs=0.01
    )
    assert (white.snr_db, white.measures.fluctuation_db < 0.5, white.masking > 5 * hum.masking) == (None, True, True)
    assert list(white.errors.values()) == sorted(white.errors.values())
    assert white.errors[0] > hum.errors[0]


def test_noise_is_measured_between_the_words():
    mixture = mix(heard(np.pad(voice("john", "enrol"), RATE)), "white", 10, rule="active")
    report = analyse_noise(mixture.recording)
    assert (report.between_words, report.snr_db) == (True, pytest.approx(10, abs=3))
    assert report.measures.level_db == pytest.approx(20 * np.log10(mixture.noise.std()), abs=0.7)
    assert report.measures.flatness > 0.9 > analyse_noise(mixture.recording, whole=True).measures.flatness


def test_with_a_gallery_the_error_is_measured_on_its_voices(gallery):
    before = gallery.path.read_bytes()
    report = analyse_noise(heard(WHITE), gallery=gallery, snrs=[60, -15])
    assert report.errors == {math.inf: 0, 60: 0, -15: 1}
    assert ("held out" in report.basis, "will be worse" in report.basis) == (True, True)
    assert gallery.path.read_bytes() == before


def test_the_snr_needed_can_be_worked_on_paper():
    assert [snr_needed([20, 10, 0], [0.02, 0.05, 0.25], wanted) for wanted in (0.01, 0.1, 0.3)] == [None, 7.5, 0]


@pytest.mark.parametrize("samples", [np.zeros(RATE), np.full(RATE, 0.1), WHITE[:100]])
def test_silence_and_scraps_are_refused(samples):
    with pytest.raises(AudioError, match=r"silent|too little"):
        analyse_noise(heard(samples))


def test_the_command_ranks_and_draws(tmp_path, corpus):
    files = [write(tmp_path / "$hum_.wav", HUM), demo.NOISES["crowd"], write(tmp_path / "white.wav", WHITE)]
    rows = json_lines(run("noise", *files, "--json", "--speech", corpus, "--plot", tmp_path / "noise.png"))
    assert rows[-1]["file"] == str(files[0])
    assert rows[0]["distances"]["0"]["cepstral"] < rows[0]["distances"]["clean"]["cepstral"]
    assert (tmp_path / "noise.png").read_bytes().startswith(b"\x89PNG")
    assert "sub-gaussian" in run("noise", files[0], tmp_path / "missing.wav", status=2).stdout


@needs_shared
def test_kurtosis_is_of_the_whole_file_at_its_own_rate():
    for row in json_lines(run("noise", SHARED / "noise/test", "--json")):
        assert row["kurtosis"] == pytest.approx(scipy.stats.kurtosis(soundfile.read(row["file"])[0], fisher=False))

import numpy as np
import pytest
import python_speech_features as psf
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import solve_toeplitz

from helpers import RATE, kaldi_fbank, voice
from hubbub import InputError
from hubbub.audio.channel import telephone
from hubbub.features import deltas, fbank, mfcc, plp
from hubbub.features.cepstra import all_pole_cepstra, levinson

SPEECH = voice("john") + np.random.default_rng(0).normal(0, 1e-3, len(voice("john"))).astype(np.float32)


@pytest.mark.parametrize(("window", "scale"), [("povey", 1), ("hamming", 32768)])
def test_filter_banks_agree_with_kaldi(window, scale):
    samples = (SPEECH + 0.1) * scale
    np.testing.assert_allclose(fbank(samples, window=window), kaldi_fbank(samples, window), atol=0.01)


@given(st.integers(0, 2000))
def test_only_whole_frames_count(length):
    assert fbank(SPEECH[:length]).shape == (max(0, (length - 400) // 160 + 1), 80)
    assert mfcc(SPEECH[:length]).shape == plp(SPEECH[:length]).shape == (max(0, (length - 320) // 160 + 1), 12)


def test_mfcc_follows_the_papers_equations():
    frame = SPEECH[16_000:16_320].astype(float)
    power = np.abs(np.fft.rfft(frame * np.hamming(320), 512)) ** 2
    mels, edges = (
        1127 * np.log(1 + np.arange(257) * RATE / 512 / 700),
        np.linspace(0, 1127 * np.log(1 + 8000 / 700), 28),
    )
    logs = [np.log(power @ np.interp(mels, edges[k : k + 3], [0, 1, 0])) for k in range(26)]
    expected = [sum(logs[k - 1] * np.cos(j * (k - 0.5) * np.pi / 26) for k in range(1, 27)) for j in range(1, 13)]
    np.testing.assert_allclose(mfcc(frame)[0], expected, atol=0.01)


def test_mfcc_agrees_with_python_speech_features_but_for_its_rounded_filters():
    ours = mfcc(SPEECH)
    theirs = psf.mfcc(SPEECH, RATE, 0.02, 0.01, 13, 26, preemph=0, ceplifter=0, winfunc=np.hamming)[: len(ours), 1:]
    assert min(np.corrcoef(a, b)[0, 1] for a, b in zip(ours.T, theirs.T, strict=True)) > 0.95
    assert ours.std() / theirs.std() == pytest.approx(np.sqrt(26 / 2), rel=0.05)  # their DCT is orthonormal


def test_plp_agrees_with_a_frame_worked_through_hermanskys_steps():
    frame = telephone(SPEECH)[8000:8160].astype(float)
    power = np.abs(np.fft.rfft(frame * np.hamming(160), 256)) ** 2
    barks, auditory = 6 * np.arcsinh(np.arange(129) * 8000 / 256 / 600), []
    for centre in np.linspace(0, barks[-1], 17):
        z = centre - barks
        pieces = [(z < -1.3) | (z > 2.5), z < -0.5, z <= 0.5], [0, 10 ** (2.5 * (z + 0.5)), 1]
        w = (1200 * np.pi * np.sinh(centre / 6)) ** 2
        loudness = (w + 56.8e6) * w**2 / ((w + 6.3e6) ** 2 * (w + 0.38e9))
        auditory.append((power @ np.select(*pieces, 10 ** (0.5 - z)) * loudness) ** (1 / 3))
    lags = np.fft.irfft([auditory[1], *auditory[1:-1], auditory[-2]])[:13]
    spectrum = 1 / np.abs(np.fft.rfft([1, *-solve_toeplitz(lags[:12], lags[1:])], 4096)) ** 2
    np.testing.assert_allclose(plp(frame, 8000)[0], np.fft.irfft(np.log(spectrum))[1:13], atol=1e-3)


def test_a_single_pole_can_be_worked_on_paper():
    predictor = levinson(0.5 ** np.arange(4)[:, None])
    np.testing.assert_allclose(predictor[:, 0], [0.5, 0, 0], atol=1e-12)
    np.testing.assert_allclose(all_pole_cepstra(predictor)[:, 0], [0.5, 0.5**2 / 2, 0.5**3 / 3])


def test_deltas_are_plain_differences():
    np.testing.assert_array_equal(deltas(np.array([[1], [4], [9], [16]]), 2), [[0], [3], [8], [12]])


@given(st.sampled_from([mfcc, plp]), st.floats(1e-4, 1e4), st.sampled_from([0, 1000]))
def test_cepstra_do_not_depend_on_gain(features, gain, offset):
    clip = SPEECH[:RATE]
    np.testing.assert_allclose(features(clip * gain, offset=offset), features(clip, offset=offset), atol=0.01)


@pytest.mark.parametrize(("features", "factor"), [(mfcc, 25), (plp, 4.5)])
def test_the_offset_hides_faint_noise(features, factor):
    """PLP gains less: its offset comes after equal loudness, which lifts the upper bands, where white noise lies.

    With the offset before that step the factor was over 5, but the offset then buried the upper formants.
    """
    noisy = SPEECH + np.random.default_rng(1).normal(0, 0.004, len(SPEECH))
    plain, robust = (np.abs(features(noisy, offset=k) - features(SPEECH, offset=k)).mean() for k in (0, 1000))
    assert robust < plain / factor


@pytest.mark.parametrize("features", [mfcc, plp])
def test_silence_is_finite_and_bad_input_is_refused(features):
    assert np.isfinite(features(np.zeros(RATE))).all()
    for samples, options in ((np.full(RATE, np.nan), {}), (np.zeros((9, 2)), {}), (SPEECH, {"offset": -1})):
        with pytest.raises(InputError):
            features(samples, **options)


@pytest.mark.parametrize(("hertz", "gain"), [(100, 0), (400, 1), (1000, 1), (3300, 1), (3700, 0), (6000, 0)])
def test_the_telephone_band(hertz, gain):
    narrow = telephone(np.sin(2 * np.pi * hertz * np.arange(RATE) / RATE))
    np.testing.assert_allclose(
        narrow[500:-500], gain * np.sin(2 * np.pi * hertz * np.arange(500, 7500) / 8000), atol=0.01
    )
